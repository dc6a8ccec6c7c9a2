//! The operating system, and the few synchronisation tools that everything else is built from.

pub(crate) mod alarm;
#[cfg(not(all(test, hueless_loom)))]
mod lock;
pub(crate) mod memory;
#[cfg(all(test, hueless_loom))]
pub(crate) mod models;
mod parker;
pub(crate) mod probe;
pub(crate) mod ready;
pub(crate) mod spare;
mod stamp;
pub(crate) mod sync;
pub(crate) mod unhooked;
mod weak_list;

#[cfg(not(all(test, hueless_loom)))]
pub(crate) use lock::{Guard, Lock};
#[cfg(all(test, hueless_loom))]
pub(crate) use models::{Guard, Lock};
pub(crate) use parker::Parker;
pub(crate) use spare::ReleaseSpare;
pub(crate) use stamp::Stamp;
pub(crate) use weak_list::WeakList;

/// Runs `body`, and ends the process if it unwinds.
#[inline]
pub(crate) fn abort_on_unwind<R>(body: impl FnOnce() -> R) -> R {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).unwrap_or_else(|_| std::process::abort())
}
