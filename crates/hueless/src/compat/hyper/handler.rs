//! Runs the service for one request, and then its response's body, in a task of its own.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::task::{Poll, ready};

use hyper::body::Body;
use hyper::{Response, StatusCode};
use tower_service::Service;

use super::gauge::Counted;
use super::relay::{self, RelayedBody, Sender};
use super::server::Server;
use super::{BoxError, Request, route};
use crate::cancel::{Reason, with_deadline_async};
use crate::driver::Moment;
use crate::park;
use crate::runtime::current;
use crate::scheduler::Start;
use crate::scope::subtask::Keeping;
use crate::sync::Semaphore;
use crate::task::JoinHandle;
use crate::time::Countdown;

/// For one connection. It is also the limit on HTTP/2 streams, which alone would not count a handler that has been
/// cancelled and has yet to end.
pub(super) const MOST_HANDLERS: usize = 200;

/// A connection's handlers. The connection counts for the limit and for a shutdown until all have ended.
pub(super) struct Handlers {
    pub(super) server: Arc<Server>,
    permits: Semaphore,
    /// How many responses hyper is waiting for or sending.
    pub(super) responses: AtomicUsize,
    _counted: (Arc<Counted>, Counted),
}

/// One handler's place within the limit.
pub(super) struct Permit(Arc<Handlers>);

impl Permit {
    pub(super) fn handlers(&self) -> &Handlers {
        &self.0
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.permits.add_permits(1);
    }
}

impl Handlers {
    pub(super) fn new(server: Arc<Server>, counted: Arc<Counted>) -> Arc<Self> {
        let _counted = (counted, server.tasks.count());
        Arc::new(Self { server, permits: Semaphore::new(MOST_HANDLERS), responses: 0.into(), _counted })
    }

    /// hyper polls this. Dropping it, or the body that it gives, aborts the handler.
    pub(super) async fn respond<S, B>(
        self: Arc<Self>,
        service: S,
        request: Request,
    ) -> Result<Response<RelayedBody<B::Data>>, BoxError>
    where
        S: Service<Request, Response = Response<B>, Error: Into<BoxError>, Future: Send> + Send + 'static,
        B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    {
        let (site, limit) = (self.server.settings.site, self.server.settings.request_timeout);
        let deadline = limit.map(|limit| park::now() + limit);
        if self.permits.try_acquire().map(|permit| permit.forget()).is_err() {
            let Ok(acquired) = Box::pin(self.wait_for_permit(deadline)).await else { return Ok(too_late()) };
            acquired?;
        }
        let (sender, mut receiver) = relay::channel(Permit(self));
        let kept = Some(sender.keep());
        let handler = Keeping::new(handle(service, request, deadline, sender), kept);
        let task: JoinHandle<()> = current::with(|runtime| runtime.future(handler, site).start(Start::Next));
        receiver.attach(task);

        let mut countdown = deadline.map(Countdown::new);
        let head = poll_fn(|cx| {
            if countdown
                .as_mut()
                .is_some_and(|it| park::now() >= it.deadline || it.poll(cx.waker()).is_ready())
            {
                return Poll::Ready(None);
            }
            Poll::Ready(Some(ready!(receiver.poll_head(cx))))
        });
        match head.await {
            Some(head) => Ok(receiver.into_response(head?)),
            None => {
                receiver.abort(Reason::Deadline);
                Ok(too_late())
            }
        }
    }

    async fn wait_for_permit(
        &self,
        deadline: Option<Moment>,
    ) -> Result<Result<(), BoxError>, crate::time::TimedOut> {
        let acquire = async { Ok(self.permits.acquire().await?.forget()) };
        crate::time::timeout_at(deadline.unwrap_or(Moment::NEVER).into(), acquire).await
    }
}

fn too_late<D>() -> Response<RelayedBody<D>> {
    let mut response = Response::new(RelayedBody::empty());
    *response.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
    response
}

async fn handle<S, B>(mut service: S, request: Request, deadline: Option<Moment>, mut sender: Sender<B::Data>)
where
    S: Service<Request, Response = Response<B>, Error: Into<BoxError>>,
    B: Body<Error: Into<BoxError>>,
{
    route::label_task(&request, sender.handlers().server.settings.labeller.as_ref());
    let call = async move {
        poll_fn(|cx| service.poll_ready(cx).map_err(Into::into)).await?;
        service.call(request).await.map_err(Into::into)
    };
    let outcome = match deadline {
        Some(deadline) => Box::pin(with_deadline_async(deadline.into(), call)).await,
        None => call.await,
    };
    let (head, body) = match outcome {
        Ok(response) => response.into_parts(),
        Err(error) => return sender.end(Err(error)),
    };
    let mut body = pin!(body);
    // Each part is passed on before the next is asked for, which may wait.
    let mut is_last = body.is_end_stream();
    sender.send_head(head, body.size_hint(), is_last);
    while !is_last {
        let frame = match poll_fn(|cx| body.as_mut().poll_frame(cx).map_err(Into::into)).await {
            Some(Ok(frame)) => frame,
            Some(Err(error)) => return sender.end(Err(error)),
            None => return sender.end(Ok(())),
        };
        is_last = body.is_end_stream();
        if !sender.send_frame(frame, is_last) {
            poll_fn(|cx| sender.poll_room(cx)).await;
        }
    }
}
