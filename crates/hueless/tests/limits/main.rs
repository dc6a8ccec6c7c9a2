//! Many fibers, and a system that fails or runs out of something. Each test runs in a process of its own.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

#[path = "../support/mod.rs"]
mod support;

mod fault_handlers;
mod faults;
mod waiters;

mod bursts;
mod descriptors;
mod helper_threads;
mod interruptions;
mod mappings;
mod no_fibers;
mod no_proc;
mod panics;
mod queues;
mod shutdown;
mod stacks;
mod threads;
