//! The time by which locks keep their queues fair, and the rounds of their watchdog.
//!
//! They need time to pass while tasks are busy, when the virtual clock stands still. So each turn counts
//! as a span that the seed decides, which only they see.

use std::mem;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::sys::Lock;

/// In nanoseconds. As long as a round of the real watchdog.
const ROUND: u64 = 5_000_000;

/// Does a round for one queue, and returns whether it wants another.
type Watch = Box<dyn FnMut() -> bool + Send>;

pub(crate) struct LockTime {
    /// In nanoseconds, as is the next.
    elapsed: AtomicU64,
    in_round: AtomicU64,
    /// `None` once the simulation is over.
    watches: Lock<Option<Vec<Watch>>>,
}

impl Default for LockTime {
    fn default() -> Self {
        Self { elapsed: AtomicU64::new(0), in_round: AtomicU64::new(0), watches: Lock::new(Some(Vec::new())) }
    }
}

impl LockTime {
    /// If the simulation ends first, `watch` is dropped while it still wants rounds.
    pub(crate) fn watch(&self, watch: Watch) {
        let mut watches = self.watches.lock();
        if let Some(watches) = &mut *watches {
            watches.push(watch);
        }
    }

    /// What the turns so far count as.
    pub(super) fn elapsed(&self) -> Duration {
        Duration::from_nanos(self.elapsed.load(Relaxed))
    }

    pub(super) fn pass(&self, span: Duration) {
        self.elapsed.fetch_add(span.as_nanos() as u64, Relaxed);
        self.in_round.fetch_add(span.as_nanos() as u64, Relaxed);
    }

    pub(super) fn run_due_round(&self) {
        if self.in_round.load(Relaxed) >= ROUND {
            self.in_round.store(0, Relaxed);
            let watches = self.watches.lock().as_mut().map(mem::take);
            for mut watch in watches.into_iter().flatten() {
                if watch() {
                    self.watch(watch);
                }
            }
        }
    }

    /// If any queue is watched, makes a round due and returns true.
    pub(super) fn skip_to_round(&self) -> bool {
        let any = self.watches.lock().as_ref().is_some_and(|watches| !watches.is_empty());
        if any {
            self.pass(Duration::from_nanos(ROUND));
        }
        any
    }

    pub(super) fn close(&self) {
        let _dropped_unlocked = self.watches.lock().take();
    }
}
