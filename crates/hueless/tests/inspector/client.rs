//! A client of the inspector, and places to put one.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, fs, process};

use hueless::inspect::Dump;
use hueless::{Handle, Runtime};
use socket2::Socket;

use crate::support::HANG;

pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: Vec<u8>,
    /// False if its last chunk is missing.
    pub is_whole: bool,
}

impl Answer {
    pub fn read(mut from: impl Read) -> Self {
        let mut bytes = Vec::new();
        from.read_to_end(&mut bytes).unwrap();
        let end = bytes.windows(4).position(|four| four == b"\r\n\r\n").expect("an answer has a head");
        let body = bytes.split_off(end + 4);
        let head = String::from_utf8(bytes).unwrap();
        let (body, is_whole) = if head.contains("chunked") { join_chunks(&body) } else { (body, true) };
        Self { status: head[9..12].parse().unwrap(), head, body, is_whole }
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }
}

fn join_chunks(mut rest: &[u8]) -> (Vec<u8>, bool) {
    let mut body = Vec::new();
    while let Ok(httparse::Status::Complete((start, length @ 1..))) = httparse::parse_chunk_size(rest)
        && let Some((chunk, after)) = rest[start..].split_at_checked(length as usize + 2)
    {
        body.extend(chunk.strip_suffix(b"\r\n").unwrap());
        rest = after;
    }
    (body, rest == b"0\r\n\r\n")
}

pub fn connect(runtime: &Handle) -> Socket {
    let address = runtime.inspector_address().unwrap();
    let socket: Socket = if address.starts_with('/') {
        UnixStream::connect(address).unwrap().into()
    } else {
        TcpStream::connect(address).unwrap().into()
    };
    socket.set_read_timeout(Some(HANG)).unwrap();
    socket
}

pub fn send(runtime: &Handle, request: impl AsRef<[u8]>) -> Socket {
    let mut socket = connect(runtime);
    socket.write_all(request.as_ref()).unwrap();
    socket
}

pub fn ask(runtime: &Handle, page: &str) -> Socket {
    send(runtime, format!("GET {page} HTTP/1.1\r\nHost: localhost\r\n\r\n"))
}

pub fn get(runtime: &Handle, page: &str) -> Answer {
    Answer::read(ask(runtime, page))
}

pub fn dump(runtime: &Handle, query: &str) -> Dump {
    Dump::read_json(&*get(runtime, &format!("/dump.json{query}")).body).unwrap()
}

pub fn on_loopback() -> Runtime {
    Runtime::builder().workers(1).inspect("localhost:0").build().unwrap()
}

/// An empty directory, removed when this is dropped.
pub struct Directory(pub PathBuf);

impl Directory {
    pub fn new() -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let path = env::temp_dir().join(format!("hueless-{}-{}", process::id(), MADE.fetch_add(1, Relaxed)));
        fs::create_dir(&path).unwrap();
        Self(path)
    }

    pub fn socket(&self) -> PathBuf {
        self.0.join("app.sock")
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.0);
    }
}
