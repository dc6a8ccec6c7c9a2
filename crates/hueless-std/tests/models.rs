//! The futex table under loom.
#![cfg(hueless_loom)]

mod sync {
    pub(crate) use loom::sync::atomic::{AtomicUsize, fence};
    pub(crate) use loom::sync::{Mutex, MutexGuard};
}

#[path = "../src/linux/futex/table.rs"]
mod table;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use loom::sync::atomic::AtomicU32;
use loom::thread;
use table::{Bucket, Ticket};

const ADDRESS: usize = 64;
const ANY: u32 = u32::MAX;

#[derive(Default)]
struct Futex {
    word: AtomicU32,
    bucket: Bucket,
}

impl Futex {
    fn join(&self) -> Option<Ticket> {
        self.bucket.join(ADDRESS, ANY, Waker::noop(), || self.word.load(Relaxed) == 0)
    }

    fn is_woken(&self, ticket: Ticket) -> bool {
        self.bucket.poll(ticket, Waker::noop()).is_ready()
    }

    /// The store is as weak as a user's may be.
    fn change_and_wake(self: &Arc<Self>, most: usize) -> thread::JoinHandle<usize> {
        let this = self.clone();
        thread::spawn(move || {
            this.word.store(1, Relaxed);
            if this.bucket.has_waiters() { this.bucket.take(ADDRESS, ANY, most).len() } else { 0 }
        })
    }
}

#[test]
fn models_a_waiter_sees_the_change_or_is_woken() {
    loom::model(|| {
        let futex = Arc::<Futex>::default();
        let waker = futex.change_and_wake(1);
        let ticket = futex.join();
        assert_eq!(waker.join().unwrap(), usize::from(ticket.is_some()));
        assert!(ticket.is_none_or(|ticket| futex.is_woken(ticket)));
        assert!(!futex.bucket.has_waiters());
    });
}

#[test]
fn models_a_wake_up_that_races_with_a_timeout_reaches_exactly_one() {
    loom::model(|| {
        let futex = Arc::<Futex>::default();
        let (impatient, patient) = (futex.join().unwrap(), futex.join().unwrap());
        let waker = futex.change_and_wake(1);
        let has_timed_out = futex.bucket.leave(impatient);
        assert_eq!(waker.join().unwrap(), 1);
        assert_eq!(futex.is_woken(patient), has_timed_out);
        assert_eq!(futex.bucket.has_waiters(), !has_timed_out);
    });
}

#[test]
fn models_a_wake_up_for_all_misses_no_waiter() {
    loom::model(|| {
        let futex = Arc::<Futex>::default();
        let theirs = futex.clone();
        let (waker, other) = (futex.change_and_wake(usize::MAX), thread::spawn(move || theirs.join()));
        let tickets = [futex.join(), other.join().unwrap()];
        assert_eq!(waker.join().unwrap(), tickets.iter().flatten().count());
        assert!(tickets.into_iter().flatten().all(|ticket| futex.is_woken(ticket)));
    });
}

#[test]
fn models_a_deferred_wake_up_misses_no_waiter() {
    loom::model(|| {
        let futex = Arc::<Futex>::default();
        let theirs = futex.clone();
        let handler = thread::spawn(move || {
            theirs.word.store(1, Relaxed);
            if theirs.bucket.has_waiters() { theirs.bucket.take_all().len() } else { 0 }
        });
        let ticket = futex.join();
        assert_eq!(handler.join().unwrap(), usize::from(ticket.is_some()));
        assert!(!futex.bucket.has_waiters());
    });
}
