//! Asks an inspector for a page.

use std::fmt;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use hueless::inspect::Dump;
use socket2::{Domain, SockAddr, Socket, Type};

use crate::Result;

pub(crate) const MOST_BYTES: u64 = 1 << 30;
const MOST_HEAD_BYTES: usize = 16 * 1024;
const TIME_TO_CONNECT: Duration = Duration::from_secs(5);
/// The first dump with backtraces reads the program's debug information.
const TIME_TO_ANSWER: Duration = Duration::from_secs(60);

pub(crate) enum Inspector {
    Socket(PathBuf),
    Network { host: String, port: u16 },
}

pub(crate) struct Answer {
    pub(crate) status: u16,
    body: Vec<u8>,
}

impl Answer {
    pub(crate) fn into_body(self) -> Result<Vec<u8>> {
        if self.status == 200 {
            return Ok(self.body);
        }
        let why: String = String::from_utf8_lossy(&self.body).trim().chars().take(200).collect();
        Err(format!("the target answered {}: {why}", self.status))
    }
}

impl Inspector {
    pub(crate) fn dump_json(&self, tasks: Option<usize>) -> Result<Vec<u8>> {
        self.get(&tasks.map_or("/dump.json".into(), |most| format!("/dump.json?tasks={most}")))
    }

    pub(crate) fn dump(&self, tasks: Option<usize>) -> Result<Dump> {
        Dump::read_json(&*self.dump_json(tasks)?).map_err(|error| format!("{self} sent no dump: {error}"))
    }

    pub(crate) fn get(&self, page: &str) -> Result<Vec<u8>> {
        self.ask(page, Duration::ZERO)?.into_body()
    }

    /// `delay` is how long the page is known to take.
    pub(crate) fn ask(&self, page: &str, delay: Duration) -> Result<Answer> {
        let socket = self.connect().map_err(|error| match error.kind() {
            ErrorKind::ConnectionRefused | ErrorKind::NotFound => {
                format!("nothing listens at {self}. Is the program running, with HUELESS_INSPECT set?")
            }
            ErrorKind::PermissionDenied => {
                format!("cannot open {self}: only the user who runs the program can")
            }
            _ => format!("cannot connect to {self}: {error}"),
        })?;
        let host = if let Self::Network { .. } = self { self.to_string() } else { "localhost".into() };
        // To version 1.0, not even a proxy answers in chunks.
        let request = format!("GET {page} HTTP/1.0\r\nHost: {host}\r\n\r\n");
        let mut peer = Timed { socket, deadline: Instant::now() + TIME_TO_ANSWER + delay };
        peer.socket.write_all(request.as_bytes()).and_then(|()| read_answer(peer)).map_err(
            |error| match error.kind() {
                ErrorKind::WouldBlock | ErrorKind::TimedOut => {
                    format!("{self} has not answered in {} s. Is it stopped?", TIME_TO_ANSWER.as_secs())
                }
                ErrorKind::UnexpectedEof => format!("{self} hung up before the end of its answer"),
                _ => format!("no answer from {self}: {error}"),
            },
        )
    }

    fn connect(&self) -> io::Result<Socket> {
        match self {
            Self::Socket(path) => {
                let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
                socket.set_write_timeout(Some(TIME_TO_CONNECT))?;
                socket.connect(&SockAddr::unix(path)?)?;
                Ok(socket)
            }
            Self::Network { host, port } => {
                let mut first_error = None;
                for address in (host.trim_matches(['[', ']']), *port).to_socket_addrs()? {
                    match TcpStream::connect_timeout(&address, TIME_TO_CONNECT) {
                        Ok(stream) => return Ok(stream.into()),
                        Err(error) => _ = first_error.get_or_insert(error),
                    }
                }
                Err(first_error.unwrap_or(ErrorKind::NotFound.into()))
            }
        }
    }
}

impl fmt::Display for Inspector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Socket(path) => path.display().fmt(f),
            Self::Network { host, port } => write!(f, "{host}:{port}"),
        }
    }
}

/// All reads together end by the deadline.
struct Timed {
    socket: Socket,
    deadline: Instant,
}

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let left = self.deadline.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut)?;
            // macOS refuses this once the peer has closed, and then the read does not wait.
            _ = self.socket.set_read_timeout(Some(left.max(Duration::from_millis(1))));
            match self.socket.read(buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                other => return other,
            }
        }
    }
}

fn read_answer(mut peer: impl Read) -> io::Result<Answer> {
    let mut bytes = Vec::new();
    let (status, start, length) = loop {
        let mut buffer = [0; 4096];
        match peer.read(&mut buffer)? {
            0 => return Err(ErrorKind::UnexpectedEof.into()),
            count => bytes.extend_from_slice(&buffer[..count]),
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut head = httparse::Response::new(&mut headers);
        match head.parse(&bytes) {
            Ok(httparse::Status::Complete(start)) => {
                let length =
                    head.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"));
                let length = length.and_then(|header| str::from_utf8(header.value).ok()?.parse::<u64>().ok());
                break (head.code.unwrap_or_default(), start, length);
            }
            Ok(httparse::Status::Partial) if bytes.len() < MOST_HEAD_BYTES => {}
            _ => return Err(io::Error::other("it does not speak HTTP, so it is no inspector")),
        }
    };
    let too_large = || io::Error::other("it sends more than 1 GiB");
    if length > Some(MOST_BYTES) {
        return Err(too_large());
    }
    let mut body = Vec::new();
    let count =
        bytes[start..].chain(peer).take(length.unwrap_or(MOST_BYTES + 1)).read_to_end(&mut body)? as u64;
    match length {
        Some(length) if count < length => Err(ErrorKind::UnexpectedEof.into()),
        None if count > MOST_BYTES => Err(too_large()),
        _ => Ok(Answer { status, body }),
    }
}
