//! Cancel scopes that end at a deadline.

use std::sync::Arc;
use std::task::Waker;

use super::current;
use crate::cancel::{Node, Reason};
use crate::driver::{Moment, Timer};
use crate::task::context::{self, NO_EXPIRY};

/// Has `node` cancelled at `deadline`, unless the timer is dropped first.
pub(crate) fn cancel_at(node: &Arc<Node>, deadline: Moment) -> Option<Timer> {
    let timer =
        (current::now() < deadline).then(|| current::arm(deadline, &Waker::from(node.clone()))).flatten();
    if timer.is_none() {
        node.cancel(Reason::Deadline);
    }
    timer
}

/// A child of the current scope, which also ends with any `timeout` that is being polled.
pub(crate) struct ChildScope {
    pub(crate) node: Arc<Node>,
    _timer: Option<Timer>,
}

impl ChildScope {
    pub(crate) fn new() -> Self {
        let (node, expiry) = context::with(|context| (Node::new(context.scope()), context.expiry.get()));
        let timer = (expiry != NO_EXPIRY).then(|| cancel_at(&node, Moment(expiry))).flatten();
        Self { node, _timer: timer }
    }
}
