//! Cancel scopes that end at a deadline.

use std::cell::Cell;
use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};

use super::current;
use crate::cancel::{Node, Reason, SOME_DEADLINE};
use crate::driver::{Moment, Timer};
use crate::report::TaskId;
use crate::sys::Lock;
use crate::task::context::{self, NO_EXPIRY};

/// Has `node` cancelled at `deadline`, unless the alarm is dropped first.
pub(crate) fn cancel_at(node: &Arc<Node>, deadline: Moment) -> Option<Alarm> {
    node.note_deadline(deadline.0.min(SOME_DEADLINE));
    set_alarm(node, deadline)
}

/// As [`cancel_at`], for a deadline that may be moved later.
pub(crate) fn cancel_at_movable(node: &Arc<Node>, deadline: Moment) -> Option<Alarm> {
    node.note_deadline(SOME_DEADLINE);
    set_alarm(node, deadline)
}

fn set_alarm(node: &Arc<Node>, deadline: Moment) -> Option<Alarm> {
    let set = || {
        let evictable = current::with(|runtime| runtime.config.clock.is_none());
        let moved = Lock::new(Some(Vec::new()));
        let waker = Arc::new(AlarmWaker { node: Arc::downgrade(node), deadline, evictable, moved });
        current::arm(deadline, &waker.clone().into()).map(|timer| Alarm { waker, _timer: timer })
    };
    let alarm = (current::now() < deadline).then(set).flatten();
    if alarm.is_none() {
        node.cancel(Reason::Deadline);
    }
    alarm
}

pub(crate) struct Alarm {
    waker: Arc<AlarmWaker>,
    _timer: Timer,
}

impl Drop for Alarm {
    fn drop(&mut self) {
        let _dropped_unlocked = self.waker.moved.lock().take();
    }
}

/// An alarm's waker. Nobody polls an alarm, so this sets it again when its timer is evicted.
struct AlarmWaker {
    /// Weak, since a node may keep its own alarm.
    node: Weak<Node>,
    deadline: Moment,
    /// Only timers on the system's clock are ever woken early.
    evictable: bool,
    /// The timers that have stood in for evicted ones; `None` once the alarm is gone.
    moved: Lock<Option<Vec<Timer>>>,
}

impl Wake for AlarmWaker {
    fn wake(self: Arc<Self>) {
        let early = self.evictable && Moment::now() < self.deadline;
        let mut timer = early.then(|| current::arm(self.deadline, &Waker::from(self.clone()))).flatten();
        if timer.is_none() {
            self.node.upgrade().inspect(|node| node.cancel(Reason::Deadline));
        } else if let Some(moved) = &mut *self.moved.lock() {
            moved.extend(timer.take());
        }
    }
}

/// A child of the current scope, which also ends with any `timeout` that is being polled.
pub(crate) struct ChildScope {
    pub(crate) node: Arc<Node>,
    _alarm: Option<Alarm>,
}

impl ChildScope {
    pub(crate) fn new() -> Self {
        context::with(|context| {
            let deadline = Some(Moment(context.expiry.get())).filter(|deadline| deadline.0 != NO_EXPIRY);
            if let Some(node) = deadline.and_then(|deadline| Trigger::Deadline(deadline).scope_if_fired()) {
                return Self { node, _alarm: None };
            }
            let node = Node::new(context.scope());
            Self { _alarm: deadline.and_then(|deadline| cancel_at(&node, deadline)), node }
        })
    }
}

/// What cancels an inner scope.
#[derive(Clone)]
pub(crate) enum Trigger {
    Deadline(Moment),
    Token(Arc<Node>),
}

impl Trigger {
    /// A cancelled scope, if the trigger has fired and the current scope is not cancelled. Those that one caller gets
    /// for one trigger have a parent in common, so that a loop which enters a new one at each pass can be noticed.
    #[inline]
    pub(crate) fn scope_if_fired(&self) -> Option<Arc<Node>> {
        let has_fired = match self {
            Self::Deadline(deadline) => current::now() >= *deadline,
            Self::Token(token) => token.reason().is_some(),
        };
        (has_fired && context::with(context::Context::cancel_reason).is_none()).then(|| self.fired_scope())
    }

    #[cold]
    fn fired_scope(&self) -> Arc<Node> {
        thread_local!(static LATEST: Cell<Option<(TaskId, Trigger, Arc<Node>)>> = const { Cell::new(None) });
        let caller = context::with(|context| context.identity().0);
        let latest = LATEST.try_with(Cell::take).ok().flatten().filter(|it| it.0 == caller && it.1.is(self));
        let parent = latest.map_or_else(|| Node::new(None), |(.., parent)| parent);
        match self {
            Self::Deadline(deadline) => drop(cancel_at(&parent, *deadline)),
            Self::Token(token) => drop(token.adopt_node(&parent)),
        }
        let _ = LATEST.try_with(|latest| latest.set(Some((caller, self.clone(), parent.clone()))));
        Node::new(Some(&parent))
    }

    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Deadline(one), Self::Deadline(other)) => one == other,
            (Self::Token(one), Self::Token(other)) => Arc::ptr_eq(one, other),
            _ => false,
        }
    }
}
