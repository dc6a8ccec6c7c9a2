//! Handles to simulated sockets, with the methods of std's non-blocking ones.

use std::io::{self, IoSlice, IoSliceMut};
use std::net::{Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, OnceLock};

use rustix::io::Errno;
use socket2::{Domain, Type};

use super::network::{Stack, State};
use super::tcp::Connection;
use super::{Process, SocketId, udp};
use crate::driver::Notifier;

/// What the clones of a socket share. Dropping it closes the socket.
pub(crate) struct Handle {
    process: Process,
    id: SocketId,
    kind: (Domain, Type),
    /// A real socket that is never bound or connected. It is made for code that asks for a descriptor, and keeps
    /// the options that mean nothing here.
    stand_in: OnceLock<socket2::Socket>,
}

impl Handle {
    fn new(process: &Process, id: SocketId, address: SocketAddr, kind: Type) -> Arc<Self> {
        let kind = (Domain::for_address(address), kind);
        Arc::new(Self { process: process.clone(), id, kind, stand_in: OnceLock::new() })
    }

    /// Has `notifier` told of the socket's events.
    pub(crate) fn watch(&self, notifier: Notifier) {
        self.process.network.with(|state| {
            let notifiers = state.stack.notifiers.entry(self.id).or_default();
            notifiers.retain(Notifier::is_wanted);
            notifiers.push(notifier);
        });
    }

    fn stand_in(&self) -> io::Result<&socket2::Socket> {
        if let Some(socket) = self.stand_in.get() {
            return Ok(socket);
        }
        let socket = socket2::Socket::new(self.kind.0, self.kind.1, None)?;
        socket.set_nonblocking(true)?;
        Ok(self.stand_in.get_or_init(|| socket))
    }

    pub(crate) fn set_ttl(&self, ttl: u32) -> io::Result<()> {
        self.stand_in()?.set_ttl_v4(ttl)
    }

    pub(crate) fn ttl(&self) -> io::Result<u32> {
        self.stand_in()?.ttl_v4()
    }
}

impl AsFd for Handle {
    #[cold]
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self.stand_in() {
            Ok(socket) => socket.as_fd(),
            Err(error) => {
                panic!("hueless: a simulated socket was asked for a descriptor, and got none: {error}")
            }
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.process.network.with(|State { tcp, udp, stack, .. }| {
            stack.notifiers.remove(&self.id);
            if self.kind.1 == Type::STREAM { tcp.close(stack, self.id) } else { udp.close(self.id) }
        });
    }
}

macro_rules! sockets {
    ($($name:ident),+) => {$(
        #[derive(Clone)]
        pub(crate) struct $name(Arc<Handle>);

        impl std::ops::Deref for $name {
            type Target = Handle;

            fn deref(&self) -> &Handle {
                &self.0
            }
        }
    )+};
}

sockets!(TcpListener, TcpStream, UdpSocket);

impl TcpListener {
    pub(crate) fn bind(process: &Process, address: SocketAddr) -> io::Result<Self> {
        let id = process.call(|state| state.tcp.listen(&mut state.stack, process.host, address))?;
        Ok(Self(Handle::new(process, id, address, Type::STREAM)))
    }

    pub(crate) fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        let (id, peer) = self.process.call(|state| state.tcp.accept(self.id))?;
        Ok((TcpStream(Handle::new(&self.process, id, peer, Type::STREAM)), peer))
    }

    pub(crate) fn local_addr(&self) -> io::Result<SocketAddr> {
        self.process.call(|state| Ok(state.tcp.listener_address(self.id)))
    }

    /// Nothing gives a listener an error.
    pub(crate) fn take_error(&self) -> io::Result<Option<io::Error>> {
        self.process.call(|_| Ok(None))
    }
}

impl TcpStream {
    /// Begins to connect. [`handshake`](Self::handshake) tells how that ends.
    pub(crate) fn connect(process: &Process, address: SocketAddr) -> io::Result<Self> {
        let id = process.call(|state| state.tcp.connect(&mut state.stack, process.host, address))?;
        Ok(Self(Handle::new(process, id, address, Type::STREAM)))
    }

    /// Never inlined, so that it adds only a call to the code that a real socket runs through.
    #[inline(never)]
    fn call<R>(&self, call: impl FnOnce(&mut Connection, &mut Stack) -> Result<R, Errno>) -> io::Result<R> {
        self.process.call(|state| call(state.tcp.connection(self.id).ok_or(Errno::BADF)?, &mut state.stack))
    }

    pub(crate) fn handshake(&self) -> io::Result<()> {
        self.call(|end, _| end.handshake())
    }

    /// Takes at most `room` bytes, and shows them to `copy`.
    pub(crate) fn read_with(&self, room: usize, copy: impl FnOnce(&[u8])) -> io::Result<usize> {
        self.call(|end, stack| {
            let bytes = end.peek(stack, room)?;
            let count = bytes.len();
            copy(bytes);
            end.consume(stack, count);
            Ok(count)
        })
    }

    pub(crate) fn read(&self, buf: &mut [u8]) -> io::Result<usize> {
        self.read_with(buf.len(), |bytes| buf[..bytes.len()].copy_from_slice(bytes))
    }

    pub(crate) fn read_vectored(&self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        match bufs.iter().map(|buf| buf.len()).sum() {
            0 => Ok(0),
            room => self.read_with(room, |mut bytes| _ = io::Read::read_vectored(&mut bytes, bufs)),
        }
    }

    pub(crate) fn peek(&self, buf: &mut [u8]) -> io::Result<usize> {
        self.call(|end, stack| {
            let bytes = end.peek(stack, buf.len())?;
            buf[..bytes.len()].copy_from_slice(bytes);
            Ok(bytes.len())
        })
    }

    pub(crate) fn write_vectored(&self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        self.call(|end, stack| end.write(stack, bufs))
    }

    pub(crate) fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.call(|end, stack| end.shutdown(stack, how))
    }

    #[cfg(feature = "hyper")]
    pub(crate) fn is_read_closed(&self) -> bool {
        self.call(|end, _| Ok(end.is_read_closed())).unwrap_or(true)
    }

    pub(crate) fn local_addr(&self) -> io::Result<SocketAddr> {
        self.call(|end, _| Ok(end.local_address))
    }

    pub(crate) fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.call(|end, _| end.peer_address())
    }

    pub(crate) fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        self.call(|end, _| {
            end.nodelay = nodelay;
            Ok(())
        })
    }

    pub(crate) fn nodelay(&self) -> io::Result<bool> {
        self.call(|end, _| Ok(end.nodelay))
    }

    pub(crate) fn take_error(&self) -> io::Result<Option<io::Error>> {
        self.call(|end, _| Ok(end.error.take().map(Errno::into)))
    }
}

impl UdpSocket {
    pub(crate) fn bind(process: &Process, address: SocketAddr) -> io::Result<Self> {
        let id = process.call(|state| state.udp.bind(&mut state.stack, process.host, address))?;
        Ok(Self(Handle::new(process, id, address, Type::DGRAM)))
    }

    #[inline(never)]
    fn call<R>(&self, call: impl FnOnce(&mut udp::Socket, &mut Stack) -> Result<R, Errno>) -> io::Result<R> {
        self.process.call(|state| call(state.udp.socket(self.id).ok_or(Errno::BADF)?, &mut state.stack))
    }

    /// For what cannot fail, and sends nothing.
    fn access<R>(&self, access: impl FnOnce(&mut udp::Socket) -> R) -> io::Result<R> {
        self.call(|socket, _| Ok(access(socket)))
    }

    pub(crate) fn connect(&self, peer: SocketAddr) -> io::Result<()> {
        self.call(|socket, stack| socket.connect(stack, peer))
    }

    pub(crate) fn send_to(&self, buf: &[u8], peer: SocketAddr) -> io::Result<usize> {
        self.call(|socket, stack| socket.send(stack, buf, Some(peer)))
    }

    pub(crate) fn send(&self, buf: &[u8]) -> io::Result<usize> {
        self.call(|socket, stack| socket.send(stack, buf, None))
    }

    pub(crate) fn recv_from(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.call(|socket, _| socket.receive(buf))
    }

    pub(crate) fn recv(&self, buf: &mut [u8]) -> io::Result<usize> {
        self.recv_from(buf).map(|(count, _)| count)
    }

    pub(crate) fn peek_from(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.call(|socket, _| socket.peek(buf))
    }

    pub(crate) fn peek(&self, buf: &mut [u8]) -> io::Result<usize> {
        self.peek_from(buf).map(|(count, _)| count)
    }

    pub(crate) fn local_addr(&self) -> io::Result<SocketAddr> {
        self.access(|socket| socket.local_address())
    }

    pub(crate) fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.call(|socket, _| socket.peer_address())
    }

    pub(crate) fn set_broadcast(&self, broadcast: bool) -> io::Result<()> {
        self.access(|socket| socket.may_broadcast = broadcast)
    }

    pub(crate) fn broadcast(&self) -> io::Result<bool> {
        self.access(|socket| socket.may_broadcast)
    }

    pub(crate) fn set_multicast_loop_v4(&self, looped: bool) -> io::Result<()> {
        self.access(|socket| socket.loops_multicast[0] = looped)
    }

    pub(crate) fn multicast_loop_v4(&self) -> io::Result<bool> {
        self.access(|socket| socket.loops_multicast[0])
    }

    pub(crate) fn set_multicast_loop_v6(&self, looped: bool) -> io::Result<()> {
        self.access(|socket| socket.loops_multicast[1] = looped)
    }

    pub(crate) fn multicast_loop_v6(&self) -> io::Result<bool> {
        self.access(|socket| socket.loops_multicast[1])
    }

    pub(crate) fn set_multicast_ttl_v4(&self, ttl: u32) -> io::Result<()> {
        self.stand_in()?.set_multicast_ttl_v4(ttl)
    }

    pub(crate) fn multicast_ttl_v4(&self) -> io::Result<u32> {
        self.stand_in()?.multicast_ttl_v4()
    }

    /// A host has one interface, so none need be chosen.
    pub(crate) fn join_multicast_v4(&self, group: &Ipv4Addr, _: &Ipv4Addr) -> io::Result<()> {
        self.call(|socket, _| socket.join((*group).into()))
    }

    pub(crate) fn leave_multicast_v4(&self, group: &Ipv4Addr, _: &Ipv4Addr) -> io::Result<()> {
        self.call(|socket, _| socket.leave((*group).into()))
    }

    pub(crate) fn join_multicast_v6(&self, group: &Ipv6Addr, _: u32) -> io::Result<()> {
        self.call(|socket, _| socket.join((*group).into()))
    }

    pub(crate) fn leave_multicast_v6(&self, group: &Ipv6Addr, _: u32) -> io::Result<()> {
        self.call(|socket, _| socket.leave((*group).into()))
    }

    pub(crate) fn take_error(&self) -> io::Result<Option<io::Error>> {
        self.access(|socket| socket.error.take().map(Errno::into))
    }
}
