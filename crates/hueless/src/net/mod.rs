//! TCP, UDP and Unix sockets, and name resolution.
//!
//! They follow std's, except that whatever may wait is a future. Streams have no `read` or `write` of
//! their own: import std's traits or those of `futures`, or see [`AsyncView`](crate::io::AsyncView).
//!
//! In a test, TCP, UDP and names can run on a [simulated network](crate::testing::Test::simulate_network).
//!
//! ```
//! use hueless::{net::{TcpListener, TcpStream}, prelude::*};
//! use std::io::{self, Read, Write};
//!
//! let listener = TcpListener::bind("127.0.0.1:0").wait()?;
//! let mut client = TcpStream::connect(listener.local_addr()?).wait()?;
//! hueless::go(move || {
//!     let (stream, _) = listener.accept().wait()?;
//!     io::copy(&mut &stream, &mut &stream)
//! });
//!
//! let mut echo = [0; 5];
//! client.write_all(b"hello")?;
//! client.read_exact(&mut echo)?;
//! assert_eq!(&echo, b"hello");
//! # Ok::<(), io::Error>(())
//! ```

mod acceptor;
mod address;
mod backoff;
mod connect;
mod open;
mod resolve;
mod split;
mod tcp_listener;
mod tcp_stream;
mod udp;
mod unix_datagram;
mod unix_listener;
mod unix_stream;

pub use address::ToSocketAddrs;
pub use resolve::lookup_host;
pub use split::{OwnedReadHalf, OwnedWriteHalf};
pub use tcp_listener::TcpListener;
pub use tcp_stream::TcpStream;
pub use udp::UdpSocket;
pub use unix_datagram::UnixDatagram;
pub use unix_listener::UnixListener;
pub use unix_stream::UnixStream;
