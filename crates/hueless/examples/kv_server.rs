//! A small key-value server that speaks the Redis protocol, in plain blocking style.
//!
//! ```text
//! cargo run --release --example kv_server 127.0.0.1:6380
//! redis-cli -p 6380 set greeting hello
//! redis-benchmark -p 6380 -t ping,set,get,incr -P 16 -q
//! ```

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hueless::Cancelled;
use hueless::net::{TcpListener, TcpStream};
use hueless::prelude::*;

const LONGEST_LINE: usize = 64 << 10;
const MOST_ARGUMENTS: usize = 64 << 10;
/// For all the arguments of one command together.
const LARGEST_COMMAND: usize = 16 << 20;

/// A std lock is right here, because it is never held across a wait.
type Store = Mutex<HashMap<Vec<u8>, Arc<[u8]>>>;

fn main() -> ExitCode {
    let address = std::env::args().nth(1).unwrap_or_else(|| "127.0.0.1:6380".into());
    let Err(error) = hueless::run(|| listen(&address)) else { return ExitCode::SUCCESS };
    eprintln!("kv_server: cannot serve at {address}: {error}");
    ExitCode::FAILURE
}

fn listen(address: &str) -> io::Result<()> {
    let listener = TcpListener::bind(address).wait()?;
    println!("listening on {}", listener.local_addr()?);
    let store = Arc::new(Store::default());
    let mut failing = false;
    loop {
        let accepted = listener.accept().wait();
        let was_failing = std::mem::replace(&mut failing, accepted.is_err());
        match accepted {
            Ok((stream, _)) => {
                let store = store.clone();
                hueless::go(move || serve(&stream, &store));
            }
            Err(error) if Cancelled::from_io(&error).is_some() => return Ok(()),
            Err(error) if !was_failing => eprintln!("kv_server: cannot accept for now: {error}"),
            Err(_) => {}
        }
    }
}

/// Holds replies back until it needs more input, so that a pipeline is answered with one write.
struct Connection<'a>(BufWriter<&'a TcpStream>);

impl Read for Connection<'_> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        self.0.flush()?;
        self.0.get_mut().read(buf)
    }
}

fn serve(stream: &TcpStream, store: &Store) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut input = BufReader::new(Connection(BufWriter::new(stream)));
    let mut line = Vec::new();
    let fault = loop {
        match read_command(&mut input, &mut line) {
            Ok(command) => {
                if let Some((name, arguments)) = command.split_first() {
                    execute(name, arguments, store).write_to(&mut input.get_mut().0)?;
                }
            }
            Err(error) if error.kind() == io::ErrorKind::InvalidData => break error,
            Err(error) => return Err(error),
        }
    };
    let output = &mut input.get_mut().0;
    Reply::Error(format!("Protocol error: {fault}")).write_to(output)?;
    output.flush()?;
    // Closing with input unread would reset the connection, and the client might lose the reply.
    stream.shutdown(std::net::Shutdown::Write)?;
    let drain = async { io::copy(&mut input, &mut io::sink()) };
    let _ = hueless::time::timeout(Duration::from_secs(2), drain).wait();
    Ok(())
}

/// Reads an array of strings, or a line of words as a person would type it.
fn read_command(input: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<Vec<Vec<u8>>> {
    let first = read_line(input, line)?;
    let Some(count) = first.strip_prefix(b"*") else {
        let words = first.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        return Ok(words.map(<[u8]>::to_vec).collect());
    };
    let count = length(count, MOST_ARGUMENTS).ok_or_else(|| invalid("invalid multibulk length"))?;
    let (mut command, mut room) = (Vec::new(), LARGEST_COMMAND);
    for _ in 0..count {
        let header = read_line(input, line)?.strip_prefix(b"$").ok_or_else(|| invalid("expected '$'"))?;
        let size = length(header, room).ok_or_else(|| invalid("invalid bulk length"))?;
        room -= size;
        // It grows as the bytes come, so that a header alone cannot claim much memory.
        let mut argument = Vec::with_capacity(size.min(4096));
        input.by_ref().take(size as u64).read_to_end(&mut argument)?;
        if !read_line(input, line)?.is_empty() {
            return Err(invalid("a string is longer than its length"));
        }
        command.push(argument);
    }
    Ok(command)
}

fn read_line<'a>(input: &mut impl BufRead, line: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
    line.clear();
    input.by_ref().take(LONGEST_LINE as u64).read_until(b'\n', line)?;
    match line.strip_suffix(b"\n") {
        Some(text) => Ok(text.strip_suffix(b"\r").unwrap_or(text)),
        None if line.len() == LONGEST_LINE => Err(invalid("the line is too long")),
        None => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

fn length(digits: &[u8], most: usize) -> Option<usize> {
    str::from_utf8(digits).ok()?.parse().ok().filter(|&length| length <= most)
}

fn invalid(fault: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, fault)
}

fn execute(name: &[u8], arguments: &[Vec<u8>], store: &Store) -> Reply {
    let entries = || store.lock().expect("nothing panics under the lock");
    match (&name.to_ascii_lowercase()[..], arguments) {
        (b"ping", []) => Reply::Status("PONG"),
        (b"ping", [message]) => Reply::Bulk(Some(message[..].into())),
        (b"get", [key]) => Reply::Bulk(entries().get(key).cloned()),
        (b"set", [key, value]) => {
            let (key, value) = (key.clone(), value[..].into());
            entries().insert(key, value);
            Reply::Status("OK")
        }
        (b"incr", [key]) => {
            let mut entries = entries();
            let old = entries.get(key).map_or(Some(0), |text| str::from_utf8(text).ok()?.parse::<i64>().ok());
            let Some(new) = old.and_then(|old| old.checked_add(1)) else {
                return Reply::Error("value is not an integer or out of range".into());
            };
            entries.insert(key.clone(), new.to_string().as_bytes().into());
            Reply::Integer(new)
        }
        (b"del", keys @ [_, ..]) => {
            let mut entries = entries();
            Reply::Integer(keys.iter().filter_map(|key| entries.remove(key)).count() as i64)
        }
        (known @ (b"ping" | b"get" | b"set" | b"incr" | b"del"), _) => {
            Reply::Error(format!("wrong number of arguments for '{}' command", known.escape_ascii()))
        }
        // Escaped, so that a name cannot end the line and forge a reply.
        _ => Reply::Error(format!("unknown command '{}'", name[..name.len().min(64)].escape_ascii())),
    }
}

enum Reply {
    Status(&'static str),
    Error(String),
    Integer(i64),
    Bulk(Option<Arc<[u8]>>),
}

impl Reply {
    fn write_to(&self, output: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Status(status) => write!(output, "+{status}\r\n"),
            Self::Error(message) => write!(output, "-ERR {message}\r\n"),
            Self::Integer(number) => write!(output, ":{number}\r\n"),
            Self::Bulk(None) => output.write_all(b"$-1\r\n"),
            Self::Bulk(Some(bytes)) => {
                write!(output, "${}\r\n", bytes.len())?;
                output.write_all(bytes)?;
                output.write_all(b"\r\n")
            }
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
        hueless::go(move || serve(&listener.accept().wait()?.0, &Store::default()));
        client.set_nodelay(true).unwrap();
        input.chunks(piece).for_each(|piece| client.write_all(piece).unwrap());
        client.shutdown(std::net::Shutdown::Write).unwrap();
        io::read_to_string(client).unwrap()
    }

    #[test]
    fn commands_may_be_pipelined_or_split() {
        let input = b"PING\r\n*3\r\n$3\r\nset\r\n$1\r\nk\r\n$2\r\n\r\n\r\nGET k\r\nINCR k\r\nINCR n\r\n\
            DEL k n other\r\nGET k\r\n";
        let expected = "+PONG\r\n+OK\r\n$2\r\n\r\n\r\n-ERR value is not an integer or out of range\r\n\
            :1\r\n:2\r\n$-1\r\n";
        for piece in [1, 7, input.len()] {
            assert_eq!(exchange(input, piece), expected);
        }
    }

    #[test]
    fn input_is_bounded() {
        for input in [&b"*99999999\r\n"[..], b"*1\r\n$99999999\r\n", b"*1\r\n$-1\r\n", &[b'x'; LONGEST_LINE]]
        {
            assert!(exchange(input, LONGEST_LINE).starts_with("-ERR Protocol error"));
        }
    }
}
