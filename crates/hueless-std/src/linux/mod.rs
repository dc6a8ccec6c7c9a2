//! The hooks, on Linux with glibc.
//!
//! ```text
//!  std or a C library --> our `recv` --+-- not in a task ---> glibc's `recv`
//!                                      +-- in a task -------> try it without blocking, park, try again
//! ```
//!
//! The rules that every hook keeps:
//!
//! 1. Its caller has made the promises that the manual page asks for. A hook passes the same pointers on, and reads
//!    or writes only what the kernel would.
//! 2. While a `Call` lives, its fiber's calls are not hooked. So `libc::recv` in a hook is the real one, and a case
//!    that a hook does not handle is simply passed on, to block the thread.
//! 3. Nothing is remembered of a descriptor between calls, since a duplicate or a close can escape us.
//! 4. A descriptor's flags stay as the program has set them, but for the instant of a `connect`.
//! 5. No call parks in a signal handler, in the child of a `fork`, under the loader, or inside the runtime.
//!
//! Parking inside a call is sound since a fiber is a thread of its own: it is what the kernel would do.
#![allow(unsafe_code)]

mod cancel;
mod connect;
mod descriptor;
mod errno;
mod futex;
mod install;
mod loader;
mod lookup;
mod multiplex;
mod parts;
mod process;
mod read_write;
mod retry;
mod signals;
mod socket;
mod splice;
mod symbols;
mod time;
mod transfer;
mod waiters;

pub(crate) use cancel::cancellable;
pub(crate) use install::install;
