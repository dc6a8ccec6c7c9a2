//! A subscriber keeps the entered spans by thread, so a stack takes its own away with it.

use tracing::{Dispatch, Id, Span};

use crate::task::context::without_switching;

/// Stops the search for entered spans if a subscriber ignores `exit`.
const MOST_SPANS: usize = 1024;

/// The spans that a stack had entered, while other tasks run on its thread.
pub(crate) struct LeftSpans(Vec<Span>);

impl LeftSpans {
    #[inline]
    pub(crate) fn leave() -> Self {
        Self(leave_all())
    }

    #[inline]
    pub(crate) fn enter(self) {
        enter_all(self.0);
    }
}

/// Returns the spans innermost first. Holding them keeps them open.
///
/// Here and below, a subscriber that waits must not switch while the spans are half moved.
#[inline(never)]
fn leave_all() -> Vec<Span> {
    let leave_one = || {
        let span = Span::current();
        span.with_subscriber(|(id, subscriber): (&Id, &Dispatch)| subscriber.exit(id)).map(|()| span)
    };
    without_switching(|| std::iter::from_fn(leave_one).take(MOST_SPANS).collect())
}

#[inline(never)]
fn enter_all(spans: Vec<Span>) {
    without_switching(|| {
        for span in spans.into_iter().rev() {
            span.with_subscriber(|(id, subscriber)| subscriber.enter(id));
        }
    });
}
