//! Opens internet sockets. This is the one place that chooses between the real network and a test's simulated one.

use std::io;
use std::net::{self, SocketAddr};

use socket2::{Domain, Socket, Type};

use crate::io::simulated::{self, Process};
use crate::io::{Backend, Device, Medium, Stream};
use crate::park;
use crate::scheduler::hooks::Outsider;

pub(super) type Listener = Backend<mio::net::TcpListener, simulated::TcpListener>;
pub(super) type Datagrams = Backend<net::UdpSocket, simulated::UdpSocket>;

/// `None` if the caller is on the real network. A test then learns that its seed may not replay.
fn simulated() -> Option<Process> {
    let process = Process::current();
    if process.is_none() {
        park::with_schedule(|schedule| schedule.on_outsider(Outsider::Network));
    }
    process
}

pub(super) fn listen(address: SocketAddr) -> io::Result<Device<Listener>> {
    if let Some(process) = simulated() {
        return simulated::TcpListener::bind(&process, address).map(Device::simulated);
    }
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    socket.set_reuse_address(true)?;
    socket.bind(&address.into())?;
    // The system lowers it to the most that it allows.
    socket.listen(i32::MAX)?;
    Ok(Device::new(Backend::System(mio::net::TcpListener::from_std(socket.into()))))
}

/// The stream becomes writable when its handshake has ended.
pub(super) fn begin_connect(address: SocketAddr) -> io::Result<Stream> {
    match simulated() {
        Some(process) => simulated::TcpStream::connect(&process, address).map(Stream::simulated),
        None => Ok(Stream::over(mio::net::TcpStream::connect(address)?, Medium::Tcp)),
    }
}

pub(super) fn bind_udp(address: SocketAddr) -> io::Result<Device<Datagrams>> {
    match simulated() {
        Some(process) => simulated::UdpSocket::bind(&process, address).map(Device::simulated),
        None => Device::from_std_socket(Backend::System(net::UdpSocket::bind(address)?)),
    }
}

/// `None` if the system's resolver must be asked.
pub(super) fn look_up_simulated(name: &str, port: u16) -> Option<io::Result<Vec<SocketAddr>>> {
    simulated().map(|process| process.look_up(name, port))
}
