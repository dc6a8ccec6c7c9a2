//! Sends and receives as arms. The select checks for a cancel and spends the budget on their behalf.

use std::borrow::BorrowMut;
use std::fmt;
use std::pin::Pin;
use std::task::Waker;

use super::arm::{Arm, Pass, Role, ready_value};
use crate::cancel::Cancelled;
use crate::channel::{Claim, Receiving, RecvError, SendError, Sending};

/// A receive.
pub(super) struct RecvArm<'a, T>(pub(super) Receiving<'a, T>);

impl<T> Arm for RecvArm<'_, T> {
    type Output = Result<T, RecvError>;

    fn role(&self) -> Role {
        if self.0.is_rendezvous() { Role::Request } else { Role::Buffered }
    }

    #[inline]
    fn attempt(mut self: Pin<&mut Self>, pass: &mut Pass<'_, '_>) -> Option<Self::Output> {
        let waker = pass.waker_to_queue().filter(|_| !self.0.is_rendezvous());
        ready_value(self.0.attempt(waker))
    }

    fn cancel(self: Pin<&mut Self>, _: &mut Pass<'_, '_>, cancelled: Cancelled) -> Option<Self::Output> {
        Some(Err(cancelled.into()))
    }

    fn enlist(mut self: Pin<&mut Self>, waker: &Waker, claim: &Claim) -> bool {
        self.0.enlist(waker, claim)
    }

    fn withdraw(mut self: Pin<&mut Self>) -> Option<Self::Output> {
        self.0.withdraw().map(Ok)
    }
}

/// A send.
pub struct SendArm<'a, T, S: Slot<T>>(pub(super) Sending<'a, T, S>);

/// Where a send keeps its value, which decides what its error holds.
pub trait Slot<T>: BorrowMut<Option<T>> {
    /// What the error holds.
    type Unsent;

    /// Gives `None` if the value has been sent.
    fn unsent(&mut self) -> Option<Self::Unsent>;
}

impl<T> Slot<T> for Option<T> {
    type Unsent = T;

    fn unsent(&mut self) -> Option<T> {
        self.take()
    }
}

impl<T> Slot<T> for &mut Option<T> {
    type Unsent = ();

    fn unsent(&mut self) -> Option<()> {
        self.is_some().then_some(())
    }
}

impl<T, S: Slot<T>> Arm for SendArm<'_, T, S> {
    type Output = Result<(), SendError<S::Unsent>>;

    fn role(&self) -> Role {
        if self.0.is_rendezvous() { Role::Offer } else { Role::Buffered }
    }

    #[inline]
    fn attempt(mut self: Pin<&mut Self>, pass: &mut Pass<'_, '_>) -> Option<Self::Output> {
        let waker = pass.waker_to_queue().filter(|_| !self.0.is_rendezvous());
        self.0.attempt(waker).is_ready().then(|| SendError::if_unsent(self.0.slot.unsent(), Ok(())))
    }

    fn cancel(mut self: Pin<&mut Self>, _: &mut Pass<'_, '_>, cancelled: Cancelled) -> Option<Self::Output> {
        Some(SendError::if_unsent(self.0.slot.unsent(), Err(cancelled)))
    }

    fn enlist(mut self: Pin<&mut Self>, waker: &Waker, claim: &Claim) -> bool {
        self.0.enlist(waker, claim)
    }

    fn withdraw(mut self: Pin<&mut Self>) -> Option<Self::Output> {
        self.0.withdraw().then_some(Ok(()))
    }
}

impl<T, S: Slot<T>> fmt::Debug for SendArm<'_, T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SendArm").finish_non_exhaustive()
    }
}
