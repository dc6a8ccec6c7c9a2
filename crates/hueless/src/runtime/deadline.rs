//! Cancel scopes that end at a deadline.

use std::cell::Cell;
use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};

use super::current;
use crate::cancel::{Node, Reason};
use crate::driver::{Moment, Timer};
use crate::report::TaskId;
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
        context::with(|context| {
            let deadline = Some(Moment(context.expiry.get())).filter(|deadline| deadline.0 != NO_EXPIRY);
            let has_expired =
                |deadline: &Moment| context.cancel_reason().is_none() && current::now() >= *deadline;
            if let Some(deadline) = deadline.filter(has_expired) {
                return Self {
                    node: Node::new(Some(&expired_scope(context.identity().0, deadline))),
                    _alarm: None,
                };
            }
            let node = Node::new(context.scope());
            Self { _alarm: deadline.and_then(|deadline| cancel_at(&node, deadline)), node }
        })
    }
}

/// One scope for all of a caller's waits under a `timeout` that has expired, so that a loop of them can be noticed.
#[cold]
fn expired_scope(caller: TaskId, deadline: Moment) -> Arc<Node> {
    thread_local!(static LATEST: Cell<Option<(TaskId, Moment, Arc<Node>)>> = const { Cell::new(None) });
    let latest = LATEST.try_with(Cell::take).ok().flatten().filter(|it| (it.0, it.1) == (caller, deadline));
    let node = latest.map_or_else(|| Node::new(None), |(.., node)| node);
    node.cancel(Reason::Deadline);
    let _ = LATEST.try_with(|latest| latest.set(Some((caller, deadline, node.clone()))));
    node
}
