//! HTTP through hyper, with no tokio runtime.
//!
//! [`serve`] runs any tower service, such as an axum `Router`. For a client, or a server with
//! settings of its own, give hyper's builders the [`Executor`], the [`Timer`] and a stream in an [`Io`].
//! These three ignore cancel scopes, so one request's deadline does not end a shared connection.
//!
//! ```
//! use hueless::{channel, compat::hyper::serve, net, prelude::*};
//! use hyper::{Request, Response, body::Incoming};
//! use std::io::{self, Write};
//! use std::task::{Context, Poll};
//!
//! #[derive(Clone)]
//! struct Greeter;
//!
//! impl tower_service::Service<Request<Incoming>> for Greeter {
//!     type Response = Response<String>;
//!     type Error = hueless::JoinError;
//!     type Future = hueless::JoinHandle<Self::Response>;
//!
//!     fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
//!         Poll::Ready(Ok(()))
//!     }
//!
//!     fn call(&mut self, request: Request<Incoming>) -> Self::Future {
//!         hueless::go(move || Response::new(format!("hello from {}", request.uri())))
//!     }
//! }
//!
//! let listener = net::TcpListener::bind("127.0.0.1:0").wait()?;
//! let mut client = net::TcpStream::connect(listener.local_addr()?).wait()?;
//! let (stop, stopped) = channel::bounded::<()>(1);
//! let server = hueless::spawn(serve(listener, Greeter).with_graceful_shutdown(async move { stopped.recv().await }));
//!
//! client.write_all(b"GET /here HTTP/1.0\r\n\r\n")?;
//! assert!(io::read_to_string(client)?.ends_with("hello from /here"));
//! drop(stop);
//! server.wait()??;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod accept;
mod connection;
mod frames;
mod gauge;
mod handler;
mod http1;
mod http2;
mod io;
mod linger;
mod listener;
mod make;
mod relay;
mod route;
mod rt;
mod serve;
mod server;
mod socket;
mod tasks;
mod transport;

pub use io::Io;
pub use listener::Listener;
pub use make::MakeService;
pub use rt::{Executor, Timer};
pub use serve::{Serve, serve, serve_with};

type BoxError = Box<dyn std::error::Error + Send + Sync>;
type BoxFuture<T> = std::pin::Pin<Box<dyn Future<Output = T> + Send>>;
type Request = hyper::Request<hyper::body::Incoming>;
