//! Starts and stops recordings, and hands out their pages.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, MutexGuard};

use super::page::Page;
use super::record::Record;
use super::replay::replay;
use super::tape::{Excerpt, Running, Tape};
use crate::inspect::Trace;
use crate::scheduler::local::Local;
use crate::scheduler::shared::Shared;
use crate::scheduler::worker::Worker;
use crate::sys::sync::unpoisoned;
use crate::task::Header;

pub(super) struct Recorder {
    bytes: usize,
    /// Written under the lock, as is each worker's `Hints::tape`.
    is_on: AtomicBool,
    /// Only short locks are taken under it.
    deck: Mutex<Deck>,
}

struct Deck {
    /// Starts that have had no stop. There is a tape exactly while there are any.
    starts: usize,
    /// Those of them that are not the inspector's.
    program_starts: usize,
    /// Whether the program has taken part in the latest tape.
    is_kept: bool,
    tape: Option<Tape>,
    /// Of the latest tape. It skips zero when it wraps.
    number: u16,
    /// The whole of the last tape, once that has stopped.
    last: Option<Excerpt>,
}

impl Deck {
    fn current_number(&self) -> u16 {
        if self.tape.is_some() { self.number } else { 0 }
    }

    fn tape_numbered(&mut self, number: u16) -> Option<&mut Tape> {
        self.tape.as_mut().filter(|_| self.number == number)
    }
}

impl Recorder {
    pub(super) fn new(bytes: usize, is_on: bool) -> Self {
        let deck = Deck {
            starts: is_on.into(),
            program_starts: is_on.into(),
            is_kept: is_on,
            tape: is_on.then(|| Tape::new(bytes)),
            number: 1,
            last: None,
        };
        Self { bytes, is_on: is_on.into(), deck: deck.into() }
    }

    fn deck(&self) -> MutexGuard<'_, Deck> {
        unpoisoned(self.deck.lock())
    }

    /// Gives a worker a blank page in place of its last, unless that tape has ended.
    pub(super) fn next_page(&self, worker: u32, tape: u16) -> Option<Page> {
        let oldest = self.deck().tape_numbered(tape)?.make_room();
        // Wiping takes far longer than the rest, so it is done unlocked.
        let blank = Page::blank(oldest);
        self.deck().tape_numbered(tape)?.turn_to(Some(worker), blank.clone());
        Some(blank)
    }

    /// Records an event of a thread that is not a worker, with the name of the `task` that it begins.
    #[inline]
    pub(super) fn record(&self, task: Option<&Header>, record: Record) {
        if self.is_on.load(Relaxed) {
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
            self.deck().tape.iter_mut().for_each(|tape| tape.write(thread, name, &tags, record));
        };
        THREAD.try_with(|(thread, name)| write(*thread, name)).unwrap_or_else(|_| write(0, "ending threads"));
    }
}

impl Shared {
    /// Turns the recorder on until a matching [`stop_recording`](Self::stop_recording).
    pub(crate) fn start_recording(&self) {
        self.add_start(true);
    }

    pub(crate) fn stop_recording(&self) {
        self.remove_start(true);
    }

    /// A tape that the program takes no part in is not kept, or the next client would take it for the present.
    pub(in crate::scheduler) fn add_start(&self, by_program: bool) {
        let mut deck = self.telemetry.recorder.deck();
        deck.is_kept = by_program || (deck.starts > 0 && deck.is_kept);
        deck.program_starts += usize::from(by_program);
        deck.starts += 1;
        if deck.starts == 1 {
            let _freed_unlocked = deck.last.take();
            deck.number = deck.number.wrapping_add(1).max(1);
            deck.tape = Some(Tape::new(self.telemetry.recorder.bytes));
            self.announce(&deck);
            deck.tape.iter_mut().for_each(|tape| tape.found_running(self.running()));
            drop(deck);
            // Other workers follow at their next turn, but a caller expects its own next step to show.
            Local::with(|local| local.map(|local| local.follow_recorder()));
        }
    }

    pub(in crate::scheduler) fn remove_start(&self, by_program: bool) {
        let mut deck = self.telemetry.recorder.deck();
        if by_program {
            let Some(left) = deck.program_starts.checked_sub(1) else { return };
            deck.program_starts = left;
        }
        deck.starts -= 1;
        if deck.starts == 0
            && let Some(tape) = deck.tape.take()
        {
            deck.last = deck.is_kept.then(|| tape.excerpt(|| self.running()));
            self.announce(&deck);
        }
    }

    pub(crate) fn trace(&self) -> Option<Trace> {
        let deck = self.telemetry.recorder.deck();
        let excerpt =
            deck.tape.as_ref().map(|tape| tape.excerpt(|| self.running())).or_else(|| deck.last.clone());
        drop(deck);
        excerpt.map(|excerpt| Trace(replay(&excerpt)))
    }

    /// Tells a worker whose thread is starting whether the recorder is on.
    pub(in crate::scheduler) fn brief(&self, worker: &Worker) {
        let deck = self.telemetry.recorder.deck();
        worker.hints.tape.store(deck.current_number(), SeqCst);
    }

    fn announce(&self, deck: &Deck) {
        self.telemetry.recorder.is_on.store(deck.tape.is_some(), SeqCst);
        self.all_workers().for_each(|worker| worker.hints.tape.store(deck.current_number(), SeqCst));
    }

    fn running(&self) -> Running {
        let task = |worker: &Worker| Some((worker.index, worker.activity.task(worker.activity.tick())?));
        self.all_workers().filter_map(task).collect()
    }
}
