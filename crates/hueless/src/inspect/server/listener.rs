//! The listening socket, of either family.

use std::io::{self, ErrorKind};

use socket2::{Domain, Socket, Type};

use super::address::Address;
use super::socket_file::SocketFile;

const BACKLOG: i32 = 128;

pub(super) struct Listener {
    pub(super) socket: Socket,
    /// Whether a web page could reach it.
    pub(super) is_tcp: bool,
    /// Given up for a client when the program has used all its descriptors, which is a time to inspect it.
    reserve: Option<Socket>,
}

impl Listener {
    /// Also returns the address that it got.
    pub(super) fn open(address: &Address) -> io::Result<(Self, Address, Option<SocketFile>)> {
        let (socket, address, file) = match address {
            Address::Socket(path) => {
                let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
                let file = SocketFile::bind(&socket, path)?;
                (socket, Address::Socket(file.path.clone()), Some(file))
            }
            &Address::Loopback(address) => {
                let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
                socket.set_reuse_address(true)?;
                socket.bind(&address.into())?;
                let bound = socket.local_addr()?.as_socket().unwrap_or(address);
                (socket, Address::Loopback(bound), None)
            }
        };
        socket.set_nonblocking(true)?;
        socket.listen(BACKLOG)?;
        let reserve = socket.try_clone().ok();
        Ok((Self { socket, is_tcp: file.is_none(), reserve }, address, file))
    }

    /// `None` if no client is waiting.
    pub(super) fn accept(&mut self) -> io::Result<Option<Socket>> {
        loop {
            match self.socket.accept() {
                Ok((client, _)) => return client.set_nonblocking(true).map(|()| Some(client)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(None),
                Err(error) if error.raw_os_error() == Some(libc::EMFILE) && self.reserve.take().is_some() => {
                }
                Err(error) => return Err(error),
            }
        }
    }

    pub(super) fn restore_reserve(&mut self) {
        if self.reserve.is_none() {
            self.reserve = self.socket.try_clone().ok();
        }
    }
}
