//! Files and directories. The calls on paths are std's, made on the blocking pool, unless they read a
//! small file that the kernel has cached.
//!
//! A call that has not begun is called off by a cancel, or by dropping its future. One that has begun
//! cannot be stopped. If it only reads, a cancel ends the wait at once. If it changes something, the
//! wait goes on and gives the true result; dropping its future lets it finish unseen. No cancel
//! stops [`write()`].
//!
//! For a call that is not here, or a run of many small ones, use [`blocking`](crate::blocking).
//!
//! ```
//! use hueless::{fs, prelude::*};
//!
//! let path = std::env::temp_dir().join(format!("greeting-{}", std::process::id()));
//! fs::write(&path, "hello").wait()?;
//! assert_eq!(fs::read_to_string(&path).wait()?, "hello");
//! fs::remove_file(&path).wait()?;
//! # Ok::<(), std::io::Error>(())
//! ```

#[cfg(target_os = "linux")]
mod cached;
#[cfg(not(target_os = "linux"))]
mod cached {
    pub(super) fn read(_: &std::path::Path) -> Option<Vec<u8>> {
        None
    }
}
mod file;
mod paths;

use std::io;

pub use file::File;
pub use paths::*;

use crate::io::{OnCancel, offload};
use crate::report::WaitKind;

#[track_caller]
fn inspect<T, F>(call: F) -> impl Future<Output = io::Result<T>> + Send
where
    T: Send + 'static,
    F: FnOnce() -> io::Result<T> + Send + 'static,
{
    offload(WaitKind::File, OnCancel::Abandon, call)
}

#[track_caller]
fn change<T, F>(call: F) -> impl Future<Output = io::Result<T>> + Send
where
    T: Send + 'static,
    F: FnOnce() -> io::Result<T> + Send + 'static,
{
    offload(WaitKind::File, OnCancel::FinishIfBegun, call)
}

#[track_caller]
fn store<F>(call: F) -> impl Future<Output = io::Result<()>> + Send
where
    F: FnOnce() -> io::Result<()> + Send + 'static,
{
    offload(WaitKind::File, OnCancel::Finish, call)
}
