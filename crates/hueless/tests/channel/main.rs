//! Channels and select.

#[path = "../support/mod.rs"]
mod support;

mod broadcast;
mod buffered;
mod by_hand;
mod cancellation;
mod load;
mod oneshot;
mod properties;
mod rendezvous;
mod select;
mod streams;
mod watch;
