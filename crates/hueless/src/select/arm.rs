//! What a select asks of an arm, and the arms that are built from any future.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use pin_project_lite::pin_project;

use crate::cancel::Cancelled;
use crate::channel::Claim;
use crate::task::context;

/// What kind of thing an arm waits for. A cancel goes to an arm of the earliest kind that takes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The cancel of the current scope.
    Cancel,
    /// The cancel of a token.
    Token,
    /// A send or a receive on a channel with a buffer.
    Buffered,
    /// A send at a rendezvous.
    Offer,
    /// A receive at a rendezvous.
    Request,
    /// Any other future.
    Other,
    /// Nothing: its guard was false.
    Disabled,
}

/// One pass over the arms.
#[derive(Debug)]
pub struct Pass<'a, 'b> {
    pub(super) cx: &'a mut Context<'b>,
    /// Whether buffered arms join their queues. A first pass spares them that, as it often finds one ready.
    pub(super) queues: bool,
    /// An arm was pending only because the task's budget ran out.
    pub(super) preempted: bool,
}

impl Pass<'_, '_> {
    #[inline]
    pub(super) fn waker_to_queue(&self) -> Option<&Waker> {
        self.queues.then_some(self.cx.waker())
    }

    #[inline]
    fn poll<F: Future>(&mut self, future: Pin<&mut F>) -> Option<F::Output> {
        let earlier = context::with(|context| context.preempted.replace(false));
        let polled = future.poll(self.cx);
        let preempted = context::with(|context| context.preempted.get());
        context::with(|context| context.preempted.set(earlier || preempted));
        self.preempted |= preempted;
        ready_value(polled)
    }
}

#[inline]
pub(super) fn ready_value<T>(polled: Poll<T>) -> Option<T> {
    match polled {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    }
}

/// One choice of a select. Once a method has given an output, the select takes no other arm.
pub trait Arm {
    /// What its pattern is given.
    type Output;

    /// What it waits for.
    fn role(&self) -> Role;

    /// Takes effect now, if it can.
    fn attempt(self: Pin<&mut Self>, pass: &mut Pass<'_, '_>) -> Option<Self::Output>;

    /// Reports that the scope is cancelled, if it can.
    fn cancel(self: Pin<&mut Self>, pass: &mut Pass<'_, '_>, cancelled: Cancelled) -> Option<Self::Output>;

    /// Lets a peer at a rendezvous complete it. Returns false if the select should try again instead.
    fn enlist(self: Pin<&mut Self>, _: &Waker, _: &Claim) -> bool {
        true
    }

    /// Undoes `enlist`, and gives the output if a peer has completed it.
    fn withdraw(self: Pin<&mut Self>) -> Option<Self::Output> {
        None
    }
}

pin_project! {
    /// Any future. It sees a cancel by itself, or not at all.
    #[derive(Debug)]
    pub struct Foreign<F> {
        #[pin]
        pub(super) future: F,
        pub(super) role: Role,
    }
}

impl<F: Future> Arm for Foreign<F> {
    type Output = F::Output;

    fn role(&self) -> Role {
        self.role
    }

    #[inline]
    fn attempt(self: Pin<&mut Self>, pass: &mut Pass<'_, '_>) -> Option<F::Output> {
        pass.poll(self.project().future)
    }

    fn cancel(self: Pin<&mut Self>, pass: &mut Pass<'_, '_>, _: Cancelled) -> Option<F::Output> {
        self.attempt(pass)
    }
}

/// A timer. Should it be first to notice a cancel, it leaves that for the select to give to the right arm.
#[derive(Debug)]
pub struct Timer<F>(pub(super) F);

impl<T, F: Future<Output = Result<T, Cancelled>> + Unpin> Arm for Timer<F> {
    type Output = F::Output;

    fn role(&self) -> Role {
        Role::Other
    }

    #[inline]
    fn attempt(mut self: Pin<&mut Self>, pass: &mut Pass<'_, '_>) -> Option<F::Output> {
        pass.poll(Pin::new(&mut self.0)).filter(Result::is_ok)
    }

    fn cancel(self: Pin<&mut Self>, _: &mut Pass<'_, '_>, cancelled: Cancelled) -> Option<F::Output> {
        Some(Err(cancelled))
    }
}

/// The cancel of the current scope, which the select watches anyway.
#[derive(Debug)]
pub struct OnCancel;

impl Arm for OnCancel {
    type Output = Cancelled;

    fn role(&self) -> Role {
        Role::Cancel
    }

    fn attempt(self: Pin<&mut Self>, _: &mut Pass<'_, '_>) -> Option<Cancelled> {
        None
    }

    fn cancel(self: Pin<&mut Self>, _: &mut Pass<'_, '_>, cancelled: Cancelled) -> Option<Cancelled> {
        Some(cancelled)
    }
}

pin_project! {
    /// An arm that a guard may have disabled, and what to make of its output.
    #[derive(Debug)]
    pub struct Case<A, F> {
        #[pin]
        arm: Option<A>,
        then: Option<F>,
    }
}

impl<A: Arm, R, F: FnOnce(A::Output) -> R> Case<A, F> {
    /// Calls `then` if the arm is chosen.
    #[inline]
    pub fn new(arm: Option<A>, then: F) -> Self {
        Self { arm, then: Some(then) }
    }

    #[inline]
    fn step(self: Pin<&mut Self>, step: impl FnOnce(Pin<&mut A>) -> Option<A::Output>) -> Option<R> {
        let this = self.project();
        let output = step(this.arm.as_pin_mut()?)?;
        this.then.take().map(|then| then(output))
    }
}

impl<A: Arm, R, F: FnOnce(A::Output) -> R> Arm for Case<A, F> {
    type Output = R;

    fn role(&self) -> Role {
        self.arm.as_ref().map_or(Role::Disabled, A::role)
    }

    #[inline]
    fn attempt(self: Pin<&mut Self>, pass: &mut Pass<'_, '_>) -> Option<R> {
        self.step(|arm| arm.attempt(pass))
    }

    fn cancel(self: Pin<&mut Self>, pass: &mut Pass<'_, '_>, cancelled: Cancelled) -> Option<R> {
        self.step(|arm| arm.cancel(pass, cancelled))
    }

    fn enlist(self: Pin<&mut Self>, waker: &Waker, claim: &Claim) -> bool {
        self.project().arm.as_pin_mut().is_none_or(|arm| arm.enlist(waker, claim))
    }

    fn withdraw(self: Pin<&mut Self>) -> Option<R> {
        self.step(A::withdraw)
    }
}
