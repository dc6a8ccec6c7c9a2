//! The inspector, as its clients see it.
#![cfg(feature = "inspect")]

#[path = "../support/mod.rs"]
mod support;

mod addresses;
mod client;
mod limits;
mod pages;
mod profile;
mod socket_file;
mod variable;
