//! Passes signals to their listeners, and gives a signal its earlier effect back when they have gone.
//!
//! One thread of the process does that. It exists only while we handle a signal.

use std::collections::BTreeMap;
use std::io::{self, PipeReader, PipeWriter};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::AcqRel;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};

use super::handler::{self, Disposition, bit};
use crate::sys::sync::unpoisoned;
use crate::sys::unhooked::{Mutex, MutexGuard};

/// How long a signal is still handled after its last listener has gone. It covers the gap between two passes of a
/// loop, and is about as long as somebody who presses Ctrl-C will wait.
const HOLD: Duration = Duration::from_secs(1);

static STATE: Mutex<State> = Mutex::new(State { signals: BTreeMap::new(), has_thread: false });

struct State {
    signals: BTreeMap<u8, Handled>,
    has_thread: bool,
}

/// A signal for which our handler has been installed.
struct Handled {
    earlier: Disposition,
    listeners: Vec<Arc<Mailbox>>,
    /// Set when the last listener goes.
    release_at: Option<Instant>,
    held: Held,
}

/// A signal that is kept for the next listener.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Held {
    Nothing,
    /// It came while there was a listener, which was dropped before it had taken it.
    Unreceived,
    /// It came when there was no listener. If none comes, it has its earlier effect.
    Unheard,
}

/// Carries signals to one listener.
pub(super) struct Mailbox {
    /// A bit for each signal whose number is in the pipe. It is there once, so the pipe never fills.
    posted: AtomicU64,
    writer: PipeWriter,
}

impl Mailbox {
    pub(super) fn new(writer: PipeWriter) -> Arc<Self> {
        Arc::new(Self { posted: AtomicU64::new(0), writer })
    }

    fn post(&self, number: u8) {
        if self.posted.fetch_or(bit(number), AcqRel) & bit(number) == 0 {
            let _ = rustix::io::write(&self.writer, &[number]);
        }
    }

    /// Lets the signal be posted again. Returns whether it had been.
    pub(super) fn take(&self, number: u8) -> bool {
        self.posted.fetch_and(!bit(number), AcqRel) & bit(number) != 0
    }
}

/// Signals that came before the lock was taken have gone to the listeners of that time.
fn lock() -> MutexGuard<'static, State> {
    let mut state = unpoisoned(STATE.lock());
    state.deliver();
    state
}

/// Passes on the signals that have come, without waiting for the thread.
pub(super) fn catch_up() {
    drop(lock());
}

pub(super) fn subscribe(number: u8, mailbox: &Arc<Mailbox>) -> io::Result<()> {
    let mut state = lock();
    if !state.has_thread {
        let pipe = handler::pipe()?;
        let thread = std::thread::Builder::new().name("hueless-signals".into());
        crate::fiber::on_carrier_stack(|| thread.spawn(|| run(pipe)))?;
        state.has_thread = true;
    }
    let current = Disposition::of(number)?;
    // A handler that has replaced ours may call ours, which must not then call it.
    if !(state.signals.contains_key(&number) && current.is_handler()) {
        current.replace(number)?;
        let new =
            || Handled { earlier: current, listeners: Vec::new(), release_at: None, held: Held::Nothing };
        state.signals.entry(number).or_insert_with(new).earlier = current;
    }
    let handled = state.signals.get_mut(&number).expect("it was there, or has been added");
    handled.listeners.push(mailbox.clone());
    handled.release_at = None;
    if std::mem::replace(&mut handled.held, Held::Nothing) != Held::Nothing {
        mailbox.post(number);
    }
    Ok(())
}

/// With `passes_on`, a signal that the listener has not taken is kept for the next.
pub(super) fn unsubscribe(number: u8, mailbox: &Arc<Mailbox>, passes_on: bool) {
    let mut state = lock();
    let Some(handled) = state.signals.get_mut(&number) else { return };
    handled.listeners.retain(|listener| !Arc::ptr_eq(listener, mailbox));
    if handled.listeners.is_empty() {
        handled.release_at = Some(Instant::now() + HOLD);
        if passes_on && mailbox.take(number) {
            handled.held = Held::Unreceived;
        }
        handler::interrupt();
    }
}

impl State {
    fn deliver(&mut self) {
        let pending = handler::take_pending();
        for number in (1..=handler::LAST).filter(|&number| pending & bit(number) != 0) {
            match self.signals.get_mut(&number) {
                Some(handled) if handled.release_at.is_some() => handled.held = Held::Unheard,
                Some(handled) => handled.listeners.iter().for_each(|listener| listener.post(number)),
                // It came just as its earlier effect returned.
                None if Disposition::of(number).is_ok_and(Disposition::is_default) => handler::raise(number),
                None => {}
            }
        }
    }

    /// Gives back the signals whose time has come. Returns when the next one's does.
    fn release(&mut self, now: Instant) -> Option<Instant> {
        self.signals.retain(|&number, handled| {
            if handled.release_at.take_if(|due| *due <= now).is_none() {
                return true;
            }
            let held = std::mem::replace(&mut handled.held, Held::Nothing);
            match Disposition::of(number) {
                Ok(current) if current.is_ours() => {
                    handled.earlier.restore(number);
                    if held == Held::Unheard && handled.earlier.is_default() {
                        handler::raise(number);
                    }
                    return false;
                }
                // `system` ignores Ctrl-C while its child runs, and then puts our handler back.
                Ok(current) if current.is_ignored() => handled.release_at = Some(now + HOLD),
                // Another library has begun to handle it, and may call our handler.
                _ => {}
            }
            true
        });
        self.deliver();
        self.signals.values().filter_map(|handled| handled.release_at).min()
    }
}

fn run(pipe: &PipeReader) {
    loop {
        let _ = rustix::io::read(pipe, &mut [0; 256]);
        let (mut state, now) = (lock(), Instant::now());
        let next = state.release(now);
        state.has_thread =
            next.is_some() || state.signals.values().any(|handled| !handled.listeners.is_empty());
        if !state.has_thread {
            return;
        }
        drop(state);
        let limit = next.and_then(|due| Timespec::try_from(due - now).ok());
        let _ = rustix::event::poll(&mut [PollFd::new(pipe, PollFlags::IN)], limit.as_ref());
    }
}
