//! Makes unchanged blocking code park its [`hueless`] task, as Java's virtual threads do.
//!
//! After [`install`], a task that waits in `std::net`, `thread::sleep`, a std lock or a C library's socket call
//! needs no kernel thread meanwhile. Each call gives what it would give on a thread. Outside a task nothing changes.
//!
//! ```
//! use hueless::prelude::*;
//! use std::time::Duration;
//!
//! if let Err(why) = hueless_std::install() {
//!     eprintln!("{why}");
//! }
//! hueless::run(|| {
//!     let nap = || std::thread::sleep(Duration::from_millis(10));
//!     let sleepers: Vec<_> = (0..100).map(|_| hueless::go(nap)).collect();
//!     sleepers.into_iter().for_each(|sleeper| sleeper.wait().unwrap());
//! });
//! ```
//!
//! `docs/std-calls.md` lists the calls that park, and those that do not.
#![deny(unsafe_code)]

#[cfg_attr(
    all(
        target_os = "linux",
        target_env = "gnu",
        target_pointer_width = "64",
        any(target_arch = "x86_64", target_arch = "aarch64"),
        not(target_feature = "crt-static")
    ),
    path = "linux/mod.rs"
)]
#[cfg_attr(
    not(all(
        target_os = "linux",
        target_env = "gnu",
        target_pointer_width = "64",
        any(target_arch = "x86_64", target_arch = "aarch64"),
        not(target_feature = "crt-static")
    )),
    path = "unsupported.rs"
)]
mod platform;

use std::{error, fmt, io};

use hueless::Cancelled;

/// Turns the hooks on for the whole process, for good. It may be called again, from any thread or task.
///
/// # Errors
/// Where they cannot work. The program is then as right as without them: each blocked call takes a thread.
pub fn install() -> Result<(), Unavailable> {
    platform::install().map_err(Unavailable)
}

/// Runs `body` so that a cancel or a deadline ends its blocked socket calls.
///
/// The connection that a call waits on is reset, so an unchanged client fails as if its peer had gone. If that has
/// happened, the result of `body` is dropped and the cancel is returned. Sleeps, locks, pipes and `accept` go on.
/// Where calls do not park, as outside a task, nothing is ended.
///
/// ```
/// use hueless::{cancel, prelude::*};
/// use std::{io::Read, os::unix::net::UnixStream, time::Duration};
///
/// # if hueless_std::install().is_err() { return }
/// let task = hueless::go(|| {
///     let (mut stream, _silent_peer) = UnixStream::pair().unwrap();
///     let read = || hueless_std::cancellable(|| stream.read(&mut [0]));
///     cancel::with_timeout(Duration::from_millis(5), read).unwrap_err().reason()
/// });
/// assert_eq!(task.wait().unwrap(), cancel::Reason::Deadline);
/// ```
pub fn cancellable<T>(body: impl FnOnce() -> T) -> Result<T, Cancelled> {
    platform::cancellable(body)
}

/// Why the hooks cannot work in this process.
#[derive(Clone, PartialEq, Eq)]
pub struct Unavailable(String);

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "blocking calls will keep their threads: {}", self.0)
    }
}

/// The same words, since this is what `main` and `unwrap` print.
impl fmt::Debug for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl error::Error for Unavailable {}

impl From<Unavailable> for io::Error {
    fn from(error: Unavailable) -> Self {
        Self::new(io::ErrorKind::Unsupported, error)
    }
}
