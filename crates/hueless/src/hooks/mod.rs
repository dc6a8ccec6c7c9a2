//! What the scheduler does for crates that keep state in thread-locals. Without its feature, each is a plain call.

#[cfg(feature = "tokio")]
pub(crate) mod tokio;
#[cfg(feature = "tracing")]
mod tracing;

#[cfg(feature = "tracing")]
pub(crate) use tracing::LeftSpans;

#[cfg(not(feature = "tracing"))]
pub(crate) struct LeftSpans;

#[cfg(not(feature = "tracing"))]
impl LeftSpans {
    #[inline(always)]
    pub(crate) fn leave() -> Self {
        Self
    }

    #[inline(always)]
    pub(crate) fn enter(self) {}
}
