//! A listener, which waits for signals at a pipe of its own.

use std::fmt;
use std::io::{self, PipeReader, Read};
use std::sync::Arc;

use super::dispatch::{self, Mailbox};
use super::{Signal, handler};
use crate::io::Device;
use crate::park::Op;
use crate::report::WaitKind;

/// These cannot be caught, or would come again as soon as the handler returned.
const FORBIDDEN: [i32; 5] = [libc::SIGKILL, libc::SIGSTOP, libc::SIGILL, libc::SIGFPE, libc::SIGSEGV];

/// Listens for some signals, from when it is made until it is dropped.
///
/// Every listener gets every signal that it asked for. Repeats of a signal that has yet to be received
/// count as one.
pub struct Signals {
    reader: Device<PipeReader>,
    mailbox: Arc<Mailbox>,
    numbers: Vec<u8>,
    /// It stands for one call in a loop, so what it has not received goes to the next listener.
    passes_on: bool,
}

impl Signals {
    /// Starts to listen. A signal that cannot be handled, such as `SIGKILL` or `SIGSEGV`, is an error.
    pub fn new(signals: &[Signal]) -> io::Result<Self> {
        let numbers = signals.iter().map(|&signal| number_of(signal)).collect::<io::Result<Vec<_>>>()?;
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        let (reader, mailbox) = (Device::new(reader), Mailbox::new(writer));
        let mut listener = Self { reader, mailbox, numbers: Vec::new(), passes_on: false };
        for number in numbers {
            dispatch::subscribe(number, &listener.mailbox)?;
            listener.numbers.push(number);
        }
        Ok(listener)
    }

    /// Waits for the next signal. Cancelled or dropped, it takes none.
    #[track_caller]
    pub fn recv(&self) -> impl Future<Output = io::Result<Signal>> + Send {
        self.recv_as(Op::new())
    }

    fn recv_as(&self, op: Op) -> impl Future<Output = io::Result<Signal>> + Send {
        dispatch::catch_up();
        self.reader.retry(op, WaitKind::Signal, |mut reader| {
            let mut number = [0];
            reader.read_exact(&mut number)?;
            self.mailbox.take(number[0]);
            Ok(Signal::from_raw(number[0].into()))
        })
    }
}

fn number_of(signal: Signal) -> io::Result<u8> {
    match u8::try_from(signal.as_raw()) {
        Ok(number @ 1..=handler::LAST) if !FORBIDDEN.contains(&number.into()) => Ok(number),
        _ => Err(io::Error::new(io::ErrorKind::InvalidInput, format!("{signal} cannot be listened for"))),
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        for &number in &self.numbers {
            dispatch::unsubscribe(number, &self.mailbox, self.passes_on);
        }
    }
}

impl fmt::Debug for Signals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.numbers.iter().map(|&number| Signal::from_raw(number.into()))).finish()
    }
}

/// Waits for Ctrl-C. It listens from this call until the future ends, and Ctrl-C does not end the process meanwhile.
///
/// A loop over it that is the only listener misses nothing if it calls again within a second.
/// For longer work between two calls, keep a [`Signals`].
#[track_caller]
pub fn ctrl_c() -> impl Future<Output = io::Result<()>> + Send {
    let (mut listener, op) = (Signals::new(&[Signal::INTERRUPT]), Op::new());
    listener.iter_mut().for_each(|listener| listener.passes_on = true);
    async move { listener?.recv_as(op).await.map(drop) }
}
