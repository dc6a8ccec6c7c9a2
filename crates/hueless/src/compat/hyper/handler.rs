//! Runs the service for one request, and then its response's body, in a task of its own.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::task::{Context, Poll, ready};

use hyper::body::Body;
use hyper::{Response, StatusCode, Version};
use tower_service::Service;

use super::gauge::Counted;
use super::relay::{self, Receiver, RelayedBody, Sender};
use super::server::Server;
use super::{BoxError, BoxFuture, Request};
use crate::cancel::{Reason, with_deadline_async};
use crate::driver::Moment;
use crate::park;
use crate::report::Tags;
use crate::runtime::current;
use crate::scheduler::Start;
use crate::scope::subtask::Keeping;
use crate::sync::Semaphore;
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

    /// hyper polls the result. Dropping that, or the body that it gives, aborts the handler.
    ///
    /// A request is large, and is moved only into its task. So the usual case is not an `async fn`.
    pub(super) fn respond<S, B>(
        self: &Arc<Self>,
        service: S,
        request: Request,
        label: Option<Arc<str>>,
    ) -> Responding<B::Data>
    where
        S: Service<Request, Response = Response<B>, Error: Into<BoxError>, Future: Send> + Send + 'static,
        B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    {
        let deadline = self.server.settings.request_timeout.map(|limit| park::now() + limit);
        let handlers = self.clone();
        let stage = if self.permits.try_acquire().map(|permit| permit.forget()).is_ok() {
            Stage::Running(start(Permit(handlers), service, request, label, deadline))
        } else {
            Stage::Queued(Box::pin(async move {
                handlers.permits.acquire().await?.forget();
                Ok(start(Permit(handlers), service, request, label, deadline))
            }))
        };
        Responding { stage, countdown: deadline.map(Countdown::new) }
    }
}

/// Waits for the head of a response.
pub(super) struct Responding<D> {
    stage: Stage<D>,
    countdown: Option<Countdown>,
}

enum Stage<D> {
    /// The connection has its most handlers.
    Queued(BoxFuture<Result<Receiver<D>, BoxError>>),
    Running(Receiver<D>),
    Ended,
}

impl<D> Future for Responding<D> {
    type Output = Result<Response<RelayedBody<D>>, BoxError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { stage, countdown } = &mut *self;
        // The clock is read too, so that the error which a handler makes of its cancel never comes first.
        if countdown.as_mut().is_some_and(|it| park::now() >= it.deadline || it.poll(cx.waker()).is_ready()) {
            if let Stage::Running(receiver) = stage {
                receiver.abort(Reason::Deadline);
            }
            let mut response = Response::new(RelayedBody::empty());
            *response.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
            return Poll::Ready(Ok(response));
        }
        if let Stage::Queued(starting) = stage {
            *stage = Stage::Running(ready!(starting.as_mut().poll(cx))?);
        }
        let Stage::Running(receiver) = stage else { unreachable!("hyper polls no response after its end") };
        let head = ready!(receiver.poll_head(cx))?;
        let Stage::Running(receiver) = std::mem::replace(stage, Stage::Ended) else { unreachable!() };
        Poll::Ready(Ok(receiver.into_response(head)))
    }
}

#[inline]
fn start<S, B>(
    permit: Permit,
    mut service: S,
    request: Request,
    label: Option<Arc<str>>,
    deadline: Option<Moment>,
) -> Receiver<B::Data>
where
    S: Service<Request, Response = Response<B>, Error: Into<BoxError>, Future: Send> + Send + 'static,
    B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
{
    // An HTTP/1 connection has nothing to do meanwhile. The streams of an HTTP/2 one may run side by side.
    let start = if request.version() == Version::HTTP_2 { Start::Queued } else { Start::Next };
    let site = permit.handlers().server.settings.site;
    let (mut sender, mut receiver) = relay::channel(permit);
    let kept = Some(sender.keep());
    let handler = async move {
        if let Some(labeller) = &sender.handlers().server.settings.labeller {
            crate::set_label(labeller(&request));
        }
        let outcome = match deadline {
            Some(deadline) => Box::pin(with_deadline_async(deadline.into(), call(service, request))).await,
            None => match poll_fn(|cx| service.poll_ready(cx).map_err(Into::into)).await {
                Ok(()) => service.call(request).await.map_err(Into::into),
                Err(error) => Err(error),
            },
        };
        let body = match outcome {
            Ok(response) => send_head(response, &mut sender),
            Err(error) => return sender.end(Err(error)),
        };
        if let Some(body) = body {
            send_body(pin!(body), &mut sender).await;
        }
    };
    receiver.attach(current::with(|runtime| {
        let new = runtime.future(Keeping::new(handler, kept), site);
        if label.is_some() {
            new.task().set_tags(Tags { name: None, label });
        }
        new.start(start)
    }));
    receiver
}

async fn call<S: Service<Request, Error: Into<BoxError>>>(
    mut service: S,
    request: Request,
) -> Result<S::Response, BoxError> {
    poll_fn(|cx| service.poll_ready(cx).map_err(Into::into)).await?;
    service.call(request).await.map_err(Into::into)
}

/// Gives the body back, unless it is empty.
fn send_head<B: Body>(response: Response<B>, sender: &mut Sender<B::Data>) -> Option<B> {
    let (head, body) = response.into_parts();
    let is_empty = body.is_end_stream();
    sender.send_head(head, body.size_hint(), is_empty);
    (!is_empty).then_some(body)
}

/// Each frame is passed on before the next is asked for, which may wait.
async fn send_body<B: Body<Error: Into<BoxError>>>(mut body: Pin<&mut B>, sender: &mut Sender<B::Data>) {
    loop {
        let frame = match poll_fn(|cx| body.as_mut().poll_frame(cx).map_err(Into::into)).await {
            Some(Ok(frame)) => frame,
            Some(Err(error)) => return sender.end(Err(error)),
            None => return sender.end(Ok(())),
        };
        let is_last = body.is_end_stream();
        let has_room = sender.send_frame(frame, is_last);
        if is_last {
            return;
        } else if !has_room {
            poll_fn(|cx| sender.poll_room(cx)).await;
        }
    }
}
