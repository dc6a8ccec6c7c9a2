//! One connection, from its first byte to its close.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::task::{Poll, Waker};
use std::time::Duration;

use hyper::body::Body;
use hyper::service::service_fn;
use hyper::{Response, Version};
use hyper_util::server::conn::auto;
use tower_service::Service;

use super::route::{self, Labeller};
use super::socket::{Socket, Traffic};
use super::tasks::Tasks;
use super::{BoxError, Request, Timer};
use crate::cancel::{Member, Node};
use crate::park;
use crate::time::Countdown;

/// What a server's connections share.
pub(super) struct Server {
    pub(super) tasks: Tasks,
    /// Cancelled when connections should finish their requests and close.
    pub(super) draining: Arc<Node>,
    pub(super) header_timeout: Option<Duration>,
    pub(super) labeller: Option<Labeller>,
}

struct Connection {
    server: Arc<Server>,
    traffic: Arc<Traffic>,
    is_http1: AtomicBool,
    streams_ended: AtomicU64,
}

pub(super) async fn converse<S, B>(server: Arc<Server>, socket: Socket, service: S)
where
    S: Service<Request, Response = Response<B>, Error: Into<BoxError>, Future: Send> + Clone + Send + 'static,
    B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
{
    let (is_http1, streams_ended) = Default::default();
    let connection =
        Arc::new(Connection { server, traffic: socket.traffic.clone(), is_http1, streams_ended });
    let server = &connection.server;

    let mut builder = auto::Builder::new(Streams(connection.clone()));
    builder.http1().timer(Timer).header_read_timeout(server.header_timeout);
    let handler = service_fn({
        let connection = connection.clone();
        move |request: Request| {
            connection.is_http1.store(request.version() != Version::HTTP_2, Relaxed);
            respond(service.clone(), request, connection.server.labeller.clone())
        }
    });
    let mut idle_timeout = server.header_timeout.map(IdleTimeout::new);
    let mut http = pin!(builder.serve_connection_with_upgrades(socket, handler));

    let (mut drain_watch, mut closing) = (None, false);
    poll_fn(|cx| {
        // A task's waker does not change.
        drain_watch.get_or_insert_with(|| server.draining.admit(Member::Waker(cx.waker().clone())));
        // An error is the peer's or the service's, and ends only this connection.
        while http.as_mut().poll(cx).is_pending() {
            idle_timeout.take_if(|_| connection.is_http1.load(Relaxed));
            let is_idle = idle_timeout
                .as_mut()
                .is_some_and(|idle_timeout| idle_timeout.poll(&connection, closing, cx.waker()));
            if is_idle && (closing || connection.traffic.streams_begun.load(Relaxed) == 0) {
                break;
            }
            if closing || !(is_idle || server.draining.reason().is_some()) {
                return Poll::Pending;
            }
            closing = true;
            http.as_mut().graceful_shutdown();
        }
        Poll::Ready(())
    })
    .await;
}

/// All of the service's code runs in here, so on HTTP/2 a wait in it holds up only its own stream.
async fn respond<S>(
    mut service: S,
    request: Request,
    labeller: Option<Labeller>,
) -> Result<S::Response, BoxError>
where
    S: Service<Request, Error: Into<BoxError>>,
{
    route::label_task(&request, labeller.as_ref());
    poll_fn(|cx| service.poll_ready(cx).map_err(Into::into)).await?;
    service.call(request).await.map_err(Into::into)
}

/// The header timeout where hyper has none: before the protocol is known, and on HTTP/2.
struct IdleTimeout {
    period: Duration,
    next_look: Countdown,
    /// As of the last check.
    streams_ended: u64,
}

impl IdleTimeout {
    fn new(period: Duration) -> Self {
        Self { period, next_look: Countdown::new(park::now() + period), streams_ended: 0 }
    }

    /// Whether a period has just ended in which there was no stream. If not, `waker` is woken after the next.
    fn poll(&mut self, connection: &Connection, closing: bool, waker: &Waker) -> bool {
        while self.next_look.poll(waker).is_ready() {
            self.next_look = Countdown::new(park::now() + self.period);
            let ended_before =
                std::mem::replace(&mut self.streams_ended, connection.streams_ended.load(Relaxed));
            // A stream's task ends once its last frame is buffered, which a slow peer may go on reading for long.
            let is_sending = connection.traffic.has_sent.swap(false, Relaxed) && closing;
            if connection.traffic.streams_begun.load(Relaxed) == ended_before && !is_sending {
                return true;
            }
        }
        false
    }
}

/// Runs a connection's HTTP/2 streams.
#[derive(Clone)]
struct Streams(Arc<Connection>);

/// Counts a stream's end, however that comes.
struct Open(Arc<Connection>);

impl Drop for Open {
    fn drop(&mut self) {
        self.0.streams_ended.fetch_add(1, Relaxed);
    }
}

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Streams {
    fn execute(&self, stream: F) {
        self.0.traffic.streams_begun.fetch_add(1, Relaxed);
        let open = Open(self.0.clone());
        self.0.server.tasks.spawn(async move {
            let _open = open;
            stream.await;
        });
    }
}
