//! Identities on Linux with glibc.
//!
//! glibc builds and lists each descriptor itself, for a thread that then leaves without telling it. So `fork`
//! and `dlopen` treat a fiber as they treat any thread.
//!
//! ```text
//!  birth        pthread_create -> start_thread -> live -> saves its registers, and makes the raw exit call
//!  life         carriers switch to the stack, below those frames
//!  retirement   clone -> restores the registers -> live returns -> start_thread runs the destructors and exits
//! ```
//!
//! Beyond glibc's interface, this rests on four facts. The self-test proves 1 and 3, and finds the handler for 2.
//!
//! 1. One word of the descriptor holds the thread id, and locks know their owner by it.
//! 2. `setuid` and its kin reach other threads with signal 33.
//! 3. `pthread_getattr_np` has written the stack's bounds by the time that it fails for want of a kernel thread.
//! 4. `setuid` holds the lock on the list of threads throughout, and `pthread_create` takes that lock before it
//!    maps a stack.

mod allocators;
#[cfg_attr(target_arch = "x86_64", path = "arch/x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "arch/aarch64.rs")]
pub(super) mod arch;
mod birth;
mod descriptor;
mod ids;
mod overrides;
mod retirement;
mod self_test;
mod set_id;
#[cfg(all(test, not(hueless_loom)))]
mod tests;
mod thread;

use std::io;
use std::sync::Arc;

pub(crate) use allocators::allocator_with_thread_heaps;
pub(crate) use retirement::retire;

use super::{Entry, Stacks, Suspended, on_carrier_stack};

/// Why fibers cannot be made.
enum Failure {
    /// They do not work in this process, for this reason.
    Unsupported(&'static str),
    /// There is no thread or memory just now.
    Transient(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Transient(error)
    }
}

/// Whether fibers work in this process. If a shortage keeps the self-test from running, [`make`] runs it later.
pub(crate) fn check() -> Result<(), &'static str> {
    match self_test::proven_layout() {
        Ok(_) | Err(Failure::Transient(_)) => Ok(()),
        Err(Failure::Unsupported(cause)) => Err(cause),
    }
}

/// Makes up to `count` fibers that will start at `entry`. It fails only if it can make none, and then names the
/// limit that was met.
pub(crate) fn make(stacks: &Arc<Stacks>, count: usize, entry: Entry) -> io::Result<Vec<Suspended>> {
    // A calling fiber should not be left with deep pages and an allocator cache.
    on_carrier_stack(|| match self_test::proven_layout() {
        Ok(layout) => birth::make(layout, stacks, count, entry),
        Err(Failure::Transient(error)) => Err(error),
        Err(Failure::Unsupported(cause)) => Err(io::Error::new(io::ErrorKind::Unsupported, cause)),
    })
}
