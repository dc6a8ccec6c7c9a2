//! Starts a runtime's threads, and knows when they have ended.

use std::cell::OnceCell;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use crate::fiber;
use crate::sys::sync::unpoisoned;
use crate::sys::unhooked::{Condvar, Mutex};

// The first of a thread's thread-locals are dropped last, so users' destructors have run by then.
thread_local! {
    static OUTLIVES_CHILDREN: OutlivesChildren = const { OutlivesChildren };
    static COUNTED: OnceCell<Counted> = const { OnceCell::new() };
}

/// Linux sends a child its parent-death signal when the thread that started it ends. Ours end at times that no
/// program chooses, so each stays for as long as it has children. A shutdown does not wait for that.
struct OutlivesChildren;

impl Drop for OutlivesChildren {
    fn drop(&mut self) {
        #[cfg(target_os = "linux")]
        {
            use rustix::process::{WaitId, WaitIdOptions, waitid};
            /// A child that has ended is reported again at once, until its owner reaps it.
            const LONGEST_PAUSE: Duration = Duration::from_secs(10);

            let of_this_thread = WaitIdOptions::from_bits_retain(libc::__WNOTHREAD as u32);
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT | of_this_thread;
            let mut pause = Duration::from_millis(1);
            while rustix::io::retry_on_intr(|| waitid(WaitId::All, options)).is_ok() {
                std::thread::sleep(pause);
                pause = LONGEST_PAUSE.min(2 * pause);
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct ThreadCount(Arc<State>);

#[derive(Default)]
struct State {
    alive: Mutex<usize>,
    fell: Condvar,
}

/// Counts one thread until it is dropped.
struct Counted(Arc<State>);

impl Drop for Counted {
    fn drop(&mut self) {
        *unpoisoned(self.0.alive.lock()) -= 1;
        self.0.fell.notify_all();
    }
}

impl ThreadCount {
    pub(crate) fn get(&self) -> usize {
        *unpoisoned(self.0.alive.lock())
    }

    pub(crate) fn start(
        &self,
        name: &str,
        stack_size: usize,
        body: impl FnOnce() + Send + 'static,
    ) -> io::Result<()> {
        /// What std gives a thread, which code moved here from one may need.
        const LEAST_STACK: usize = 2 * 1024 * 1024;

        *unpoisoned(self.0.alive.lock()) += 1;
        let counted = Counted(self.0.clone());
        let thread = std::thread::Builder::new().name(name.into()).stack_size(stack_size.max(LEAST_STACK));
        let counted_body = move || {
            OUTLIVES_CHILDREN.with(|_| ());
            COUNTED.with(|slot| _ = slot.set(counted));
            body();
        };
        // A thread inherits from its maker, and one that a fiber made would have no rseq.
        fiber::on_carrier_stack(|| thread.spawn(counted_body).map(drop))?;
        Ok(())
    }

    /// Whether one of these threads runs the caller, which then cannot wait for them all.
    pub(crate) fn includes_caller(&self) -> bool {
        let is_ours = |counted: &Counted| Arc::ptr_eq(&counted.0, &self.0);
        fiber::as_carrier(|| COUNTED.try_with(|slot| slot.get().is_some_and(is_ours)).unwrap_or(false))
    }

    /// Waits until all have ended, or for `limit`. A join could not give up on one that is stuck.
    pub(crate) fn wait_for_all(&self, limit: Duration) {
        drop(self.0.fell.wait_timeout_while(unpoisoned(self.0.alive.lock()), limit, |alive| *alive > 0));
    }
}
