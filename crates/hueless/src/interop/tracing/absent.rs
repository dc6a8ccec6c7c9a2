//! What the scheduler calls without the feature `tracing`.

#[inline(always)]
pub(crate) fn install() {}

#[inline(always)]
pub(crate) fn install_on_fiber() {}

#[inline(always)]
pub(crate) fn in_current_spans<F>(closure: F) -> F {
    closure
}

pub(crate) fn in_current_span<F>(future: F) -> F {
    future
}
