//! What the callers of a closed loop send, and how they check the replies.

use crate::back_end::BULK;
use crate::closed_loop::Caller;
use mio::net::{TcpStream, UdpSocket};
use mio::{Interest, Registry, Token};
use std::io::{self, ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::time::Duration;
use yardstick::request::ECHO;

/// The number of bytes read, or `None` if they have yet to come.
fn arrived(read: io::Result<usize>) -> Option<usize> {
    match read {
        Ok(0) => panic!("the server closed a connection"),
        Err(e) if e.kind() == ErrorKind::WouldBlock => None,
        read => Some(read.unwrap()),
    }
}

/// A connection that opens at the first request.
struct Line {
    address: SocketAddr,
    stream: Option<TcpStream>,
}

impl Line {
    fn send(&mut self, registry: &Registry, token: Token, request: &[u8]) {
        let open = || {
            let stream = std::net::TcpStream::connect(self.address).unwrap();
            // Closing with a reset leaves no port in TIME_WAIT, so the ports never run out.
            socket2::SockRef::from(&stream).set_linger(Some(Duration::ZERO)).unwrap();
            stream.set_nonblocking(true).unwrap();
            let mut stream = TcpStream::from_std(stream);
            registry.register(&mut stream, token, Interest::READABLE).unwrap();
            stream
        };
        self.stream.get_or_insert_with(open).write_all(request).unwrap();
    }

    fn receive<'a>(&mut self, scratch: &'a mut [u8]) -> Option<&'a [u8]> {
        arrived(self.stream.as_mut()?.read(scratch)).map(|n| &scratch[..n])
    }
}

pub struct Http {
    line: Line,
    keep_alive: bool,
    reply: Vec<u8>,
}

impl Http {
    pub fn keep_alive(address: SocketAddr) -> Self {
        Self { line: Line { address, stream: None }, keep_alive: true, reply: Vec::new() }
    }

    pub fn reconnecting(address: SocketAddr) -> Self {
        Self { keep_alive: false, ..Self::keep_alive(address) }
    }
}

impl Caller for Http {
    fn ask(&mut self, registry: &Registry, token: Token) {
        self.line.send(registry, token, b"GET / HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n");
    }

    fn hear(&mut self, scratch: &mut [u8]) -> bool {
        while !self.reply.ends_with(b"\r\n\r\nHello, world!") {
            let Some(part) = self.line.receive(scratch) else { return false };
            self.reply.extend(part);
        }
        assert!(self.reply.starts_with(b"HTTP/1.1 200 OK\r\n"), "wrong reply");
        self.reply.clear();
        if !self.keep_alive {
            self.line.stream = None;
        }
        true
    }
}

pub struct Download {
    line: Line,
    left: &'static [u8],
}

impl Download {
    pub fn new(address: SocketAddr) -> Self {
        Self { line: Line { address, stream: None }, left: &[] }
    }
}

impl Caller for Download {
    fn ask(&mut self, registry: &Registry, token: Token) {
        self.left = &BULK;
        self.line.send(registry, token, &[ECHO]);
    }

    fn hear(&mut self, scratch: &mut [u8]) -> bool {
        while let Some(part) = self.line.receive(scratch) {
            self.left = self.left.strip_prefix(part).expect("wrong data");
            if self.left.is_empty() {
                return true;
            }
        }
        false
    }
}

pub struct Datagram {
    socket: UdpSocket,
    sent: u64,
    message: [u8; 100],
}

impl Datagram {
    pub fn new(address: SocketAddr) -> Self {
        let socket = UdpSocket::bind((address.ip(), 0).into()).unwrap();
        socket.connect(address).unwrap();
        Self { socket, sent: 0, message: [ECHO; 100] }
    }
}

impl Caller for Datagram {
    fn ask(&mut self, registry: &Registry, token: Token) {
        if self.sent == 0 {
            registry.register(&mut self.socket, token, Interest::READABLE).unwrap();
        }
        self.sent += 1;
        // A reply that is stale, or meant for another caller, then fails the check.
        self.message[..8].copy_from_slice(&(self.sent << 16 | token.0 as u64).to_le_bytes());
        self.socket.send(&self.message).unwrap();
    }

    fn hear(&mut self, scratch: &mut [u8]) -> bool {
        let Some(n) = arrived(self.socket.recv(scratch)) else { return false };
        assert_eq!(scratch[..n], self.message, "wrong reply");
        true
    }
}
