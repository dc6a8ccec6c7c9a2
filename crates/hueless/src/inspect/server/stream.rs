//! A trace's JSON, a piece at a time. Whole, it is about ten times the size of the recording, and could
//! take a program past its memory limit.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

use mio::Waker;

use crate::inspect::Trace;

const PIECE_BYTES: usize = 64 * 1024;
const PIECES_AHEAD: usize = 4;

pub(super) type Pieces = Receiver<Vec<u8>>;

/// `waker` is woken after each piece, and at the end. The thread that writes them ends when they are dropped.
pub(super) fn start(trace: Trace, chunked: bool, waker: &Arc<Waker>) -> Pieces {
    let (trace, (sender, pieces)) = (Arc::new(trace), mpsc::sync_channel(PIECES_AHEAD));
    let (waker, shared) = (waker.clone(), trace.clone());
    let writer = std::thread::Builder::new().name("hueless-trace".into()).spawn(move || {
        _ = write(&shared, chunked, |piece| sender.send(piece).is_ok() && waker.wake().is_ok());
        drop(sender);
        _ = waker.wake();
    });
    if writer.is_ok() {
        return pieces;
    }
    // A program that has run out of threads is one to look at.
    let (sender, pieces) = mpsc::channel();
    _ = write(&trace, chunked, |piece| sender.send(piece).is_ok());
    pieces
}

/// `send` returns whether more is wanted.
fn write(trace: &Trace, chunked: bool, send: impl Fn(Vec<u8>) -> bool) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(PIECE_BYTES, Outlet { send: &send, chunked });
    trace.write_json(&mut out)?;
    out.flush()?;
    if chunked {
        send(b"0\r\n\r\n".into());
    }
    Ok(())
}

struct Outlet<'a> {
    send: &'a dyn Fn(Vec<u8>) -> bool,
    chunked: bool,
}

impl Write for Outlet<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = match bytes.len() {
            // An empty chunk would mark the end.
            0 => return Ok(0),
            length if self.chunked => [format!("{length:x}\r\n").as_bytes(), bytes, b"\r\n"].concat(),
            _ => bytes.into(),
        };
        if (self.send)(piece) { Ok(bytes.len()) } else { Err(ErrorKind::BrokenPipe.into()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
