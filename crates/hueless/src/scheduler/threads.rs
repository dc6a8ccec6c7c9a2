//! Starts a runtime's threads, and knows when they have ended.

use std::cell::OnceCell;
use std::io;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use super::local::Local;
use super::shared::Shared;
use crate::sys::sync::unpoisoned;

// The first of a thread's thread-locals is dropped last, so users' destructors have run by then.
thread_local!(static COUNTED: OnceCell<Counted> = const { OnceCell::new() });

/// Whether this thread is a worker of any runtime.
pub(crate) fn on_worker() -> bool {
    Local::with(|local| local.is_some())
}

#[derive(Default)]
pub(super) struct Threads(Arc<Census>);

#[derive(Default)]
struct Census {
    alive: Mutex<usize>,
    fell: Condvar,
}

/// Counts one thread until it is dropped.
struct Counted(Arc<Census>);

impl Drop for Counted {
    fn drop(&mut self) {
        *unpoisoned(self.0.alive.lock()) -= 1;
        self.0.fell.notify_all();
    }
}

impl Threads {
    pub(super) fn count(&self) -> usize {
        *unpoisoned(self.0.alive.lock())
    }

    /// Waits until all have ended, or for `limit`. A join could not give up on one that is stuck.
    pub(super) fn wait_for_all(&self, limit: Duration) {
        drop(self.0.fell.wait_timeout_while(unpoisoned(self.0.alive.lock()), limit, |alive| *alive > 0));
    }
}

impl Shared {
    /// Whether the caller is on one of this runtime's threads, and so cannot wait for them all.
    pub(crate) fn owns_this_thread(&self) -> bool {
        let ours = |counted: &Counted| Arc::ptr_eq(&counted.0, &self.threads.0);
        COUNTED.try_with(|slot| slot.get().is_some_and(ours)).unwrap_or(false)
    }

    /// As `enter`, and in the runtime's tokio context unless this thread has one already.
    pub(crate) fn host<R>(&self, body: impl FnOnce() -> R) -> R {
        // A guard made on a worker could be held across a switch, and be dropped out of turn.
        #[cfg(feature = "tokio")]
        let _tokio = (self.config.tokio.as_ref())
            .filter(|_| !on_worker())
            .filter(|_| tokio::runtime::Handle::try_current().is_err_and(|error| error.is_missing_context()))
            .map(tokio::runtime::Handle::enter);
        self.enter(body)
    }

    /// Runs `body` on a new thread, in this runtime.
    pub(super) fn start_thread(
        &self,
        name: &str,
        body: impl FnOnce(&Self) + Send + 'static,
    ) -> io::Result<()> {
        /// What std gives a thread, which code moved here from one may need.
        const LEAST_STACK: usize = 2 * 1024 * 1024;

        *unpoisoned(self.threads.0.alive.lock()) += 1;
        let (counted, shared) = (Counted(self.threads.0.clone()), self.to_arc());
        let thread =
            std::thread::Builder::new().name(name.into()).stack_size(self.config.stack_size.max(LEAST_STACK));
        thread.spawn(move || {
            COUNTED.with(|slot| _ = slot.set(counted));
            shared.host(|| body(&shared));
        })?;
        Ok(())
    }
}
