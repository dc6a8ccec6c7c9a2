//! A system call that blocks, made on the blocking pool, that can be called off until it begins.

use std::future::poll_fn;
use std::io;
use std::panic::{Location, resume_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use crate::cancel::{Cancelled, Reason};
use crate::park::Op;
use crate::report::{Site, WaitKind};
use crate::runtime::current;
use crate::scheduler::{Start, on_blocking_thread};
use crate::task::{JoinError, JoinHandle};

/// Dropping it calls it off, if it has not begun.
enum Job<T> {
    Sent {
        task: JoinHandle<Option<T>>,
        /// Set by whichever comes first: the thread that makes the call, or the owner that calls it off.
        decided: Arc<AtomicBool>,
    },
    Made(Option<T>),
}

impl<T: Send + 'static> Job<T> {
    fn start(site: Site, call: impl FnOnce() -> T + Send + 'static) -> Self {
        // A full pool whose threads all waited for the pool would never move again.
        if on_blocking_thread() {
            return Self::Made(Some(call()));
        }
        let decided = Arc::new(AtomicBool::new(false));
        let decided_there = decided.clone();
        let call = move || (!decided_there.swap(true, Relaxed)).then(call);
        Self::Sent { task: current::with(|runtime| runtime.closure(call, site).start(Start::Pool)), decided }
    }
}

impl<T> Job<T> {
    /// Returns true if the call will never be made, and the job must then be dropped.
    fn call_off(&self) -> bool {
        matches!(self, Self::Sent { decided, .. } if !decided.swap(true, Relaxed))
    }

    /// Fails if the runtime shut down before the call began.
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<T, Cancelled>> {
        let joined = match self {
            Self::Sent { task, .. } => ready!(Pin::new(task).poll(cx)),
            Self::Made(output) => Ok(output.take()),
        };
        Poll::Ready(match joined.map_err(JoinError::try_into_panic) {
            Ok(Some(output)) => Ok(output),
            Err(Ok(panic)) => resume_unwind(panic),
            Ok(None) | Err(Err(_)) => Err(Cancelled(Reason::Shutdown)),
        })
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.call_off();
    }
}

/// What a cancel does to a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnCancel {
    /// The call changes nothing, so nobody need wait for it.
    Abandon,
    /// The caller must learn what the call did.
    FinishIfBegun,
    /// It is a write, which no cancel refuses.
    Finish,
}

/// Makes `call` on the pool, as one cancellable operation.
#[track_caller]
pub(crate) fn offload<T, F>(
    kind: WaitKind,
    on_cancel: OnCancel,
    call: F,
) -> impl Future<Output = io::Result<T>> + Send
where
    T: Send + 'static,
    F: FnOnce() -> io::Result<T> + Send + 'static,
{
    let (mut op, site) = (Op::new(), Location::caller());
    async move {
        if on_cancel == OnCancel::Finish {
            op.note_write();
            let mut job = Job::start(site, call);
            return poll_fn(|cx| job.poll(cx)).await?;
        }
        let (mut call, mut job) = (Some(call), None);
        let outcome = poll_fn(|cx| {
            op.poll(cx, kind, 0, |cx| {
                job.get_or_insert_with(|| Job::start(site, call.take().expect("it starts once"))).poll(cx)
            })
        });
        match (outcome.await, job) {
            (Err(_), Some(mut job)) if on_cancel == OnCancel::FinishIfBegun && !job.call_off() => {
                poll_fn(|cx| job.poll(cx)).await?
            }
            (outcome, _) => outcome??,
        }
    }
}
