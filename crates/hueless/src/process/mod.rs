//! Child processes.
//!
//! They follow std's, except that whatever may wait is a future. No signal handler is installed, and a dropped
//! child leaves no zombie.
//!
//! ```
//! use hueless::{prelude::*, process::Command};
//!
//! let output = Command::new("echo").arg("hello").output().wait()?;
//! assert!(output.status.success());
//! assert_eq!(output.stdout, b"hello\n");
//! # Ok::<(), std::io::Error>(())
//! ```

mod child;
mod command;
mod exit;
mod orphans;

pub use child::Child;
pub use command::Command;

/// The threads here make one or two system calls, and need next to no stack.
const THREAD_STACK: usize = 128 << 10;
