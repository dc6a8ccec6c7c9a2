//! A server's settings.

use std::future::{pending, ready};
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use hyper::Response;
use hyper::body::{Body, Incoming};
use tower_service::Service;

use super::accept::{Acceptor, NewService};
use super::server::{Server, Settings, Timeouts};
use super::{BoxError, BoxFuture, Listener, MakeService, Request};
use crate::net::TcpListener;

/// Serves HTTP/1 and HTTP/2. Each request is handled by a clone of `service`, in a task of its own.
///
/// The service and its response's body may call sync code that waits. That holds up nothing else, and is cancelled
/// if the client leaves. A failed connection, a panic in the service and a lack of descriptors all leave the server
/// running.
#[track_caller]
pub fn serve<L: Listener, M, Kind>(listener: L, service: M) -> Serve<M::Service, L>
where
    M: MakeService<L::Address, Kind>,
{
    Serve::new(listener, Box::new(move |_, peer| service.clone().make(peer)))
}

/// As [`serve`], with a service made for each connection from its stream and its peer's address.
#[track_caller]
pub fn serve_with<L: Listener, S: Send + 'static>(
    listener: L,
    mut make_service: impl FnMut(&L::Stream, L::Address) -> S + Send + 'static,
) -> Serve<S, L> {
    Serve::new(listener, Box::new(move |stream, peer| Box::pin(ready(Some(make_service(stream, peer))))))
}

/// A server that has yet to start. It runs under `.await` or `.wait()`.
///
/// The result is `Ok` after a graceful shutdown. It is an error if that takes too long, if the listener
/// breaks, or on a cancel. Then, and when the server is dropped, requests in progress are aborted.
#[must_use = "a server does nothing until `.await` or `.wait()`"]
pub struct Serve<S, L: Listener = TcpListener> {
    acceptor: Acceptor<S, L>,
    settings: Settings,
    signal: BoxFuture<()>,
    shutdown_timeout: Duration,
}

impl<S, L: Listener> Serve<S, L> {
    #[track_caller]
    fn new(listener: L, new_service: NewService<S, L>) -> Self {
        let settings = Settings {
            site: Location::caller(),
            // A stalled response is noticed up to an eighth late, which makes it less than a minute.
            timeouts: Timeouts { header: Duration::from_secs(30), progress: Duration::from_secs(50) },
            request_timeout: None,
            labeller: None,
            #[cfg(feature = "rustls")]
            tls: None,
        };
        let acceptor = Acceptor { listener, new_service, max_connections: None };
        Self { acceptor, settings, signal: Box::pin(pending()), shutdown_timeout: Duration::from_secs(30) }
    }

    /// Serves HTTPS. If `config` names no protocols for ALPN, HTTP/2 and HTTP/1.1 are offered.
    #[cfg(feature = "rustls")]
    pub fn tls(mut self, config: impl Into<Arc<futures_rustls::rustls::ServerConfig>>) -> Self {
        let mut config = config.into();
        if config.alpn_protocols.is_empty() {
            Arc::make_mut(&mut config).alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        }
        self.settings.tls = Some(config.into());
        self
    }

    /// How long a connection may take to send the head of its first or next request, with any TLS handshake.
    /// The default is 30 s.
    ///
    /// # Panics
    /// If `limit` is zero.
    #[track_caller]
    pub fn header_timeout(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.settings.timeouts.header = checked(limit.into()).unwrap_or(Duration::MAX);
        self
    }

    /// How long a client may send none of a request's body, or take none of a response. The default is 50 s.
    ///
    /// Its HTTP/1 connection or HTTP/2 stream is then dropped. Time that the handler takes does not count, nor does
    /// the silence of a WebSocket, or of a gRPC call whose response has begun.
    ///
    /// # Panics
    /// If `limit` is zero.
    #[track_caller]
    pub fn progress_timeout(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.settings.timeouts.progress = checked(limit.into()).unwrap_or(Duration::MAX);
        self
    }

    /// How long a handler may take to begin its response. By default there is no limit.
    ///
    /// It is the handler's [deadline](crate::cancel::deadline), so its waits fail then. The client gets status 503 on
    /// time, whatever the handler is doing.
    ///
    /// # Panics
    /// If `limit` is zero.
    #[track_caller]
    pub fn request_timeout(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.settings.request_timeout = checked(limit.into());
        self
    }

    /// The most connections at once, with those that are upgraded or whose handlers still run. Others wait, and
    /// meanwhile the header and progress timeouts are a tenth as long.
    ///
    /// The default is seven eighths of the process's limit on descriptors, which leaves some for handlers.
    ///
    /// # Panics
    /// If `limit` is zero.
    #[track_caller]
    pub fn max_connections(mut self, limit: usize) -> Self {
        assert!(limit > 0, "a server's limit on connections must be more than zero");
        self.acceptor.max_connections = Some(limit);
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
        self.settings.labeller = Some(Box::new(labeller));
        self
    }

    /// When `signal` ends, closes the listener and the idle connections, and lets requests finish.
    ///
    /// An upgraded HTTP/1 connection belongs to whoever took it, and is neither closed nor waited for.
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

#[track_caller]
fn checked(limit: Option<Duration>) -> Option<Duration> {
    assert!(limit != Some(Duration::ZERO), "a server's timeout cannot be zero; `None` is no limit");
    limit
}

impl<S, B, L: Listener> IntoFuture for Serve<S, L>
where
    S: Service<Request, Response = Response<B>, Error: Into<BoxError>, Future: Send> + Clone + Send + 'static,
    B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
{
    type Output = io::Result<()>;
    type IntoFuture = BoxFuture<io::Result<()>>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { acceptor, settings, signal, shutdown_timeout } = self;
        let running = Server::start(settings);
        Box::pin(async move {
            acceptor.run_until(signal, running.server()).await?;
            running.drain(shutdown_timeout).await
        })
    }
}

impl<S, L: Listener> fmt::Debug for Serve<S, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Serve")
            .field("timeouts", &self.settings.timeouts)
            .field("request_timeout", &self.settings.request_timeout)
            .field("max_connections", &self.acceptor.max_connections)
            .field("shutdown_timeout", &self.shutdown_timeout)
            .finish_non_exhaustive()
    }
}
