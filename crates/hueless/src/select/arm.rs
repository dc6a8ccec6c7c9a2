//! What a select asks of an arm, and the arms that are built from any future.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use pin_project_lite::pin_project;

use crate::cancel::Cancelled;
use crate::channel::Claim;
use crate::driver::Moment;
use crate::task::context;
use crate::time::{Sleep, Tick};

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
    /// Nothing: its guard was false, or it has had its chance.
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
    /// When the select's first timer is due.
    pub(super) deadline: Moment,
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

    /// Has the select's timer reach any wait in `future` as a cancel. Also gives whether that has cut one short.
    #[inline(never)]
    fn poll_within_deadline<F: Future>(&mut self, future: Pin<&mut F>) -> (Option<F::Output>, bool) {
        context::with(|context| {
            let (deadline, earlier) = (self.deadline.0, context.expired_at.replace(0));
            let output =
                context::holding(&context.expiry, context.expiry.get().min(deadline), || self.poll(future));
            let is_cut_short = context.expired_at.get() >= deadline;
            context.expired_at.update(|latest| latest.max(earlier));
            (output, is_cut_short)
        })
    }
}

#[inline]
pub(super) fn ready_value<T>(polled: Poll<T>) -> Option<T> {
    match polled {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    }
}

/// When an arm is due.
#[derive(Clone, Copy, Debug)]
pub struct Deadline(pub(super) Moment);

/// One choice of a select. Once a method has given an output, the select takes no other arm.
pub trait Arm {
    /// What its pattern is given.
    type Output;

    /// What it waits for.
    fn role(&self) -> Role;

    /// When it is due, if it is a timer.
    fn deadline(&self) -> Deadline {
        Deadline(Moment::NEVER)
    }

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
        // Its work outlives the select, so a timer must leave that as it is.
        pub(super) is_borrowed: bool,
    }
}

impl<F: Future> Arm for Foreign<F> {
    type Output = F::Output;

    fn role(&self) -> Role {
        self.role
    }

    #[inline]
    fn attempt(self: Pin<&mut Self>, pass: &mut Pass<'_, '_>) -> Option<F::Output> {
        let this = self.project();
        if *this.role == Role::Disabled {
            return None;
        }
        if pass.deadline == Moment::NEVER || *this.is_borrowed {
            return pass.poll(this.future);
        }
        let (output, is_cut_short) = pass.poll_within_deadline(this.future);
        if is_cut_short {
            // The timer has won, as it would have if the future had used `.await`.
            *this.role = Role::Disabled;
            return None;
        }
        output
    }

    fn cancel(self: Pin<&mut Self>, pass: &mut Pass<'_, '_>, _: Cancelled) -> Option<F::Output> {
        self.attempt(pass)
    }
}

/// A timer. Should it be first to notice a cancel, it leaves that for the select to give to the right arm.
#[derive(Debug)]
pub struct Timer<F>(pub(super) F);

/// One of our timers, or a way to borrow one.
pub trait Due {
    /// When it ends.
    fn due(&self) -> Deadline;
}

impl Due for Sleep {
    fn due(&self) -> Deadline {
        Deadline(self.moment())
    }
}

impl Due for Tick<'_> {
    fn due(&self) -> Deadline {
        Deadline(self.moment())
    }
}

impl<T: Due> Due for &mut T {
    fn due(&self) -> Deadline {
        T::due(self)
    }
}

impl<T: Due> Due for Pin<&mut T> {
    fn due(&self) -> Deadline {
        T::due(self)
    }
}

impl<T, F: Future<Output = Result<T, Cancelled>> + Due + Unpin> Arm for Timer<F> {
    type Output = F::Output;

    fn role(&self) -> Role {
        Role::Other
    }

    fn deadline(&self) -> Deadline {
        self.0.due()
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
        let mut this = self.project();
        let output = step(this.arm.as_mut().as_pin_mut()?)?;
        // The select goes on if the output does not match the arm's pattern.
        this.arm.set(None);
        this.then.take().map(|then| then(output))
    }
}

impl<A: Arm, R, F: FnOnce(A::Output) -> R> Arm for Case<A, F> {
    type Output = R;

    fn role(&self) -> Role {
        self.arm.as_ref().map_or(Role::Disabled, A::role)
    }

    #[inline]
    fn deadline(&self) -> Deadline {
        self.arm.as_ref().map_or(Deadline(Moment::NEVER), A::deadline)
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
