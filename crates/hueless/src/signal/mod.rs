//! Unix signals.
//!
//! While a signal has a listener it does not have its default effect. A handler that was installed before is
//! still called.
//!
//! A second after the last listener has gone, the earlier effect returns. A signal that comes within that second is
//! kept for the next listener, and takes effect only if there is none. So a loop over [`ctrl_c`] misses nothing,
//! and a second Ctrl-C ends a slow shutdown.
//!
//! ```
//! use hueless::{prelude::*, signal::{Signal, Signals}};
//!
//! let stop = Signals::new(&[Signal::TERMINATE, Signal::INTERRUPT])?;
//! # rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::TERM)?;
//! let signal = stop.recv().wait()?;
//! println!("stopping on {signal}");
//! # assert_eq!(signal, Signal::TERMINATE);
//! # Ok::<(), std::io::Error>(())
//! ```

mod dispatch;
mod handler;
mod kind;
mod listener;

pub use kind::Signal;
pub use listener::{Signals, ctrl_c};

/// Rust's `main` has it so, but a program may change that, and a host in another language may not.
#[cfg(target_os = "linux")]
pub(crate) fn is_sigpipe_ignored() -> bool {
    handler::Disposition::of(libc::SIGPIPE as u8).is_ok_and(handler::Disposition::is_ignored)
}
