//! The inspector: a read-only HTTP server on a thread of its own.
//!
//! It has its own poller and uses nothing of the scheduler, so it answers when every worker is wedged.

mod address;
mod connection;
mod listener;
mod request;
mod response;
mod routes;
mod serve;
mod socket_file;
mod stream;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

pub(crate) use address::Address;
use listener::Listener;
use serve::EventLoop;
use socket_file::SocketFile;

use super::{Dump, Metrics, Trace};

/// How long a shutdown waits for an answer that is being worked out.
const STOP_PATIENCE: Duration = Duration::from_secs(1);

/// What the server sees of a runtime. No method may wait for a worker.
pub(crate) trait Subject: Send + 'static {
    fn dump(&self) -> Dump;

    fn metrics(&self) -> Metrics;

    /// What the flight recorder holds, if anything.
    fn trace(&self) -> Option<Trace>;

    /// Has the flight recorder on for as long as the result lives.
    fn record(&self) -> Box<dyn Recording>;
}

/// A recording that a client has asked for.
pub(crate) trait Recording: Send {
    fn finish(self: Box<Self>) -> Option<Trace>;
}

pub(crate) struct Server {
    address: Address,
    file: Option<SocketFile>,
    stopping: Arc<AtomicBool>,
    waker: Arc<mio::Waker>,
    thread: JoinHandle<()>,
    /// Disconnects when the thread has closed its sockets.
    ended: Receiver<()>,
}

impl Server {
    pub(crate) fn start(address: &Address, subject: impl Subject) -> io::Result<Self> {
        let (listener, address, file) = Listener::open(address)?;
        let event_loop = EventLoop::new(listener, Box::new(subject))?;
        let (waker, stopping) = (event_loop.waker.clone(), Arc::new(AtomicBool::new(false)));
        let told = stopping.clone();
        let (running, ended) = mpsc::channel();
        let thread = std::thread::Builder::new().name("hueless-inspect".into()).spawn(move || {
            let _running = running;
            event_loop.run(&told);
        })?;
        Ok(Self { address, file, stopping, waker, thread, ended })
    }

    /// With the port that the system chose, or the whole path.
    pub(crate) fn address(&self) -> &Address {
        &self.address
    }

    pub(crate) fn stop(self) {
        // While the socket is still open, nobody can have taken the file for stale and put theirs there.
        drop(self.file);
        self.stopping.store(true, SeqCst);
        _ = self.waker.wake();
        if self.ended.recv_timeout(STOP_PATIENCE) == Err(RecvTimeoutError::Disconnected) {
            _ = self.thread.join();
        }
    }
}
