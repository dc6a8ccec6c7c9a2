//! What the scheduler does for crates that keep state in thread-locals. Without its feature, each is a plain call.

#[cfg(feature = "tokio")]
pub(crate) mod tokio;
#[cfg(feature = "tracing")]
mod tracing;

#[cfg(feature = "tracing")]
pub(crate) use tracing::outside_spans;

#[cfg(not(feature = "tracing"))]
#[inline(always)]
pub(crate) fn outside_spans<R>(switch: impl FnOnce() -> R) -> R {
    switch()
}
