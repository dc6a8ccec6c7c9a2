//! A keep-alive HTTP responder in plain blocking style, with one fiber for each connection.
//!
//! ```text
//! cargo run --release --example http_hello 127.0.0.1:8080
//! wrk -c 10000 -d 10 http://127.0.0.1:8080/
//! ```

use std::io::{self, Read, Write};
use std::process::ExitCode;

use hueless::Cancelled;
use hueless::net::{TcpListener, TcpStream};
use hueless::prelude::*;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

const HEAD: &[u8] = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 13\r\n";
const BODY: &[u8] = b"Hello, world!";
const REFUSAL: &[u8] = b"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
const LONGEST_HEAD: usize = 16 << 10;

fn main() -> ExitCode {
    let address = std::env::args().nth(1).unwrap_or_else(|| "127.0.0.1:8080".into());
    // Many systems start a process with 1,024 descriptors, and let it ask for more.
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });

    let Err(error) = hueless::run(|| listen(&address)) else { return ExitCode::SUCCESS };
    eprintln!("http_hello: cannot serve at {address}: {error}");
    ExitCode::FAILURE
}

fn listen(address: &str) -> io::Result<()> {
    let listener = TcpListener::bind(address).wait()?;
    println!("listening on {}", listener.local_addr()?);
    let mut failing = false;
    loop {
        let accepted = listener.accept().wait();
        let was_failing = std::mem::replace(&mut failing, accepted.is_err());
        match accepted {
            Ok((stream, _)) => drop(hueless::go(move || serve(stream))),
            Err(error) if Cancelled::from_io(&error).is_some() => return Ok(()),
            // Out of descriptors, most likely. The listener pauses by itself before it tries again.
            Err(error) if !was_failing => eprintln!("http_hello: cannot accept for now: {error}"),
            Err(_) => {}
        }
    }
}

/// Answers all the requests that each read completes, with one write.
fn serve(mut stream: TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (mut input, mut filled) = (vec![0; 1024], 0);
    let mut output = Vec::new();
    let mut body_left = 0;
    loop {
        match stream.read(&mut input[filled..])? {
            0 => return Ok(()),
            count => filled += count,
        }
        let mut rest = &input[..filled];
        let mut open = true;
        while open {
            let skipped = rest.len().min(body_left);
            (rest, body_left) = (&rest[skipped..], body_left - skipped);
            let end = rest.windows(4).position(|window| window == b"\r\n\r\n");
            if end.is_none() && rest.len() < LONGEST_HEAD {
                break;
            }
            let Some((end, request)) = end.and_then(|end| Some((end, Request::parse(&rest[..end])?))) else {
                output.extend_from_slice(REFUSAL);
                open = false;
                break;
            };
            request.answer(&mut output);
            (rest, body_left, open) = (&rest[end + 4..], request.body_length, request.keep_alive);
        }
        stream.write_all(&output)?;
        output.clear();
        if !open {
            return close(stream);
        }
        let kept = rest.len();
        input.copy_within(filled - kept..filled, 0);
        filled = kept;
        if filled == input.len() {
            input.resize(filled * 2, 0);
        }
    }
}

/// Closing with input unread would reset the connection, and the client might lose the answer.
fn close(stream: TcpStream) -> io::Result<()> {
    stream.shutdown(std::net::Shutdown::Write)?;
    let drain = async { io::copy(&mut &stream, &mut io::sink()) };
    let _ = hueless::time::timeout(std::time::Duration::from_secs(2), drain).wait();
    Ok(())
}

struct Request {
    wants_body: bool,
    body_length: usize,
    keep_alive: bool,
    is_http_10: bool,
}

impl Request {
    /// Reads just enough of a head to find the next request. Chunked bodies are refused.
    fn parse(head: &[u8]) -> Option<Self> {
        let mut lines = head.trim_ascii_start().split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end);
        let first = lines.next()?;
        let is_http_10 = first.ends_with(b" HTTP/1.0");
        if !is_http_10 && !first.ends_with(b" HTTP/1.1") {
            return None;
        }
        let wants_body = !first.starts_with(b"HEAD ");
        let mut request = Self { wants_body, body_length: 0, keep_alive: !is_http_10, is_http_10 };
        for line in lines {
            let colon = line.iter().position(|&byte| byte == b':')?;
            let (name, value) = (&line[..colon], line[colon + 1..].trim_ascii());
            if name.eq_ignore_ascii_case(b"content-length") {
                request.body_length = str::from_utf8(value).ok()?.parse().ok()?;
            } else if name.eq_ignore_ascii_case(b"connection") {
                request.keep_alive |= value.eq_ignore_ascii_case(b"keep-alive");
                request.keep_alive &= !value.eq_ignore_ascii_case(b"close");
            } else if name.eq_ignore_ascii_case(b"transfer-encoding") {
                return None;
            }
        }
        Some(request)
    }

    fn answer(&self, output: &mut Vec<u8>) {
        output.extend_from_slice(HEAD);
        output.extend_from_slice(match (self.keep_alive, self.is_http_10) {
            (false, _) => b"Connection: close\r\n\r\n",
            (true, true) => b"Connection: keep-alive\r\n\r\n",
            (true, false) => b"\r\n",
        });
        if self.wants_body {
            output.extend_from_slice(BODY);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// All that the server says to a client that sends `input` in pieces of that size.
    fn exchange(input: &[u8], piece: usize) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).wait().unwrap();
        hueless::go(move || serve(listener.accept().wait()?.0));
        client.set_nodelay(true).unwrap();
        input.chunks(piece).for_each(|piece| client.write_all(piece).unwrap());
        client.shutdown(std::net::Shutdown::Write).unwrap();
        io::read_to_string(client).unwrap()
    }

    #[test]
    fn requests_may_be_pipelined_or_split() {
        let input = b"GET / HTTP/1.1\r\n\r\nPOST / HTTP/1.1\r\nContent-Length: 4\r\n\r\n\r\n\r\n\
            HEAD / HTTP/1.1\r\nConnection: close\r\n\r\n";
        for piece in [1, 7, input.len()] {
            let output = exchange(input, piece);
            assert_eq!((output.matches("200 OK").count(), output.matches("Hello").count()), (3, 2));
            assert!(output.ends_with("Connection: close\r\n\r\n"));
        }
    }

    #[test]
    fn a_bad_or_endless_head_is_refused() {
        for input in [&b"nonsense\r\n\r\n"[..], &[b'x'; LONGEST_HEAD]] {
            assert_eq!(exchange(input, 4096).as_bytes(), REFUSAL);
        }
    }
}
