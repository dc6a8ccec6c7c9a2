//! The event loop that lives on this thread, as far as timers, sockets and waits need to know of it.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use super::{Poller, Timers};
use crate::report::Site;
use crate::task::context::holding;

pub(crate) struct Resident {
    pub(crate) name: Arc<str>,
    pub(crate) timers: Arc<Timers>,
    pub(crate) poller: Arc<Poller>,
}

thread_local! {
    static RESIDENT: RefCell<Option<Resident>> = const { RefCell::new(None) };
    /// Whether a resident is here. It has no destructor, so threads without one never register any.
    static SETTLED: Cell<bool> = const { Cell::new(false) };
    /// Whether the running code was called by the resident, which will go on to serve what it arms.
    static DRIVING: Cell<bool> = const { Cell::new(false) };
}

/// Makes `resident` this thread's loop, or leaves the thread without one.
pub(crate) fn settle(resident: Option<Resident>) {
    SETTLED.set(resident.is_some());
    let _ = RESIDENT.try_with(|slot| slot.replace(resident));
}

/// Runs `body` with the loop's own timers and poller in use, or with the runtime's.
pub(crate) fn driving<R>(driving: bool, body: impl FnOnce() -> R) -> R {
    DRIVING.with(|flag| holding(flag, driving, body))
}

/// Lends the loop that has called the running code.
///
/// A wait in a destructor may block the thread during a panic, and then needs others to serve it.
#[inline]
pub(crate) fn with_driver<R>(lend: impl FnOnce(&Resident) -> R) -> Option<R> {
    if DRIVING.get() && !std::thread::panicking() { with(lend) } else { None }
}

fn with<R>(lend: impl FnOnce(&Resident) -> R) -> Option<R> {
    RESIDENT.try_with(|slot| slot.borrow().as_ref().map(lend)).ok().flatten()
}

/// Panics if this is an event loop's thread, unless it is unwinding, when that would end the process.
#[inline]
pub(crate) fn refuse_wait(site: Site) {
    #[cold]
    fn refuse(site: Site) {
        if let Some(name) = with(|resident| resident.name.clone()).filter(|_| !std::thread::panicking()) {
            panic!(
                "hueless: the wait at {site} would block the thread of event loop {name:?}\n  \
                 Nothing that needs the loop could end it. Use `.await` in a task, or move the call to the pool."
            );
        }
    }
    if SETTLED.get() {
        refuse(site);
    }
}
