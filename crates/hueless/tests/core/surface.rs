//! Traits that programs rely on and no signature states. Losing one breaks them, so it must break this.

use std::cell::Cell;
use std::error::Error;
use std::io;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use hueless::channel::{self, broadcast, oneshot, watch};
use hueless::{cancel, combine, event_loop, fs, inspect, net, process, report, signal, sync, testing, time};

macro_rules! each {
    ($check:ident: $($type:ty),* $(,)?) => { $($check::<$type>();)* };
}

#[test]
fn handles_cross_threads_and_catch_unwind() {
    fn handle<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
    each!(handle:
        hueless::Runtime, hueless::Handle, hueless::JoinHandle<u8>, event_loop::RemoteHandle,
        cancel::Source, cancel::Token,
        channel::Sender<Cell<u8>>, channel::Receiver<Cell<u8>>, oneshot::Sender<Cell<u8>>,
        broadcast::Sender<u8>, broadcast::Receiver<u8>, watch::Sender<u8>, watch::Receiver<u8>,
        sync::Semaphore, sync::WaitGroup, sync::Event, sync::Barrier, sync::Condvar,
        net::TcpStream, net::TcpListener, net::UdpSocket, net::UnixStream,
    );
}

#[test]
fn other_values_cross_threads() {
    fn shared<T: Send + Sync>() {}
    each!(shared:
        hueless::Builder, hueless::TaskBuilder, hueless::TaskGroup<u8>, hueless::SharedHandle<u8>,
        oneshot::Receiver<u8>, channel::RecvStream<u8>, cancel::Registration, event_loop::KeepAlive,
        sync::Mutex<Cell<u8>>, sync::RwLock<u8>, sync::OnceCell<u8>, sync::OwnedSemaphorePermit,
        time::Sleep, time::Interval, time::ManualClock,
        fs::File, process::Child, process::Command, signal::Signals, hueless::io::Stdin,
        report::Report, inspect::Dump, inspect::Metrics, inspect::Trace,
    );
}

#[test]
fn errors_can_be_boxed_and_become_io_errors() {
    fn boxed<T: Error + Send + Sync + 'static>() {}
    fn error<T: Error + Send + Sync + 'static + Into<io::Error>>() {}
    each!(boxed: testing::Failure);
    each!(error:
        hueless::Cancelled, hueless::JoinError, hueless::BuildError, hueless::AccessError, cancel::Cause,
        time::TimedOut, combine::Stopped<u8>, event_loop::Closed, sync::AcquireError, sync::TryAcquireError,
        channel::SendError<u8>, channel::TrySendError<u8>, channel::SendTimeoutError<u8>,
        channel::RecvError, channel::TryRecvError, channel::RecvTimeoutError,
        broadcast::RecvError, broadcast::TryRecvError,
    );
}

#[test]
fn a_cancel_converts_into_each_error_that_needs_nothing_else() {
    fn from_cancel<T: From<hueless::Cancelled>>() {}
    each!(from_cancel: channel::RecvError, channel::RecvTimeoutError, broadcast::RecvError, sync::AcquireError);
}

#[test]
fn the_unnamed_futures_of_locks_are_send() {
    fn sent(_: impl Future + Send) {}
    let mutex = Arc::new(sync::Mutex::new(Cell::new(0)));
    sent(mutex.lock());
    sent(mutex.clone().lock_owned());
    sent(sync::Condvar::new().notified(mutex.try_lock().unwrap()));
    let lock = Arc::new(sync::RwLock::new(0));
    sent(lock.read());
    sent(lock.write());
    sent(lock.clone().read_owned());
    sent(lock.write_owned());
    let semaphore = Arc::new(sync::Semaphore::new(1));
    sent(semaphore.acquire());
    sent(semaphore.acquire_owned());
    sent(sync::Event::new().until_set());
    sent(sync::Barrier::new(1).arrive());
    sent(sync::WaitGroup::new().join());
    sent(sync::OnceCell::new().get_or_init(async || 0));
}
