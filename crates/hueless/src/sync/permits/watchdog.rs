//! The thread that wakes the next waiter when a notified one is never polled.
//!
//! A future that is woken may never be polled: its task has lost interest without dropping it, or is a
//! fiber on a stalled thread. No code of ours runs then, and those behind it would sleep beside a free
//! lock. A runtime's timer will not do, since there may be no runtime.

use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::task::Wake;
use std::time::Duration;
use std::{mem, thread};

use super::queue::Queue;
use crate::driver::{Moment, Timer};
use crate::park::{self, Wakes};
use crate::sync::Lock;
use crate::sys::sync::unpoisoned;

/// Longer than a woken task usually waits to run, so that the order of a queue is seldom disturbed.
const ROUND: Duration = Duration::from_millis(5);
/// How long the thread stays with nothing to watch.
const KEEP_ALIVE: Duration = Duration::from_secs(1);

struct Inbox {
    queues: Vec<Arc<Lock<Queue>>>,
    has_thread: bool,
}

static INBOX: Mutex<Inbox> = Mutex::new(Inbox { queues: Vec::new(), has_thread: false });
static ADDED: Condvar = Condvar::new();

/// The queues' clock: real time, since a runtime's may stand still. Loom and seeded tests replace it.
pub(super) fn now() -> Moment {
    if cfg!(hueless_loom) {
        return Moment(0);
    }
    park::with_schedule(|schedule| schedule.lock_time()).flatten().unwrap_or_else(Moment::now)
}

/// Calls the queue's `next_round` every `ROUND`, until that returns false.
#[cold]
pub(super) fn watch(queue: Arc<Lock<Queue>>) {
    // Loom models must make progress without the watchdog.
    if cfg!(hueless_loom) {
        return;
    }
    let mut watched = WatchedQueue(Some(queue));
    park::with_schedule(|schedule| schedule.watch_lock(Box::new(move || watched.next_round())));
}

/// A queue that needs rounds. A seeded test runs them itself. On drop it goes to the watchdog thread.
struct WatchedQueue(Option<Arc<Lock<Queue>>>);

impl WatchedQueue {
    fn next_round(&mut self) -> bool {
        self.0.take_if(|queue| !next_round(queue)).is_none()
    }
}

impl Drop for WatchedQueue {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(give_to_thread);
    }
}

fn next_round(queue: &Lock<Queue>) -> bool {
    let mut wakes = Wakes::default();
    let mut queue = queue.lock();
    queue.next_round(&mut wakes)
}

fn give_to_thread(queue: Arc<Lock<Queue>>) {
    let mut inbox = unpoisoned(INBOX.lock());
    inbox.has_thread =
        inbox.has_thread || thread::Builder::new().name("hueless-locks".into()).spawn(run).is_ok();
    if !inbox.has_thread {
        drop(inbox);
        if let Some(queue) = FallbackTimer::start(queue) {
            // The next queue tries again for a thread.
            unpoisoned(INBOX.lock()).queues.push(queue);
        }
        return;
    }
    inbox.queues.push(queue);
    drop(inbox);
    ADDED.notify_one();
}

/// If no thread can be started, a timer on the runtime's monitor runs one round, and then tries again.
struct FallbackTimer {
    queue: Arc<Lock<Queue>>,
    /// It holds our waker until it fires, and we keep it armed.
    timer: OnceLock<Timer>,
}

impl FallbackTimer {
    /// Gives the queue back outside a runtime.
    fn start(queue: Arc<Lock<Queue>>) -> Option<Arc<Lock<Queue>>> {
        let this = Arc::new(Self { queue, timer: OnceLock::new() });
        match park::arm_in_real_time(ROUND, &this.clone().into()) {
            Some(timer) => _ = this.timer.set(timer),
            None => return Some(this.queue.clone()),
        }
        None
    }
}

impl Wake for FallbackTimer {
    fn wake(self: Arc<Self>) {
        if next_round(&self.queue) {
            give_to_thread(self.queue.clone());
        }
    }
}

fn run() {
    let mut watched = Vec::new();
    while collect(&mut watched) {
        thread::sleep(ROUND);
        watched.retain(|queue| next_round(queue));
    }
}

/// Adds the new queues to `watched`. Returns false if the thread is to end.
fn collect(watched: &mut Vec<Arc<Lock<Queue>>>) -> bool {
    let idle = |inbox: &mut Inbox| watched.is_empty() && inbox.queues.is_empty();
    let (mut inbox, _) = unpoisoned(ADDED.wait_timeout_while(unpoisoned(INBOX.lock()), KEEP_ALIVE, idle));
    watched.extend(mem::take(&mut inbox.queues));
    inbox.has_thread = !watched.is_empty();
    inbox.has_thread
}
