//! Running a closure or a future in a cancel scope of its own.

use std::fmt;
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use pin_project_lite::pin_project;

use super::Token;
use crate::cancel::{Link, Node};
use crate::driver::Moment;
use crate::park;
use crate::report::Site;
use crate::runtime::{Alarm, ChildScope, Trigger, cancel_at, current};
use crate::scheduler::ParkWatch;
use crate::task::{TaskRef, context};

/// Runs `body` in a scope that is cancelled once `limit` has passed, or with the current one.
///
/// Unlike [`time::timeout`](crate::time::timeout) it drops nothing. Waits fail with
/// [`Reason::Deadline`](crate::cancel::Reason), and `body` returns what it has by then.
///
/// ```
/// use hueless::{cancel, prelude::*, time::sleep};
/// use std::time::Duration;
///
/// let outcome = cancel::with_timeout(Duration::from_millis(5), || sleep(Duration::from_secs(60)).wait());
/// assert_eq!(outcome.unwrap_err().reason(), cancel::Reason::Deadline);
/// ```
pub fn with_timeout<T>(limit: Duration, body: impl FnOnce() -> T) -> T {
    until(park::now() + limit, body)
}

/// As [`with_timeout`], until `deadline`.
pub fn with_deadline<T>(deadline: Instant, body: impl FnOnce() -> T) -> T {
    match Trigger::Deadline(deadline.into()).scope_if_fired() {
        Some(scope) => context::in_scope(&scope, body),
        None => until(deadline.into(), body),
    }
}

fn until<T>(deadline: Moment, body: impl FnOnce() -> T) -> T {
    let scope = ChildScope::new();
    let _alarm = cancel_at(&scope.node, deadline);
    context::in_scope(&scope.node, body)
}

/// Runs `body` in a scope that is cancelled with `token`, or with the current one.
pub fn with_token<T>(token: &Token, body: impl FnOnce() -> T) -> T {
    if let Some(scope) = Trigger::Token(token.node.clone()).scope_if_fired() {
        return context::in_scope(&scope, body);
    }
    let scope = ChildScope::new();
    let _link = token.node.adopt_node(&scope.node);
    context::in_scope(&scope.node, body)
}

/// Runs `body` where no cancel from outside reaches it, so that cleanup can wait.
///
/// The cancel is seen again afterwards. Put a deadline inside the shield to bound it.
///
/// ```
/// use hueless::{cancel, prelude::*, time::sleep};
/// use std::time::Duration;
///
/// let say_goodbye = || sleep(Duration::from_millis(1)).wait();
/// let task = hueless::go(move || {
///     cancel::cancelled().wait();
///     cancel::shield(|| cancel::with_timeout(Duration::from_secs(60), say_goodbye))
/// });
/// task.cancel();
/// assert_eq!(task.wait()?, Ok(()));
/// # Ok::<(), hueless::JoinError>(())
/// ```
pub fn shield<T>(body: impl FnOnce() -> T) -> T {
    context::in_scope(&Node::new(None), body)
}

/// As [`with_timeout`], for a future. The time counts from this call.
#[track_caller]
pub fn with_timeout_async<F: IntoFuture>(limit: Duration, future: F) -> Scoped<F::IntoFuture> {
    Scoped::new(future, Rule::Until(Trigger::Deadline(park::now() + limit)))
}

/// As [`with_deadline`], for a future.
#[track_caller]
pub fn with_deadline_async<F: IntoFuture>(deadline: Instant, future: F) -> Scoped<F::IntoFuture> {
    Scoped::new(future, Rule::Until(Trigger::Deadline(deadline.into())))
}

/// As [`with_token`], for a future.
#[track_caller]
pub fn with_token_async<F: IntoFuture>(token: &Token, future: F) -> Scoped<F::IntoFuture> {
    Scoped::new(future, Rule::Until(Trigger::Token(token.node.clone())))
}

/// As [`shield`], for a future.
///
/// While it is pending, a cancelled [`scope`](crate::scope()) or group does not abort its task. It cannot
/// stop a drop: by [`abort`](crate::JoinHandle::abort), by a [`timeout`](crate::time::timeout) around it,
/// or at the end of a shutdown.
#[track_caller]
pub fn shield_async<F: IntoFuture>(future: F) -> Scoped<F::IntoFuture> {
    Scoped::new(future, Rule::Shield)
}

pin_project! {
    /// A future in a cancel scope of its own. The scope around that is the one that it is polled in.
    #[must_use = "a future does nothing until `.await` or `.wait()`"]
    pub struct Scoped<F> {
        #[pin]
        future: F,
        rule: Rule,
        site: Site,
        open: Option<Open>,
    }
}

enum Rule {
    Until(Trigger),
    Shield,
}

/// A scope from its future's first poll to its last.
struct Open {
    node: Arc<Node>,
    outer: Link,
    _alarm: Option<Alarm>,
    _token: Option<Link>,
    _shield: Option<Shielded>,
    park_watch: Option<ParkWatch>,
}

impl<F> Scoped<F> {
    #[track_caller]
    fn new(future: impl IntoFuture<IntoFuture = F>, rule: Rule) -> Self {
        Self { future: future.into_future(), rule, site: Location::caller(), open: None }
    }
}

impl Open {
    fn new(rule: &Rule) -> Self {
        let (outer, _alarm, _token, _shield, park_watch) = Default::default();
        // A scope that is cancelled from the start need not follow its future to another.
        let node = context::with(|context| match rule {
            Rule::Until(_) if context.cancel_reason().is_some() => Node::new(context.scope()),
            Rule::Until(trigger) => trigger.scope_if_fired().unwrap_or_else(|| Node::new(None)),
            Rule::Shield => Node::new(None),
        });
        let mut open = Self { node, outer, _alarm, _token, _shield, park_watch };
        match rule {
            // The outer scope goes first, so that its cancel is the cause where both have come already.
            Rule::Until(Trigger::Deadline(deadline)) => {
                open.follow_current();
                open._alarm = cancel_at(&open.node, *deadline);
            }
            Rule::Until(Trigger::Token(token)) => {
                open.follow_current();
                open._token = token.adopt_node(&open.node);
            }
            Rule::Shield => open._shield = Shielded::current(),
        }
        open
    }

    /// A future can be moved to another task or scope between polls.
    fn follow_current(&mut self) {
        context::with(|context| match context.scope() {
            Some(outer) if self.outer.is_to(outer) => {}
            outer => self.outer = outer.and_then(|outer| outer.adopt_node(&self.node)).unwrap_or_default(),
        });
    }
}

impl<F: Future> Future for Scoped<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let open = this.open.get_or_insert_with(|| Open::new(this.rule));
        let is_shield = matches!(this.rule, Rule::Shield);
        if !is_shield {
            open.follow_current();
        }
        open.park_watch = None;
        let poll = || {
            let polled = this.future.poll(cx);
            if polled.is_pending() && context::with(ParkWatch::is_needed) {
                let watch = || current::with(|runtime| ParkWatch::begin(runtime, this.site));
                open.park_watch = (!is_shield).then(watch).flatten();
                // It also tells the outer scopes that this wait is not theirs to watch.
                context::with(|context| context.note().suggest_site(this.site));
            }
            polled
        };
        let output = ready!(if is_shield {
            context::in_scope(&open.node, poll)
        } else {
            context::poll_in_scope(&open.node, poll)
        });
        *this.open = None;
        Poll::Ready(output)
    }
}

impl<F> fmt::Debug for Scoped<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scoped").finish_non_exhaustive()
    }
}

/// Tells a task's parent that the task is cleaning up, and not ignoring its cancel.
struct Shielded(TaskRef);

impl Shielded {
    fn current() -> Option<Self> {
        let task = context::with(|context| context.task().map(|task| task.to_ref()))?;
        task.count_shield(1);
        Some(Self(task))
    }
}

impl Drop for Shielded {
    fn drop(&mut self) {
        self.0.count_shield(-1);
    }
}
