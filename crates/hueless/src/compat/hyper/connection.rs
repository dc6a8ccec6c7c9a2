//! One connection, from its first byte to its close. None of the service's code runs in its task.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use hyper::Response;
use hyper::body::Body;
use hyper::service::service_fn;
use hyper_util::server::conn::auto;
use tower_service::Service;

use super::gauge::Counted;
use super::handler::{Handlers, MOST_HANDLERS};
use super::linger::linger;
use super::route::Guesser;
use super::server::Server;
use super::socket::{SharedSocket, Verdict};
use super::transport::{Duplex, Transport};
use super::{BoxError, BoxFuture, Request};
use crate::driver::Moment;
use crate::park;
use crate::time::Countdown;

pub(super) async fn converse<S, B>(
    server: Arc<Server>,
    stream: impl Duplex,
    counted: Counted,
    service: BoxFuture<Option<S>>,
) where
    S: Service<Request, Response = Response<B>, Error: Into<BoxError>, Future: Send> + Clone + Send + 'static,
    B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
{
    // A task's waker does not change.
    let _subscription = server.subscribe(poll_fn(|cx| Poll::Ready(cx.waker().clone())).await);
    let (accepted_at, counted) = (park::now(), Arc::new(counted));
    // Boxed, so that the task does not keep room for a handshake.
    let Some((transport, service)) = Box::pin(open(&server, stream, service, accepted_at)).await else {
        return;
    };
    let socket = SharedSocket::new(transport, counted.clone(), accepted_at);
    let verdict = speak_http(Handlers::new(server.clone(), counted), &socket, service).await;
    let Some(socket) = socket.into_inner() else { return };
    if verdict == Verdict::Close || (verdict == Verdict::GoOn && socket.is_shut_down) {
        linger(socket, &server).await;
    }
}

/// Does what comes before the first request, within the header timeout.
async fn open<S>(
    server: &Server,
    stream: impl Duplex,
    service: BoxFuture<Option<S>>,
    accepted_at: Moment,
) -> Option<(Transport, S)> {
    let mut opening = pin!(async {
        #[cfg(feature = "rustls")]
        if let Some(acceptor) = &server.settings.tls {
            return Some((Transport::tls(acceptor.accept(stream).await.ok()?), service.await?));
        }
        Some((Transport::plain(stream), service.await?))
    });
    let mut alarm = Alarm::default();
    poll_fn(|cx| {
        let polled = opening.as_mut().poll(cx);
        while polled.is_pending() {
            let deadline = accepted_at + server.timeouts().header;
            if server.is_draining() || park::now() >= deadline {
                return Poll::Ready(None);
            }
            ready!(alarm.poll(cx, deadline));
        }
        polled
    })
    .await
}

/// Gives `GoOn` if hyper has ended by itself. An error of hyper's is the peer's or the service's, and ends only this
/// connection.
async fn speak_http<S, B>(handlers: Arc<Handlers>, socket: &SharedSocket, service: S) -> Verdict
where
    S: Service<Request, Response = Response<B>, Error: Into<BoxError>, Future: Send> + Clone + Send + 'static,
    B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
{
    let mut builder = auto::Builder::new(Streams(handlers.server.clone()));
    builder.http1().half_close(true).timer(socket.clone()).header_read_timeout(Duration::ZERO);
    builder.http2().max_concurrent_streams(MOST_HANDLERS as u32).enable_connect_protocol();
    let respond = service_fn({
        let (handlers, socket, guesser) = (handlers.clone(), socket.clone(), RefCell::<Guesser>::default());
        move |request: Request| {
            socket.lock().begin_request(&request);
            let label =
                handlers.server.settings.labeller.is_none().then(|| guesser.borrow_mut().label(&request));
            handlers.respond(service.clone(), request, label)
        }
    });
    let mut http = pin!(builder.serve_connection_with_upgrades(socket.clone(), respond));

    let (mut alarm, mut is_closing) = (Alarm::default(), false);
    poll_fn(|cx| {
        while http.as_mut().poll(cx).is_pending() {
            let must_close = !is_closing && handlers.server.is_draining();
            match if must_close {
                Verdict::AskToClose
            } else {
                ready!(poll_peer(cx, &handlers, socket, &mut alarm))
            } {
                Verdict::GoOn => {}
                Verdict::AskToClose => {
                    is_closing = true;
                    socket.lock().http2.iter_mut().for_each(|http2| http2.note_closing(park::now()));
                    Pin::as_mut(&mut http).graceful_shutdown();
                }
                end => return Poll::Ready(end),
            }
        }
        Poll::Ready(Verdict::GoOn)
    })
    .await
}

/// Ready when the peer has left, or may have kept us waiting for too long.
fn poll_peer(
    cx: &mut Context<'_>,
    handlers: &Handlers,
    socket: &SharedSocket,
    alarm: &mut Alarm,
) -> Poll<Verdict> {
    let (socket, timeouts) = (&mut *socket.lock(), handlers.server.timeouts());
    let is_responding = handlers.responses.load(Relaxed) > 0;
    if socket.http2.is_none() && socket.http1.poll_peer(cx, &mut socket.transport, is_responding).is_err() {
        return Poll::Ready(Verdict::Drop);
    }
    alarm.poll(cx, socket.deadline(timeouts)).map(|()| socket.judge(timeouts, park::now()))
}

/// A timer that is moved only to an earlier time. Each request puts the deadline off, and that then costs nothing.
#[derive(Default)]
struct Alarm(Option<Countdown>);

impl Alarm {
    /// Ready at `deadline`, or at an earlier one that it was given.
    fn poll(&mut self, cx: &mut Context<'_>, deadline: Moment) -> Poll<()> {
        if deadline < self.0.as_ref().map_or(Moment::NEVER, |countdown| countdown.deadline) {
            self.0 = Some(Countdown::new(deadline));
        }
        let Some(countdown) = &mut self.0 else { return Poll::Pending };
        countdown.poll(cx.waker()).map(|()| self.0 = None)
    }
}

/// Runs hyper's part of each HTTP/2 stream.
#[derive(Clone)]
struct Streams(Arc<Server>);

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Streams {
    fn execute(&self, stream: F) {
        self.0.tasks.spawn(stream);
    }
}
