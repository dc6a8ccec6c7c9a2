//! Unix signals.
//!
//! Once anything has listened for a signal, that signal no longer has its default effect, even after
//! the listener is dropped. A handler that was installed before is still called.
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

mod kind;
mod listener;

pub use kind::Signal;
pub use listener::{Signals, ctrl_c};
