//! A fiber is a thread of its own, wherever it runs.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

#[path = "../support/mod.rs"]
mod support;

mod blocking;
mod c_library;
mod locks;
mod moving;
mod stacks;
mod start;
mod thread_locals;
