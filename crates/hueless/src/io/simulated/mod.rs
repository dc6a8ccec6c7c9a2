//! A network in memory, on a test's clock and seed. Its sockets answer as Linux's non-blocking ones do.
//!
//! ```text
//! socket    the handles that a `Backend` holds in place of a descriptor
//! network   one lock around all below, and one timer for the next event
//! tcp, udp  what each protocol does on a call, and on a packet
//! wire      the packets in flight, and the links that are cut
//! ```
//!
//! Whatever is iterated is ordered by ids that count up, so a seed decides all that happens.

mod faults;
mod hosts;
mod network;
mod ports;
mod socket;
mod tcp;
mod udp;
mod wire;

pub(crate) use hosts::HostId;
pub(crate) use network::{Network, Process};
pub(crate) use socket::{Handle, TcpListener, TcpStream, UdpSocket};

/// It is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct SocketId(u64);
