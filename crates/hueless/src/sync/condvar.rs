//! Waiting for the value in a mutex to change.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;

use super::MutexGuard;
use super::gate::{Gate, Pass, Rule};
use crate::cancel::Cancelled;
use crate::park::{WaitList, Wakes};
use crate::report::WaitKind;
use crate::sys::sync::const_unless_loom;

/// A condition variable for a [`Mutex`](super::Mutex).
///
/// A wait that is cancelled or dropped leaves the mutex unlocked, and passes on any notification that
/// it had been sent.
///
/// ```
/// use hueless::{prelude::*, sync::{Condvar, Mutex}};
///
/// static JOBS: Mutex<Vec<&str>> = Mutex::new(Vec::new());
/// static ADDED: Condvar = Condvar::new();
///
/// let worker = hueless::spawn(async {
///     let mut jobs = ADDED.until(JOBS.lock().await?, |jobs| !jobs.is_empty()).await?;
///     Ok::<_, hueless::Cancelled>(jobs.pop())
/// });
/// JOBS.lock().wait()?.push("resize");
/// ADDED.notify_one();
/// assert_eq!(worker.wait()??, Some("resize"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Condvar(Gate<AlwaysSleep>);

struct AlwaysSleep;

impl Rule for AlwaysSleep {
    const KIND: WaitKind = WaitKind::Condvar;
    type Output = ();

    fn arrive(&mut self, _: &mut WaitList, _: &mut Wakes) -> bool {
        false
    }

    fn output(_at_once: bool) {}
}

impl Condvar {
    const_unless_loom! {
        /// A condition variable that nobody waits on.
        pub fn new() -> Self {
            Self(Gate::new(AlwaysSleep))
        }
    }

    /// Unlocks the mutex, waits for a notification, and locks it again.
    ///
    /// No notification after the unlock is missed. It may also return without one, so look at the value
    /// again, as [`until`](Self::until) does.
    #[track_caller]
    pub fn notified<'a, T: ?Sized>(
        &self,
        guard: MutexGuard<'a, T>,
    ) -> impl Future<Output = Result<MutexGuard<'a, T>, Cancelled>> {
        let mut has_slept = false;
        self.until(guard, move |_| std::mem::replace(&mut has_slept, true))
    }

    /// Waits, with the mutex unlocked, until `condition` holds. It is tested under the lock: at once,
    /// and after each notification. If it holds at once there is no wait for a cancel to end.
    #[track_caller]
    pub fn until<'a, T: ?Sized>(
        &self,
        mut guard: MutexGuard<'a, T>,
        mut condition: impl FnMut(&mut T) -> bool,
    ) -> impl Future<Output = Result<MutexGuard<'a, T>, Cancelled>> {
        let mutex = MutexGuard::source(&guard);
        let mut relock = mutex.acquire();
        let mut listener = Listener { condvar: self, pass: self.0.pass(), holds_notification: false };
        async move {
            while !condition(&mut guard) {
                listener.sleep(guard).await?;
                relock.restart(mutex);
                guard = (&mut relock).await?;
                listener.holds_notification = false;
            }
            Ok(guard)
        }
    }

    /// Wakes the longest waiter, if there is one. A notification is not kept for later waiters.
    pub fn notify_one(&self) {
        self.0.update(|_, waiters, wakes| waiters.wake_one(wakes));
    }

    /// Wakes all who are waiting.
    pub fn notify_all(&self) {
        self.0.update(|_, waiters, wakes| waiters.wake_all(wakes));
    }
}

impl Default for Condvar {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Condvar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Condvar").finish_non_exhaustive()
    }
}

/// Passes on a notification that it has not acted on.
struct Listener<'a> {
    condvar: &'a Condvar,
    pass: Pass<'a, AlwaysSleep>,
    holds_notification: bool,
}

impl Listener<'_> {
    /// Joins the queue, and only then unlocks.
    async fn sleep<T: ?Sized>(&mut self, guard: MutexGuard<'_, T>) -> Result<(), Cancelled> {
        let mut guard = Some(guard);
        poll_fn(|cx| {
            let polled = Pin::new(&mut self.pass).poll(cx);
            guard.take_if(|_| self.pass.has_arrived());
            polled
        })
        .await?;
        self.holds_notification = true;
        Ok(())
    }
}

impl Drop for Listener<'_> {
    fn drop(&mut self) {
        if self.pass.leave() || self.holds_notification {
            self.condvar.notify_one();
        }
    }
}
