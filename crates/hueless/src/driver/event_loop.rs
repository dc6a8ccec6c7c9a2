//! The timers and poller of this thread's event loop, for the sleeps, sockets and waits that run on it.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use super::{Poller, Timers};
use crate::report::Site;
use crate::task::context::holding;

pub(crate) struct LoopDriver {
    pub(crate) name: Arc<str>,
    pub(crate) timers: Arc<Timers>,
    pub(crate) poller: Arc<Poller>,
}

thread_local! {
    static CURRENT: RefCell<Option<LoopDriver>> = const { RefCell::new(None) };
    /// Whether `CURRENT` is set. It has no destructor, so threads without one never register any.
    static HAS_LOOP: Cell<bool> = const { Cell::new(false) };
    /// Whether the running code was called by the loop, which will then serve its timers and sockets.
    static DRIVING: Cell<bool> = const { Cell::new(false) };
}

/// Makes `driver` this thread's loop, or leaves the thread without one.
pub(crate) fn set_current(driver: Option<LoopDriver>) {
    HAS_LOOP.set(driver.is_some());
    let _ = CURRENT.try_with(|slot| slot.replace(driver));
}

/// Runs `body` with the loop's own timers and poller in use, or with the runtime's.
pub(crate) fn driving<R>(driving: bool, body: impl FnOnce() -> R) -> R {
    DRIVING.with(|flag| holding(flag, driving, body))
}

/// Calls `lend` with the loop's driver, if the running code was called by the loop.
///
/// Gives `None` during a panic: a wait in a destructor then blocks the loop, so the runtime must serve it.
#[inline]
pub(crate) fn with_driver<R>(lend: impl FnOnce(&LoopDriver) -> R) -> Option<R> {
    if DRIVING.get() && !std::thread::panicking() { with(lend) } else { None }
}

fn with<R>(lend: impl FnOnce(&LoopDriver) -> R) -> Option<R> {
    CURRENT.try_with(|slot| slot.borrow().as_ref().map(lend)).ok().flatten()
}

/// Panics if this is an event loop's thread, unless it is unwinding, when that would end the process.
#[inline]
pub(crate) fn refuse_wait(site: Site) {
    #[cold]
    fn refuse(site: Site) {
        if let Some(name) = with(|driver| driver.name.clone()).filter(|_| !std::thread::panicking()) {
            panic!(
                "hueless: the wait at {site} would block the thread of event loop {name:?}\n  \
                 Nothing that needs the loop could end it. Use `.await` in a task, or move the call to the pool."
            );
        }
    }
    if HAS_LOOP.get() {
        refuse(site);
    }
}
