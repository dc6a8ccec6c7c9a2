//! Tuples of futures. They are few, so they stay in place and every wake-up polls them all.
#![allow(missing_debug_implementations, reason = "the types cannot be named outside the crate")]

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::join::{Combine, Futures, Sealed, how};

pub enum Tuple {}

impl Sealed for Tuple {}

pin_project! {
    struct Slot<F: Future> {
        #[pin]
        future: Option<F>,
        output: Option<F::Output>,
    }
}

impl<F: Future> Slot<F> {
    fn new(future: F) -> Self {
        Self { future: Some(future), output: None }
    }

    /// Polls the future unless it has finished, and gives the place of its output.
    fn poll<'a>(self: Pin<&'a mut Self>, cx: &mut Context<'_>) -> &'a mut Option<F::Output> {
        let mut this = self.project();
        if let Some(Poll::Ready(output)) = this.future.as_mut().as_pin_mut().map(|future| future.poll(cx)) {
            *this.output = Some(output);
            this.future.set(None);
        }
        this.output
    }
}

macro_rules! tuple {
    ($Slots:ident: $($slot:ident $F:ident $T:ident),+) => {
        pin_project! {
            pub struct $Slots<$($F: Future),+> {
                $(#[pin] $slot: Slot<$F>,)+
            }
        }

        impl<$($F: IntoFuture),+> Futures<Tuple> for ($($F,)+) {
            type Running = $Slots<$($F::IntoFuture),+>;

            fn start(self) -> Self::Running {
                let ($($slot,)+) = self;
                $Slots { $($slot: Slot::new($slot.into_future())),+ }
            }
        }

        impl<X, $($T, $F: Future<Output = Result<$T, X>>),+> Combine<how::All> for $Slots<$($F),+> {
            type Output = Result<($($T,)+), X>;

            fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
                let this = self.project();
                $(
                    let $slot = this.$slot.poll(cx);
                    $slot.take_if(|result| result.is_err()).transpose()?;
                )+
                if $($slot.is_none())||+ {
                    return Poll::Pending;
                }
                Poll::Ready(Ok(($(finished($slot)?,)+)))
            }
        }

        impl<$($F: Future),+> Combine<how::AllSettled> for $Slots<$($F),+> {
            type Output = ($($F::Output,)+);

            fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
                let this = self.project();
                $(let $slot = this.$slot.poll(cx);)+
                if $($slot.is_none())||+ { Poll::Pending } else { Poll::Ready(($(finished($slot),)+)) }
            }
        }

        impl<T, $($F: Future<Output = T>),+> Combine<how::Race> for $Slots<$($F),+> {
            type Output = T;

            fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
                let this = self.project();
                $(if let Some(output) = this.$slot.poll(cx).take() {
                    return Poll::Ready(output);
                })+
                Poll::Pending
            }
        }

        impl<T, X, $($F: Future<Output = Result<T, X>>),+> Combine<how::FirstOk> for $Slots<$($F),+> {
            type Output = Result<T, Vec<X>>;

            fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
                let this = self.project();
                $(
                    let $slot = this.$slot.poll(cx);
                    if let Some(Ok(value)) = $slot.take_if(|result| result.is_ok()) {
                        return Poll::Ready(Ok(value));
                    }
                )+
                if $($slot.is_none())||+ {
                    return Poll::Pending;
                }
                Poll::Ready(Err([$(finished($slot)),+].into_iter().filter_map(Result::err).collect()))
            }
        }
    };
}

fn finished<T>(output: &mut Option<T>) -> T {
    output.take().expect("the caller has looked")
}

tuple!(Two: a A TA, b B TB);
tuple!(Three: a A TA, b B TB, c C TC);
tuple!(Four: a A TA, b B TB, c C TC, d D TD);
tuple!(Five: a A TA, b B TB, c C TC, d D TD, e E TE);
tuple!(Six: a A TA, b B TB, c C TC, d D TD, e E TE, f F TF);
tuple!(Seven: a A TA, b B TB, c C TC, d D TD, e E TE, f F TF, g G TG);
tuple!(Eight: a A TA, b B TB, c C TC, d D TD, e E TE, f F TF, g G TG, h H TH);
