//! The operating system, and the few synchronisation tools that everything else is built from.

pub(crate) mod alarm;
mod lock;
pub(crate) mod memory;
mod parker;
pub(crate) mod probe;
pub(crate) mod sync;

pub(crate) use lock::Lock;
pub(crate) use parker::Parker;
