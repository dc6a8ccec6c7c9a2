//! Pipes, the standard streams, any descriptor that can be polled, and the async view of a stream.
//!
//! Every stream can be used in three ways:
//!
//! | Through | Waits by | Cancel scope and timeouts |
//! |---|---|---|
//! | std's `Read` and `Write` | `.wait()`, inside | apply |
//! | [`AsyncView`], from `as_async()` | `.await` or `.wait()` | apply |
//! | `AsyncRead` and `AsyncWrite` of `futures-io`, and of tokio with that feature | polling | are ignored |
//!
//! A cancelled call fails with an error that [`Cancelled::from_io`](crate::Cancelled::from_io) knows.
//!
//! ```
//! use hueless::prelude::*;
//! use std::io::Write;
//!
//! let (reader, mut writer) = hueless::io::pipe()?;
//! hueless::go(move || writer.write_all(b"from a fiber"));
//! let task = hueless::spawn(async move {
//!     let mut bytes = Vec::new();
//!     reader.as_async().read_to_end(&mut bytes).await.map(|_| bytes)
//! });
//! assert_eq!(task.wait().unwrap()?, b"from a fiber");
//! # Ok::<(), std::io::Error>(())
//! ```

mod backend;
mod blocking;
mod copy;
mod descriptor;
mod device;
mod job;
mod macros;
mod pipe;
mod pollable;
pub(crate) mod simulated;
#[cfg_attr(not(target_os = "linux"), path = "no_splice.rs")]
mod splice;
mod stdio;
mod stream;
mod system_end;
#[cfg(feature = "tokio")]
pub(crate) mod tokio;
mod view;
mod wait;

pub(crate) use backend::{Backend, either};
pub(crate) use blocking::{Blocking, Request, call_in_place};
pub(crate) use copy::Socket;
pub use copy::copy;
pub(crate) use descriptor::Descriptor;
pub(crate) use device::Device;
use device::probe;
pub(crate) use job::{OnCancel, offload};
pub(crate) use macros::{
    blocking_reads, blocking_writes, descriptor_traits, forward_methods, stream_reads, stream_writes,
    timeout_methods, view_method,
};
pub use pipe::{PipeReader, PipeWriter, pipe};
pub use pollable::Pollable;
pub use stdio::{Stderr, Stdin, Stdout, stderr, stdin, stdout};
pub(crate) use stream::Stream;
pub(crate) use system_end::Medium;
pub use view::AsyncView;
pub(crate) use view::{Reads, Writes};
