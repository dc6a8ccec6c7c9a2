//! Fibers: stacks that have a thread's identity, but no kernel thread.
//!
//! An *identity* is a real pthread descriptor, with its own thread-locals and thread id. The kernel thread
//! that runs a fiber is its *carrier*. A switch changes the stack and the thread pointer together, so to Rust
//! and to C a fiber is a thread, and the address of a thread-local stays valid on any carrier.
//!
//! ```text
//!  low                                                                                          high
//!  | guard | unused <- the fiber's frames | the C library's frames | thread-locals | descriptor |
//!                                                                    ^ the fiber's record is one
//! ```
//!
//! What belongs to the kernel's thread stays with the carrier: the signal mask, the signal stack, affinity,
//! namespaces and the floating-point environment. Calls that hand a fiber's thread id to the kernel fail.
//!
//! This module knows no scheduler.

pub mod alloc;
mod carrier;
pub(crate) mod overflow;
mod pool;
mod record;
mod stack;
mod switch;
mod valgrind;

#[cfg_attr(
    all(
        target_os = "linux",
        target_env = "gnu",
        target_pointer_width = "64",
        any(target_arch = "x86_64", target_arch = "aarch64")
    ),
    path = "glibc/mod.rs"
)]
#[cfg_attr(
    not(all(
        target_os = "linux",
        target_env = "gnu",
        target_pointer_width = "64",
        any(target_arch = "x86_64", target_arch = "aarch64")
    )),
    path = "unsupported.rs"
)]
mod platform;

pub(crate) use alloc::unwrapped_allocator;
pub(crate) use carrier::{as_carrier, on_carrier_stack};
pub(crate) use platform::{check, make, retire};
pub(crate) use pool::{Cache, Idle, Pool};
pub(crate) use record::{current_stack, is_fiber};
pub(crate) use stack::Stacks;
pub(crate) use switch::{Entry, Suspended, switch};
