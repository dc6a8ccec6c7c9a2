//! Starts and stops recordings, and hands out their pages.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU16, AtomicU32};

use crossbeam_utils::CachePadded;

use super::buffer::{Buffer, Excerpt, Running};
use super::page::Page;
use super::record::Record;
use crate::sys::sync::unpoisoned;
use crate::sys::unhooked::{Mutex, MutexGuard};
use crate::task::Header;

pub(crate) struct Recorder {
    bytes: usize,
    /// The number of the recording that is under way, or zero. Written under the lock, and read at every turn.
    current: CachePadded<AtomicU16>,
    /// Only short locks are taken under it.
    state: Mutex<State>,
}

struct State {
    /// Starts that have had no stop. There is a buffer exactly while there are any.
    starts: usize,
    /// Those of them that are not the inspector's.
    program_starts: usize,
    /// Whether the program has taken part in the latest buffer.
    is_kept: bool,
    buffer: Option<Buffer>,
    /// Of the latest buffer. It skips zero when it wraps.
    number: u16,
    /// The whole of the last buffer, once that has stopped.
    last: Option<Excerpt>,
}

impl State {
    fn current_number(&self) -> u16 {
        if self.buffer.is_some() { self.number } else { 0 }
    }

    fn buffer_numbered(&mut self, number: u16) -> Option<&mut Buffer> {
        self.buffer.as_mut().filter(|_| self.number == number)
    }
}

impl Recorder {
    pub(super) fn new(bytes: usize, is_on: bool) -> Self {
        let state = State {
            starts: is_on.into(),
            program_starts: is_on.into(),
            is_kept: is_on,
            buffer: is_on.then(|| Buffer::new(bytes)),
            number: 1,
            last: None,
        };
        Self { bytes, current: CachePadded::new(state.current_number().into()), state: Mutex::new(state) }
    }

    #[inline(always)]
    pub(super) fn current(&self) -> u16 {
        self.current.load(Relaxed)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        unpoisoned(self.state.lock())
    }

    /// Gives a worker a blank page in place of its last, unless that buffer has ended.
    pub(super) fn next_page(&self, worker: u32, number: u16) -> Option<Page> {
        let oldest = self.state().buffer_numbered(number)?.make_room();
        // Wiping takes far longer than the rest, so it is done unlocked.
        let blank = Page::blank(oldest);
        self.state().buffer_numbered(number)?.set_page(Some(worker), blank.clone());
        Some(blank)
    }

    /// Records an event of a thread that is not a worker, with the name of the `task` that it begins.
    #[inline]
    pub(super) fn record(&self, task: Option<&Header>, record: Record) {
        if self.current() != 0 {
            self.record_locked(task, record);
        }
    }

    #[cold]
    fn record_locked(&self, task: Option<&Header>, record: Record) {
        static THREADS: AtomicU32 = AtomicU32::new(1);
        thread_local! {
            static THREAD: (u32, String) = {
                let number = THREADS.fetch_add(1, Relaxed);
                (number, std::thread::current().name().map_or_else(|| format!("thread {number}"), str::to_owned))
            };
        }
        let tags = task.map(Header::tags).unwrap_or_default();
        let write = |thread, name: &str| {
            self.state().buffer.iter_mut().for_each(|buffer| buffer.write(thread, name, &tags, record));
        };
        THREAD.try_with(|(thread, name)| write(*thread, name)).unwrap_or_else(|_| write(0, "ending threads"));
    }

    /// Turns it on until a matching [`stop`](Self::stop). `running` gives the turns that are under way.
    ///
    /// A recording that the program takes no part in is not kept, or the inspector's next client would
    /// take it for the present.
    pub(crate) fn start(&self, by_program: bool, running: impl FnOnce() -> Running) {
        let mut state = self.state();
        state.is_kept = by_program || (state.starts > 0 && state.is_kept);
        state.program_starts += usize::from(by_program);
        state.starts += 1;
        if state.starts == 1 {
            let _freed_unlocked = state.last.take();
            state.number = state.number.wrapping_add(1).max(1);
            let mut buffer = Buffer::new(self.bytes);
            self.current.store(state.number, SeqCst);
            buffer.found_running(running());
            state.buffer = Some(buffer);
            drop(state);
        }
    }

    pub(crate) fn stop(&self, by_program: bool, running: impl FnOnce() -> Running) {
        let mut state = self.state();
        if by_program {
            let Some(left) = state.program_starts.checked_sub(1) else { return };
            state.program_starts = left;
        }
        state.starts -= 1;
        if state.starts == 0
            && let Some(buffer) = state.buffer.take()
        {
            state.last = state.is_kept.then(|| buffer.excerpt(running));
            self.current.store(0, SeqCst);
        }
    }

    /// The recording that is under way, or else the last.
    pub(crate) fn excerpt(&self, running: impl FnOnce() -> Running) -> Option<Excerpt> {
        let state = self.state();
        state.buffer.as_ref().map(|buffer| buffer.excerpt(running)).or_else(|| state.last.clone())
    }
}
