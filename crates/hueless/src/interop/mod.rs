//! What the runtime does for crates that keep state in thread-locals.

#[cfg_attr(feature = "tracing", path = "tracing/mod.rs")]
#[cfg_attr(not(feature = "tracing"), path = "tracing/absent.rs")]
pub(crate) mod tracing;
