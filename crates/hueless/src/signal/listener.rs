//! Carries signals from their handler to a task, through a pipe.
#![allow(unsafe_code)]

use std::fmt;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::AcqRel;

use signal_hook_registry::{FORBIDDEN, SigId};

use super::Signal;
use crate::io::Device;
use crate::park::Op;
use crate::report::WaitKind;

/// Listens for some signals, from when it is made until it is dropped.
///
/// Every listener gets every signal that it asked for. Repeats of a signal that has yet to be received
/// count as one.
pub struct Signals {
    reader: Device<PipeReader>,
    mailbox: Arc<Mailbox>,
    handlers: Vec<(Signal, SigId)>,
}

struct Mailbox {
    /// A bit for each signal whose number is in the pipe. It is there once, so the pipe never fills.
    posted: AtomicU64,
    writer: PipeWriter,
}

impl Mailbox {
    fn post(&self, number: u8) {
        if self.posted.fetch_or(bit(number), AcqRel) & bit(number) == 0 {
            let _ = rustix::io::write(&self.writer, &[number]);
        }
    }
}

fn bit(number: u8) -> u64 {
    1 << (number - 1)
}

impl Signals {
    /// Starts to listen. A signal that cannot be handled, such as `SIGKILL` or `SIGSEGV`, is an error.
    pub fn new(signals: &[Signal]) -> io::Result<Self> {
        let numbers = signals.iter().map(|&signal| number_of(signal)).collect::<io::Result<Vec<_>>>()?;
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        let mailbox = Arc::new(Mailbox { posted: AtomicU64::new(0), writer });
        let mut listener = Self { reader: Device::new(reader), mailbox, handlers: Vec::new() };
        for number in numbers {
            let mailbox = listener.mailbox.clone();
            // SAFETY: the handler does one atomic operation and one `write`, both of which are
            // async-signal-safe, and cannot panic since `number` is in range.
            let handler =
                unsafe { signal_hook_registry::register(number.into(), move || mailbox.post(number)) }?;
            listener.handlers.push((Signal::from_raw(number.into()), handler));
        }
        Ok(listener)
    }

    /// Waits for the next signal. Cancelled or dropped, it takes none.
    #[track_caller]
    pub fn recv(&self) -> impl Future<Output = io::Result<Signal>> + Send {
        self.recv_as(Op::new())
    }

    fn recv_as(&self, op: Op) -> impl Future<Output = io::Result<Signal>> + Send {
        self.reader.retry(op, WaitKind::Signal, |mut reader| {
            let mut number = [0];
            reader.read_exact(&mut number)?;
            self.mailbox.posted.fetch_and(!bit(number[0]), AcqRel);
            Ok(Signal::from_raw(number[0].into()))
        })
    }
}

fn number_of(signal: Signal) -> io::Result<u8> {
    match signal.as_raw() {
        number @ 1..=64 if !FORBIDDEN.contains(&number) => Ok(number as u8),
        _ => Err(io::Error::new(io::ErrorKind::InvalidInput, format!("{signal} cannot be listened for"))),
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        for &(_, handler) in &self.handlers {
            signal_hook_registry::unregister(handler);
        }
    }
}

impl fmt::Debug for Signals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.handlers.iter().map(|(signal, _)| signal)).finish()
    }
}

/// Waits for Ctrl-C. It listens from this call, and from then on Ctrl-C no longer ends the process.
#[track_caller]
pub fn ctrl_c() -> impl Future<Output = io::Result<()>> + Send {
    let (listener, op) = (Signals::new(&[Signal::INTERRUPT]), Op::new());
    async move { listener?.recv_as(op).await.map(drop) }
}
