//! Letting other tasks run.

use std::pin::Pin;
use std::task::{Context, Poll};

use crate::task::{self, context};

/// Lets other ready tasks run before this one goes on. It is not a cancellation point.
#[inline]
pub fn yield_now() -> YieldNow {
    YieldNow { yielded: false }
}

/// The future of [`yield_now`].
#[derive(Debug)]
#[must_use = "a yield does nothing until `.await` or `.wait()`"]
pub struct YieldNow {
    yielded: bool,
}

impl Future for YieldNow {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if std::mem::replace(&mut self.yielded, true) {
            return Poll::Ready(());
        }
        // Unlike a spent budget, this is always worth a stack.
        context::with(|context| context.preempted.set(false));
        task::wake_by_ref(cx.waker());
        Poll::Pending
    }
}
