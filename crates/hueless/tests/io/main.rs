//! Sockets, pipes, files, processes and signals.

#[path = "../support/mod.rs"]
mod support;

mod cancel;
mod connect;
mod copy;
mod datagrams;
mod errors;
mod files;
mod fixtures;
#[cfg(target_os = "linux")]
mod like_std;
mod load;
#[cfg(target_os = "linux")]
mod names;
mod polling;
mod processes;
mod signals;
mod stdio;
mod streams;
