//! The thread that wakes the next waiter when a notified one is never polled.
//!
//! A future that is woken may never be polled: its task has lost interest without dropping it. No code
//! of ours runs then, and those behind it would sleep beside a free lock or a waiting message.
//! A runtime's timer will not do, since there may be no runtime.

use std::sync::{Arc, OnceLock};
use std::task::Wake;
use std::time::Duration;
use std::{mem, thread};

use crate::driver::Timer;
use crate::park;
use crate::sys::sync::unpoisoned;
use crate::sys::unhooked::{Condvar, Mutex};

/// Longer than a woken task usually waits to run, so that the order of a queue is seldom disturbed.
const ROUND: Duration = Duration::from_millis(5);
/// How long the thread stays with nothing to watch.
const KEEP_ALIVE: Duration = Duration::from_secs(1);

/// A queue whose waiters sleep because another has been woken.
pub(crate) trait Watched: Send + Sync {
    /// Returns whether it needs another round.
    fn next_round(&self) -> bool;
}

struct Inbox {
    queues: Vec<Arc<dyn Watched>>,
    has_thread: bool,
}

static INBOX: Mutex<Inbox> = Mutex::new(Inbox { queues: Vec::new(), has_thread: false });
static ADDED: Condvar = Condvar::new();

/// Calls the queue's `next_round` every `ROUND`, until that returns false.
#[cold]
pub(crate) fn watch(queue: Arc<dyn Watched>) {
    // Loom models must make progress without the watchdog.
    if cfg!(hueless_loom) {
        return;
    }
    let mut watched = WatchedQueue(Some(queue));
    park::with_schedule(|schedule| schedule.watch_lock(Box::new(move || watched.next_round())));
}

/// A queue that needs rounds. A seeded test runs them itself. On drop it goes to the watchdog thread.
struct WatchedQueue(Option<Arc<dyn Watched>>);

impl WatchedQueue {
    fn next_round(&mut self) -> bool {
        self.0.take_if(|queue| !queue.next_round()).is_none()
    }
}

impl Drop for WatchedQueue {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(give_to_thread);
    }
}

fn give_to_thread(queue: Arc<dyn Watched>) {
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
    queue: Arc<dyn Watched>,
    /// It holds our waker until it fires, and we keep it armed.
    timer: OnceLock<Timer>,
}

impl FallbackTimer {
    /// Gives the queue back outside a runtime.
    fn start(queue: Arc<dyn Watched>) -> Option<Arc<dyn Watched>> {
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
        if self.queue.next_round() {
            give_to_thread(self.queue.clone());
        }
    }
}

fn run() {
    let mut watched = Vec::new();
    while collect(&mut watched) {
        thread::sleep(ROUND);
        watched.retain(|queue| queue.next_round());
    }
}

/// Adds the new queues to `watched`. Returns false if the thread is to end.
fn collect(watched: &mut Vec<Arc<dyn Watched>>) -> bool {
    let idle = |inbox: &mut Inbox| watched.is_empty() && inbox.queues.is_empty();
    let (mut inbox, _) = unpoisoned(ADDED.wait_timeout_while(unpoisoned(INBOX.lock()), KEEP_ALIVE, idle));
    watched.extend(mem::take(&mut inbox.queues));
    inbox.has_thread = !watched.is_empty();
    inbox.has_thread
}
