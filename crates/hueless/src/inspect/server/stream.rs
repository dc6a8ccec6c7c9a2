//! A trace's JSON, a piece at a time. Whole, it is about ten times the size of the recording, and could
//! take a program past its memory limit.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};

use mio::Waker;

use crate::inspect::Trace;

const PIECE_BYTES: usize = 64 * 1024;
const PIECES_AHEAD: usize = 4;

pub(super) type Pieces = Receiver<Vec<u8>>;

/// `bell` rings after each piece, and at the end. The thread that writes them ends when they are dropped.
pub(super) fn start(trace: Trace, bell: &Arc<Waker>) -> Pieces {
    let (trace, (sender, pieces)) = (Arc::new(trace), mpsc::sync_channel(PIECES_AHEAD));
    let (outlet, bell, shared) = (Outlet { sender, bell: bell.clone() }, bell.clone(), trace.clone());
    let writer = std::thread::Builder::new().name("hueless-trace".into()).spawn(move || {
        _ = shared.write_json(BufWriter::with_capacity(PIECE_BYTES, outlet));
        _ = bell.wake();
    });
    if writer.is_ok() {
        return pieces;
    }
    // A program that has run out of threads is one to look at.
    let (mut whole, (sender, pieces)) = (Vec::new(), mpsc::channel());
    _ = trace.write_json(&mut whole);
    _ = sender.send(whole);
    pieces
}

struct Outlet {
    sender: SyncSender<Vec<u8>>,
    bell: Arc<Waker>,
}

impl Write for Outlet {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        self.sender.send(piece.into()).map_err(|_| ErrorKind::BrokenPipe)?;
        self.bell.wake().map(|()| piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
