//! What the runtime does for crates that keep state in thread-locals.

#[cfg(feature = "tokio")]
pub(crate) mod tokio;
