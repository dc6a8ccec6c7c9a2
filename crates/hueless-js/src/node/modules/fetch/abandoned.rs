//! Finds the responses that a script has let go of without reading them to the end.
//!
//! A stream that has been read is in a cycle, so its connection stays open until the engine looks for cycles. The
//! engine goes by the size of its heap, and would run out of descriptors first.

use std::cell::Cell;

use rquickjs::Ctx;

/// Well under the usual limit of 1,024 descriptors.
const SLACK: usize = 128;

thread_local! {
    static UNFINISHED: Cell<usize> = const { Cell::new(0) };
    /// The fewest that there have been since the last collection.
    static FEWEST: Cell<usize> = const { Cell::new(0) };
}

/// Counts an unfinished body until it is dropped.
pub(super) struct Unfinished(());

impl Unfinished {
    pub(super) fn count() -> Self {
        UNFINISHED.set(UNFINISHED.get() + 1);
        Self(())
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        UNFINISHED.set(UNFINISHED.get() - 1);
        FEWEST.set(FEWEST.get().min(UNFINISHED.get()));
    }
}

/// The count must double each time, so a script that rightly holds many bodies pays for few collections.
pub(super) fn collect_if_many(ctx: &Ctx<'_>) {
    if UNFINISHED.get() >= 2 * FEWEST.get() + SLACK {
        ctx.run_gc();
        FEWEST.set(UNFINISHED.get());
    }
}
