//! The locks and their kin.

#[path = "../support/mod.rs"]
mod support;

mod barrier;
mod condvar;
mod event;
mod mutex;
mod notify;
mod once_cell;
mod rw_lock;
mod semaphore;
mod tools;
mod wait_group;
mod waits;
