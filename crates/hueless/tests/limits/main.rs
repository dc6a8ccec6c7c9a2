//! Many fibers, and a system that runs out of something. Each test runs in a process of its own.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

#[path = "../support/mod.rs"]
mod support;

mod fault_handlers;
mod faults;
mod stacks;
mod threads;
