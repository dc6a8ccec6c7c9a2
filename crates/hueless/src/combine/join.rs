//! The four ways to combine futures. [`tuple`](super::tuple) and [`collection`](super::collection) poll them.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;

/// A tuple of two to eight futures, or anything that iterates over futures. It is sealed.
///
/// `Shape` is inferred, and only keeps the two apart.
pub trait Futures<Shape: Sealed> {
    #[doc(hidden)]
    type Running;
    #[doc(hidden)]
    fn start(self) -> Self::Running;
}

pub trait Sealed {}

/// Running futures that can be combined as `How` says.
pub trait Combine<How> {
    type Output;
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output>;
}

/// Waits for every future to succeed, and gives their values in input order: a tuple or a `Vec`.
///
/// The first error is returned at once, and drops the rest.
pub fn all<S: Sealed, F: Futures<S>>(futures: F) -> All<F::Running> {
    All { running: Some(futures.start()) }
}

/// Waits for every future, and gives their outputs in input order: a tuple or a `Vec`.
pub fn all_settled<S: Sealed, F: Futures<S>>(futures: F) -> AllSettled<F::Running> {
    AllSettled { running: Some(futures.start()) }
}

/// Gives the output of the first future to finish, and drops the rest. They are first polled in input
/// order, but one that is ready may yield to keep the scheduler fair. For strict priority use a biased
/// [`select!`](crate::select!).
///
/// # Panics
/// When it is polled, if there are no futures.
pub fn race<S: Sealed, F: Futures<S>>(futures: F) -> Race<F::Running> {
    Race { running: Some(futures.start()) }
}

/// Gives the value of the first future to succeed, and drops the rest. If none does, it gives a `Vec` of
/// their errors in input order.
pub fn first_ok<S: Sealed, F: Futures<S>>(futures: F) -> FirstOk<F::Running> {
    FirstOk { running: Some(futures.start()) }
}

macro_rules! combinators {
    ($($(#[$doc:meta])* $Name:ident,)*) => {
        pub(super) mod how {
            $(#[derive(Debug)] pub enum $Name {})*
        }
        $(
            pin_project! {
                $(#[$doc])*
                #[must_use = "a future does nothing until `.await` or `.wait()`"]
                pub struct $Name<R> {
                    #[pin]
                    running: Option<R>,
                }
            }

            impl<R: Combine<how::$Name>> Future for $Name<R> {
                type Output = R::Output;

                fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<R::Output> {
                    let mut running = self.project().running;
                    let output = ready!(running.as_mut().as_pin_mut().expect("polled after its end").poll(cx));
                    running.set(None);
                    Poll::Ready(output)
                }
            }

            impl<R> fmt::Debug for $Name<R> {
                fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                    f.debug_struct(stringify!($Name)).finish_non_exhaustive()
                }
            }
        )*
    };
}

combinators! {
    /// The future of [`all`].
    All,
    /// The future of [`all_settled`].
    AllSettled,
    /// The future of [`race`].
    Race,
    /// The future of [`first_ok`].
    FirstOk,
}
