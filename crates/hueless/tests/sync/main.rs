//! The locks and their kin.

#[path = "../support/mod.rs"]
mod support;

mod mutex;
