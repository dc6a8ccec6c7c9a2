//! A server and clients for the tests, all on hueless.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use http_body_util::BodyExt;
use hueless::compat::hyper::{Executor, Io, Serve, serve};
use hueless::net::{TcpListener, TcpStream};
use hueless::time::ManualClock;
use hueless::{Builder, JoinHandle, Runtime, channel, prelude::*};
use hyper::body::Bytes;
use hyper::client::conn::{http1, http2};
use hyper::{Request, Response, Version, body::Incoming};

pub const VERSIONS: [Version; 2] = [Version::HTTP_11, Version::HTTP_2];

/// One worker, so that a request that kept it would show, and no tokio to fall back on.
pub fn runtime() -> Builder {
    Runtime::builder().workers(1).without_tokio()
}

pub fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

pub struct Server {
    pub address: SocketAddr,
    pub task: JoinHandle<io::Result<()>>,
    stop: channel::Sender<()>,
}

impl Server {
    pub fn start(app: Router) -> Self {
        Self::start_with(app, |server| server)
    }

    pub fn start_with(app: Router, configure: impl FnOnce(Serve<Router>) -> Serve<Router>) -> Self {
        let ((listener, address), (stop, stopped)) = (listen(), channel::bounded(1));
        let server = serve(listener, app).with_graceful_shutdown(async move { stopped.recv().await });
        Self { address, task: hueless::spawn(configure(server)), stop }
    }

    pub fn ask_to_stop(&self) {
        self.stop.try_send(()).unwrap();
    }

    pub fn connect(&self) -> TcpStream {
        TcpStream::connect(self.address).wait().unwrap()
    }

    pub fn client(&self, version: Version) -> Client {
        Client::over(self.connect(), version)
    }
}

/// A client that shows HTTP/2's streams and windows.
pub fn http2_client(stream: TcpStream) -> h2::client::SendRequest<Bytes> {
    let (sender, connection) =
        h2::client::Builder::new().initial_connection_window_size(1 << 20).handshake(stream).wait().unwrap();
    hueless::spawn(hueless::cancel::cancellable(connection));
    sender
}

pub fn request(method: &str, path: &str) -> Request<()> {
    Request::builder().method(method).uri(format!("http://127.0.0.1{path}")).body(()).unwrap()
}

/// Moves time on until `has_ended`, and returns by how much.
pub fn advance_until(clock: &ManualClock, step: Duration, mut has_ended: impl FnMut() -> bool) -> Duration {
    let start = clock.now();
    crate::support::eventually(|| has_ended() || (clock.advance(step), false).1);
    clock.now() - start
}

pub trait Stream: futures::AsyncRead + futures::AsyncWrite + Send + Unpin + 'static {}

impl<T: futures::AsyncRead + futures::AsyncWrite + Send + Unpin + 'static> Stream for T {}

/// One connection.
pub enum Client {
    Http1(http1::SendRequest<String>),
    Http2(http2::SendRequest<String>),
}

impl Client {
    pub fn over(stream: impl Stream, version: Version) -> Self {
        Self::with_connection(stream, version).0
    }

    /// The task ends when the connection does.
    pub fn with_connection(stream: impl Stream, version: Version) -> (Self, JoinHandle<hyper::Result<()>>) {
        if version == Version::HTTP_2 {
            let (sender, connection) = http2::handshake(Executor::new(), Io::new(stream)).wait().unwrap();
            (Self::Http2(sender), hueless::spawn(connection))
        } else {
            let (sender, connection) = http1::handshake(Io::new(stream)).wait().unwrap();
            (Self::Http1(sender), hueless::spawn(connection.with_upgrades()))
        }
    }

    /// Sends the request now.
    pub fn send(&mut self, request: Request<String>) -> JoinHandle<hyper::Result<Response<Incoming>>> {
        match self {
            Self::Http1(sender) => {
                sender.ready().wait().unwrap();
                hueless::spawn(sender.send_request(request))
            }
            Self::Http2(sender) => hueless::spawn(sender.send_request(request)),
        }
    }

    pub fn begin(&mut self, path: &str) -> JoinHandle<hyper::Result<String>> {
        let response =
            self.send(Request::get(format!("http://127.0.0.1{path}")).body(String::new()).unwrap());
        hueless::spawn(async { text(response.await.unwrap()?).await })
    }

    pub fn get(&mut self, path: &str) -> String {
        self.begin(path).wait().unwrap().unwrap()
    }
}

pub async fn text(response: Response<Incoming>) -> hyper::Result<String> {
    Ok(String::from_utf8(response.collect().await?.to_bytes().into()).unwrap())
}

/// Lets a test know that a handler has begun, and keep it there.
#[derive(Clone)]
pub struct Checkpoint {
    arrivals: (channel::Sender<()>, channel::Receiver<()>),
    passes: (channel::Sender<()>, channel::Receiver<()>),
}

impl Checkpoint {
    pub fn new() -> Self {
        Self { arrivals: channel::unbounded(), passes: channel::unbounded() }
    }

    /// `/` answers at once. `/wait` stops here, in sync code.
    pub fn app(&self) -> Router {
        let this = self.clone();
        let wait = move || async move { if this.pass() { "passed" } else { "cancelled" } };
        Router::new().route("/", axum::routing::get("hello")).route("/wait", axum::routing::get(wait))
    }

    /// Returns false on a cancel, which counts as a second arrival.
    pub fn pass(&self) -> bool {
        self.arrivals.0.try_send(()).unwrap();
        self.passes.1.recv().wait().inspect_err(|_| self.arrivals.0.try_send(()).unwrap()).is_ok()
    }

    pub fn await_arrival(&self) {
        self.arrivals.1.recv().wait().unwrap();
    }

    pub fn let_one_pass(&self) {
        self.passes.0.try_send(()).unwrap();
    }
}
