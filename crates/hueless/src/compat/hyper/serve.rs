//! The server's settings, its accept loop and its shutdown.

use std::future::{pending, poll_fn};
use std::net::SocketAddr;
use std::panic::Location;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;
use std::{fmt, io};

use hyper::Response;
use hyper::body::{Body, Incoming};
use rustix::io::Errno;
use tower_service::Service;

use super::connection::{Server, converse};
use super::gauge::Gauge;
use super::route::Labeller;
use super::socket::Socket;
use super::tasks::Tasks;
use super::{BoxError, Request};
use crate::cancel::{Cancelled, Node, Reason};
use crate::net::{TcpListener, TcpStream};
use crate::park::Op;
use crate::report::{Site, WaitKind};
use crate::time::{sleep, timeout};

type BoxFuture<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// Serves HTTP/1 and HTTP/2 without TLS. Each request is handled by a clone of `service`.
///
/// The service may call sync code that waits. That holds up its own request only. A failed connection,
/// a panic in the service and a lack of descriptors all leave the server running.
#[track_caller]
pub fn serve<S: Clone + Send + 'static>(listener: TcpListener, service: S) -> Serve<S> {
    serve_with(listener, move |_, _| service.clone())
}

/// As [`serve`], with a service made for each connection from its stream and its peer's address.
#[track_caller]
pub fn serve_with<S>(
    listener: TcpListener,
    make_service: impl FnMut(&TcpStream, SocketAddr) -> S + Send + 'static,
) -> Serve<S> {
    Serve {
        listener,
        make_service: Box::new(make_service),
        site: Location::caller(),
        header_timeout: Some(Duration::from_secs(30)),
        max_connections: usize::MAX,
        labeller: None,
        signal: Box::pin(pending()),
        shutdown_timeout: Duration::from_secs(30),
    }
}

/// A server that has yet to start. It runs under `.await` or `.wait()`.
///
/// The result is `Ok` after a graceful shutdown. It is an error if that takes too long, if the listener
/// breaks, or on a cancel. Then, and when the server is dropped, requests in progress are aborted.
#[must_use = "a server does nothing until `.await` or `.wait()`"]
pub struct Serve<S> {
    listener: TcpListener,
    make_service: MakeService<S>,
    site: Site,
    header_timeout: Option<Duration>,
    max_connections: usize,
    labeller: Option<Labeller>,
    signal: BoxFuture<()>,
    shutdown_timeout: Duration,
}

type MakeService<S> = Box<dyn FnMut(&TcpStream, SocketAddr) -> S + Send>;

impl<S> Serve<S> {
    /// How long a connection may take to send the head of its first or next request. The default is 30 s.
    ///
    /// An HTTP/2 connection that has had requests is asked to close after one to two such periods with
    /// none, and is dropped after a further period in which nothing could be sent.
    ///
    /// # Panics
    /// If `limit` is zero.
    #[track_caller]
    pub fn header_timeout(mut self, limit: impl Into<Option<Duration>>) -> Self {
        /// hyper adds the limit to an `Instant`, which could overflow.
        const CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
        self.header_timeout = limit.into().map(|limit| limit.min(CENTURY));
        assert!(
            self.header_timeout != Some(Duration::ZERO),
            "a header timeout cannot be zero; `None` is no limit"
        );
        self
    }

    /// The most connections open at once, upgraded ones among them. Others wait in the system's backlog.
    ///
    /// By default only the process's limit on descriptors applies.
    ///
    /// # Panics
    /// If `limit` is zero.
    #[track_caller]
    pub fn max_connections(mut self, limit: usize) -> Self {
        assert!(limit > 0, "a server's limit on connections must be more than zero");
        self.max_connections = limit;
        self
    }

    /// Chooses the [label](crate::TaskBuilder::label) under which a request is handled.
    ///
    /// The default is a guess at its route, such as `GET /users/*/avatar`: the method and the path, with
    /// `*` for each segment that is not a short word or a version.
    pub fn label(
        mut self,
        labeller: impl Fn(&hyper::Request<Incoming>) -> Option<Arc<str>> + Send + Sync + 'static,
    ) -> Self {
        self.labeller = Some(Arc::new(labeller));
        self
    }

    /// When `signal` ends, closes the listener and the idle connections, and lets requests finish.
    ///
    /// An upgraded connection belongs to whoever took it, and is neither closed nor waited for.
    pub fn with_graceful_shutdown(mut self, signal: impl IntoFuture<IntoFuture: Send + 'static>) -> Self {
        let signal = signal.into_future();
        self.signal = Box::pin(async move { drop(signal.await) });
        self
    }

    /// How long a graceful shutdown may take before it fails with `TimedOut`. The default is 30 s.
    pub fn shutdown_timeout(mut self, limit: Duration) -> Self {
        self.shutdown_timeout = limit;
        self
    }
}

impl<S, B> IntoFuture for Serve<S>
where
    S: Service<Request, Response = Response<B>, Error: Into<BoxError>, Future: Send> + Clone + Send + 'static,
    B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
{
    type Output = io::Result<()>;
    type IntoFuture = BoxFuture<io::Result<()>>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { listener, mut make_service, header_timeout, labeller, signal, .. } = self;
        let tasks = Tasks::new(self.site);
        let server = Arc::new(Server { tasks, draining: Node::new(None), header_timeout, labeller });
        let running = Running(server.clone());
        let sockets = Gauge::new(self.max_connections);
        let accepting = async move {
            loop {
                let (stream, peer) = accept(&listener, &sockets).await?;
                // It fails only if the peer has gone, which hyper will find out.
                let _ = stream.set_nodelay(true);
                let service = make_service(&stream, peer);
                server.tasks.spawn(converse(server.clone(), Socket::new(stream, sockets.count()), service));
            }
        };
        Box::pin(async move {
            until(signal, accepting).await?;
            running.drain(self.shutdown_timeout).await
        })
    }
}

async fn until(mut signal: BoxFuture<()>, work: impl Future<Output = io::Result<()>>) -> io::Result<()> {
    let mut work = pin!(work);
    poll_fn(|cx| match signal.as_mut().poll(cx) {
        Poll::Ready(()) => Poll::Ready(Ok(())),
        Poll::Pending => work.as_mut().poll(cx),
    })
    .await
}

/// Waits for room and then for a connection. Fails only on a cancel or if the listener is broken.
async fn accept(listener: &TcpListener, sockets: &Gauge) -> io::Result<(TcpStream, SocketAddr)> {
    /// Keeps an error that persists from using a core.
    const PAUSE: Duration = Duration::from_millis(1);

    let mut op = Op::new();
    poll_fn(|cx| op.poll(cx, WaitKind::Semaphore, 0, |cx| sockets.poll_below_mark(cx.waker()))).await?;
    loop {
        let error = match listener.accept().await {
            Ok(accepted) => return Ok(accepted),
            Err(error) => error,
        };
        let is_broken =
            matches!(Errno::from_io_error(&error), Some(Errno::BADF | Errno::INVAL | Errno::NOTSOCK));
        if is_broken || Cancelled::from_io(&error).is_some() {
            return Err(error);
        }
        sleep(PAUSE).await?;
    }
}

/// Stops the server's tasks when it is dropped.
struct Running(Arc<Server>);

impl Running {
    async fn drain(self, limit: Duration) -> io::Result<()> {
        self.0.draining.cancel(Reason::Requested);
        let mut op = Op::new();
        let ended =
            poll_fn(|cx| op.poll(cx, WaitKind::Group, 0, |cx| self.0.tasks.poll_all_ended(cx.waker())));
        let too_slow = |_| io::Error::new(io::ErrorKind::TimedOut, "requests outlasted the shutdown timeout");
        Ok(timeout(limit, ended).await.map_err(too_slow)??)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.tasks.stop();
    }
}

impl<S> fmt::Debug for Serve<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Serve")
            .field("listener", &self.listener)
            .field("header_timeout", &self.header_timeout)
            .field("max_connections", &self.max_connections)
            .field("shutdown_timeout", &self.shutdown_timeout)
            .finish_non_exhaustive()
    }
}
