//! Where a script's output goes.

use std::io::{self, IsTerminal, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use super::current;
use crate::{Error, ErrorKind};

/// One of a script's two outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stream {
    /// `console.log` and `process.stdout`.
    Stdout,
    /// `console.error` and `process.stderr`.
    Stderr,
}

/// The lock lets an engine's workers share a function that is not `Sync`.
pub(crate) type Output = Arc<Mutex<dyn Fn(Stream, &str) + Send>>;

/// What a shell reports for a program that SIGPIPE ended.
const BROKEN_PIPE: i32 = 128 + 13;

pub(crate) fn write(stream: Stream, bytes: &[u8]) {
    let host = current();
    if host.has_stopped() {
        return;
    }
    let written = match (&host.settings.output, stream) {
        (Some(output), _) => {
            let text = String::from_utf8_lossy(bytes);
            let print = || output.lock().unwrap_or_else(PoisonError::into_inner)(stream, &text);
            // rquickjs would make the panic a throw, of a value that a script can catch but cannot use.
            if catch_unwind(AssertUnwindSafe(print)).is_err() {
                host.stop_all(Error::new(ErrorKind::Stopped, "the function given to `on_output` panicked"));
            }
            return;
        }
        (None, Stream::Stdout) => write_whole(io::stdout().lock(), bytes),
        (None, Stream::Stderr) => write_whole(io::stderr().lock(), bytes),
    };
    // Or `hueless run endless.js | head` would never end.
    if host.settings.is_program && written.is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        host.stop_all(Error::new(ErrorKind::Exited(BROKEN_PIPE), "the reader of the output has gone"));
    }
}

fn write_whole(mut output: impl Write, mut bytes: &[u8]) -> io::Result<()> {
    loop {
        let step = if bytes.is_empty() { output.flush().map(|()| 0) } else { output.write(bytes) };
        match step {
            Ok(0) => return Ok(()),
            Ok(count) => bytes = &bytes[count..],
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            // Whoever shares the pipe may have made it non-blocking.
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                thread::sleep(Duration::from_millis(1))
            }
            Err(error) => return Err(error),
        }
    }
}

pub(crate) fn is_terminal(stream: Stream) -> bool {
    current().settings.output.is_none()
        && match stream {
            Stream::Stdout => io::stdout().is_terminal(),
            Stream::Stderr => io::stderr().is_terminal(),
        }
}
