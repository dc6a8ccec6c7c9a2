//! Chooses the kind of arm from the type of a future.
//!
//! `Pick(future).arm()` finds an inherent method if there is one for that type, and the trait's if not.

use std::pin::Pin;

use super::arm::{Arm, Foreign, OnCancel, Role, Timer};
use super::channel_arms::{RecvArm, SendArm};
use crate::cancel::{WaitForCancel, WaitForToken};
use crate::channel::{RecvError, RecvFuture, SendFrom, SendFuture};
use crate::time::{Sleep, Tick};

/// The expression of an arm.
#[derive(Debug)]
pub struct Pick<F>(pub F);

/// The fallback.
pub trait PickAny<F: IntoFuture> {
    /// An arm that polls the future.
    fn arm(self) -> Foreign<F::IntoFuture>;
}

impl<F: IntoFuture> PickAny<F> for Pick<F> {
    #[inline]
    fn arm(self) -> Foreign<F::IntoFuture> {
        Foreign { future: self.0.into_future(), role: Role::Other, is_borrowed: false }
    }
}

/// The fallback for `arm.mark_if_borrowed()`, by the same rule.
pub trait MarkNothing: Sized {
    /// The arm as it is.
    #[inline]
    fn mark_if_borrowed(self) -> Self {
        self
    }
}

impl<A: Arm> MarkNothing for A {}

impl<F: Unpin> Foreign<F> {
    /// Notes whether the future owns nothing, as `&mut future` and `stream.next()` do. An `async` block is not `Unpin`.
    #[inline]
    pub fn mark_if_borrowed(self) -> Self {
        Self { is_borrowed: !std::mem::needs_drop::<F>(), ..self }
    }
}

/// A value that its sender still has after passing it to `send`.
#[diagnostic::on_unimplemented(
    message = "this `send` would lose its `{Self}` if another arm were chosen",
    label = "`{Self}` is not `Copy`",
    note = "keep the value in an `Option`, and write the arm with `sender.send_from(&mut slot)`"
)]
pub trait KeptBySender {}

#[diagnostic::do_not_recommend]
impl<T: Copy> KeptBySender for T {}

impl<'a, T> Pick<RecvFuture<'a, T>> {
    /// A receive.
    #[inline]
    pub fn arm(self) -> impl Arm<Output = Result<T, RecvError>> {
        RecvArm(self.0.receiving)
    }
}

impl<'a, T> Pick<SendFuture<'a, T>> {
    /// A send of a copy.
    #[inline]
    pub fn arm(self) -> SendArm<'a, T, Option<T>>
    where
        T: KeptBySender,
    {
        SendArm(self.0.sending)
    }
}

impl<'a, T> Pick<SendFrom<'a, T>> {
    /// A send from a slot.
    #[inline]
    pub fn arm(self) -> SendArm<'a, T, &'a mut Option<T>> {
        SendArm(self.0.sending)
    }
}

impl Pick<WaitForCancel> {
    /// The cancel of the current scope.
    #[inline]
    pub fn arm(self) -> OnCancel {
        OnCancel
    }
}

impl Pick<WaitForToken> {
    /// The cancel of a token.
    #[inline]
    pub fn arm(self) -> Foreign<WaitForToken> {
        Foreign { future: self.0, role: Role::Token, is_borrowed: false }
    }
}

macro_rules! timers {
    ($(impl$(<$($lifetime:lifetime),*>)? for $timer:ty;)*) => {$(
        impl$(<$($lifetime),*>)? Pick<$timer> {
            /// A timer.
            #[inline]
            pub fn arm(self) -> Timer<$timer> {
                Timer(self.0)
            }
        }
    )*};
}

timers! {
    impl for Sleep;
    impl<'a> for &'a mut Sleep;
    impl<'a> for Pin<&'a mut Sleep>;
    impl<'a, 'b> for &'a mut Pin<&'b mut Sleep>;
    impl<'a> for Tick<'a>;
}
