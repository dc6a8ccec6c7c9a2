//! How a select chooses. The macros and [`Select`](super::Select) both run this.
//!
//! Only a peer at a rendezvous can complete an arm from outside. So each poll first withdraws from every
//! rendezvous, then tries the arms one at a time with nobody to race, and enlists again last.

use std::fmt;
use std::ops::DerefMut;
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use super::arm::{Arm, Pass, Role};
use crate::cancel::Cancelled;
use crate::channel::Claim;
use crate::driver::Moment;
use crate::park::Op;
use crate::report::{Site, WaitKind};
use crate::task::context;

const CHANNELS: &[Role] = &[Role::Buffered, Role::Offer, Role::Request];

/// The state of one select, apart from its arms.
pub struct Selection {
    op: Op,
    pub(super) rules: Rules,
}

pub(super) struct Rules {
    pub(super) biased: bool,
    pub(super) has_default: bool,
    /// When the first timer among the arms is due.
    deadline: Moment,
    site: Site,
    has_waited: bool,
    has_yielded: bool,
    /// Present from the first wait at a rendezvous. Once a peer has won it, the next poll is the last.
    claim: Option<Claim>,
}

impl Selection {
    /// A select at the caller's line.
    #[inline]
    #[track_caller]
    pub fn new(biased: bool, has_default: bool) -> Self {
        let site = Location::caller();
        Self { op: Op::at(site), rules: Rules::new(biased, has_default, site) }
    }

    /// Readies it for a new set of arms, keeping only its bias.
    pub(super) fn reset(&mut self) {
        let Rules { biased, site, .. } = self.rules;
        self.rules = Rules::new(biased, false, site);
    }

    /// Has `arm`, if it is a timer, bound the waits in the others.
    #[inline]
    pub fn note_deadline(&mut self, arm: &impl Arm) {
        self.rules.deadline = self.rules.deadline.min(arm.deadline().0);
    }

    /// For the macros, whose arms tell whether their output matches their pattern. Ends with one that does, with
    /// the default, or if `has_else` with no arm left.
    #[inline]
    pub fn poll_for_match<P>(&mut self, cx: &mut Context<'_>, arms: &mut [Pin<P>], has_else: bool) -> Poll<()>
    where
        P: DerefMut<Target: Arm<Output = bool>>,
    {
        while !(has_else && none_is_enabled(arms)) && ready!(self.poll(cx, arms)) == Some(false) {
            self.rules.go_on(arms, has_else);
        }
        Poll::Ready(())
    }

    /// Gives the output of the chosen arm, or `None` for the default. The arms are to be dropped then.
    #[inline]
    pub fn poll<R, P>(&mut self, cx: &mut Context<'_>, arms: &mut [Pin<P>]) -> Poll<Option<R>>
    where
        P: DerefMut<Target: Arm<Output = R>>,
    {
        let Self { op, rules } = self;
        match ready!(op.poll(cx, WaitKind::Select, 0, |cx| rules.choose(cx, arms))) {
            Ok(chosen) => Poll::Ready(chosen),
            Err(cancelled) => rules.report_cancel(cx, arms, cancelled),
        }
    }
}

impl Rules {
    #[inline]
    fn new(biased: bool, has_default: bool, site: Site) -> Self {
        Self {
            biased,
            has_default,
            deadline: Moment::NEVER,
            site,
            has_waited: false,
            has_yielded: false,
            claim: None,
        }
    }

    #[inline]
    fn choose<R, P>(&mut self, cx: &mut Context<'_>, arms: &mut [Pin<P>]) -> Poll<Option<R>>
    where
        P: DerefMut<Target: Arm<Output = R>>,
    {
        let mut pass = Pass { cx, queues: self.has_waited, preempted: false, deadline: self.deadline };
        if self.has_waited {
            if let Some(output) = self.withdraw(arms) {
                return Poll::Ready(Some(output));
            }
            // What arrived before a cancel is not passed over. Other futures could mistake it for their own.
            if context::with(context::Context::cancel_reason).is_some() {
                return pending_unless(with_role(arms, CHANNELS).find_map(|arm| arm.attempt(&mut pass)));
            }
        }
        if self.has_yielded {
            // It yields only once, so this pass needs a whole budget.
            context::with(context::Context::lift_budget_limit);
        }
        for next in 0..arms.len() {
            if !self.biased {
                arms.swap(next, next + random_below(arms.len() - next));
            }
            if let Some(output) = arms[next].as_mut().attempt(&mut pass) {
                return Poll::Ready(Some(output));
            }
            // The arm may be ready, so going on could wrongly choose a later one or the default. Only
            // once, or an arm that uses up every budget would starve the rest.
            if pass.preempted && !std::mem::replace(&mut self.has_yielded, true) {
                // The spent operation woke its own waker, which may not be the select's.
                pass.cx.waker().wake_by_ref();
                return Poll::Pending;
            }
        }
        if self.has_default { Poll::Ready(None) } else { pending_unless(self.wait(&mut pass, arms)) }
    }

    #[inline(never)]
    fn wait<R, P>(&mut self, pass: &mut Pass<'_, '_>, arms: &mut [Pin<P>]) -> Option<R>
    where
        P: DerefMut<Target: Arm<Output = R>>,
    {
        if !std::mem::replace(&mut self.has_waited, true) {
            self.assert_can_end(arms);
            pass.queues = true;
            if let Some(output) = with_role(arms, &[Role::Buffered]).find_map(|arm| arm.attempt(pass)) {
                return Some(output);
            }
        }
        // Offers go first, so that the receiver which one wakes is never this select.
        let waker = pass.cx.waker();
        if !(self.enlist(arms, &[Role::Offer], waker) && self.enlist(arms, &[Role::Request], waker)) {
            waker.wake_by_ref();
        }
        None
    }

    fn enlist<P: DerefMut<Target: Arm>>(
        &mut self,
        arms: &mut [Pin<P>],
        roles: &[Role],
        waker: &Waker,
    ) -> bool {
        with_role(arms, roles).all(|arm| arm.enlist(waker, self.claim.get_or_insert_default()))
    }

    /// A peer that has won the claim has completed one arm, and the others can wait to be dropped.
    fn withdraw<R, P: DerefMut<Target: Arm<Output = R>>>(&self, arms: &mut [Pin<P>]) -> Option<R> {
        self.claim.as_ref()?;
        arms.iter_mut().find_map(|arm| arm.as_mut().withdraw())
    }

    /// Readies the other arms for a new choice, after one whose output did not match.
    #[cold]
    fn go_on<R, P: DerefMut<Target: Arm<Output = R>>>(&mut self, arms: &mut [Pin<P>], has_else: bool) {
        // No peer can have completed another: either the claim was won for that arm, or none was enlisted.
        self.withdraw(arms);
        self.claim = None;
        self.deadline = arms.iter().map(|arm| arm.deadline().0).fold(Moment::NEVER, Moment::min);
        if !has_else && !self.has_default {
            self.assert_can_end(arms);
        }
    }

    #[cold]
    fn report_cancel<R, P>(
        &self,
        cx: &mut Context<'_>,
        arms: &mut [Pin<P>],
        cancelled: Cancelled,
    ) -> Poll<Option<R>>
    where
        P: DerefMut<Target: Arm<Output = R>>,
    {
        let mut pass = Pass { cx, queues: false, preempted: false, deadline: Moment::NEVER };
        let by_rank = [&[Role::Cancel], &[Role::Token], CHANNELS, &[Role::Other]];
        let withdrawn = self.withdraw(arms);
        let tell = |roles| with_role(arms, roles).find_map(|arm| arm.cancel(&mut pass, cancelled));
        let output = withdrawn.or_else(|| by_rank.into_iter().find_map(tell));
        if output.is_some() || self.has_default {
            return Poll::Ready(output);
        }
        self.assert_can_end(arms);
        Poll::Pending
    }

    fn assert_can_end<P: DerefMut<Target: Arm>>(&self, arms: &[Pin<P>]) {
        assert!(
            !none_is_enabled(arms),
            "the select at {} would wait for ever: it has no enabled arm and no default; add `else => ..`",
            self.site,
        );
    }
}

fn none_is_enabled<P: DerefMut<Target: Arm>>(arms: &[Pin<P>]) -> bool {
    arms.iter().all(|arm| arm.role() == Role::Disabled)
}

fn with_role<'a, P>(arms: &'a mut [Pin<P>], roles: &[Role]) -> impl Iterator<Item = Pin<&'a mut P::Target>>
where
    P: DerefMut<Target: Arm>,
{
    arms.iter_mut().filter(|arm| roles.contains(&arm.role())).map(Pin::as_mut)
}

#[inline]
fn pending_unless<R>(output: Option<R>) -> Poll<Option<R>> {
    if output.is_some() { Poll::Ready(output) } else { Poll::Pending }
}

/// The generator's state is in the context, where a seeded test sets it. Any value will do, zero included.
#[inline]
fn random_below(bound: usize) -> usize {
    context::with(|context| {
        let mut rng = fastrand::Rng::with_seed(context.random.get());
        let number = rng.usize(..bound);
        context.random.set(rng.get_seed());
        number
    })
}

impl fmt::Debug for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Selection").field("site", &self.rules.site).finish_non_exhaustive()
    }
}
