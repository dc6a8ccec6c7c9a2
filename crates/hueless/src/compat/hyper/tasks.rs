//! The tasks in which hyper runs: one for each connection, and one for each HTTP/2 stream.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use pin_project_lite::pin_project;

use super::gauge::{Counted, Gauge};
use crate::cancel::{Link, Node, Reason};
use crate::report::Site;
use crate::runtime::current;
use crate::scheduler::Start;
use crate::task::context;

pub(super) struct Tasks {
    site: Site,
    members: Arc<Node>,
    alive: Arc<Gauge>,
}

impl Tasks {
    pub(super) fn new(site: Site) -> Self {
        Self { site, members: Node::new(None), alive: Gauge::new(1) }
    }

    pub(super) fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let membership = Membership::Due(self.members.clone());
        let task = Task { work, membership, _counted: self.alive.count() };
        current::with(|runtime| runtime.future(task, self.site).start(Start::Queued));
    }

    /// Has a shutdown wait for other work too.
    pub(super) fn count(&self) -> Counted {
        self.alive.count()
    }

    pub(super) fn poll_all_ended(&self, waker: &Waker) -> Poll<()> {
        self.alive.poll_below_mark(waker)
    }

    /// Drops their work, which aborts the handlers.
    pub(super) fn stop(&self) {
        self.members.cancel(Reason::Requested);
    }
}

pin_project! {
    /// hyper ignores a cancel, whether ours or the runtime's at shutdown. This ends its work on one.
    struct Task<F> {
        #[pin]
        work: F,
        membership: Membership,
        // Last, so that it counts until the work has been dropped.
        _counted: Counted,
    }
}

enum Membership {
    Due(Arc<Node>),
    Done { _membership: Option<Link> },
}

impl<F: Future<Output = ()>> Future for Task<F> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let this = self.project();
        if let Membership::Due(members) = this.membership {
            let _membership = context::with(|context| members.adopt(&context.task()?.to_ref()));
            *this.membership = Membership::Done { _membership };
        }
        let is_over =
            this.work.poll(cx).is_ready() || context::with(context::Context::cancel_reason).is_some();
        if is_over { Poll::Ready(()) } else { Poll::Pending }
    }
}
