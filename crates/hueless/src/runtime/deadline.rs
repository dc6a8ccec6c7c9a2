//! Cancel scopes that end at a deadline.

use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};

use super::current;
use crate::cancel::{Node, Reason};
use crate::driver::{Moment, Timer};
use crate::sys::Lock;
use crate::task::context::{self, NO_EXPIRY};

/// Has `node` cancelled at `deadline`, unless the alarm is dropped first.
pub(crate) fn cancel_at(node: &Arc<Node>, deadline: Moment) -> Option<Alarm> {
    node.note_deadline();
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
        let (node, expiry) = context::with(|context| (Node::new(context.scope()), context.expiry.get()));
        let alarm = (expiry != NO_EXPIRY).then(|| cancel_at(&node, Moment(expiry))).flatten();
        Self { node, _alarm: alarm }
    }
}
