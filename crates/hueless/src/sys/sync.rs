//! std's synchronisation types, or loom's under `--cfg hueless_loom`, so that models run the real code.

#[cfg(hueless_loom)]
pub(crate) use loom::sync::{Condvar, Mutex, atomic};
#[cfg(not(hueless_loom))]
pub(crate) use {
    super::unhooked::{Condvar, Mutex},
    std::sync::atomic,
};

/// Makes a constructor `const`, except under loom, whose types are built at run time.
macro_rules! const_unless_loom {
    ($(#[$meta:meta])* $vis:vis fn $($rest:tt)*) => {
        #[cfg(not(hueless_loom))]
        $(#[$meta])* $vis const fn $($rest)*
        #[cfg(hueless_loom)]
        $(#[$meta])* $vis fn $($rest)*
    };
}
pub(crate) use const_unless_loom;

/// Takes a std lock's guard, poisoned or not. No user code runs under our locks, so poison means only
/// that the thread was already unwinding.
pub(crate) fn unpoisoned<G>(result: std::sync::LockResult<G>) -> G {
    result.unwrap_or_else(std::sync::PoisonError::into_inner)
}
