//! Channels and select.

#[path = "../support/mod.rs"]
mod support;

mod broadcast;
mod buffered;
mod by_hand;
mod cancellation;
mod load;
mod oneshot;
mod permits;
mod properties;
mod rendezvous;
mod select;
mod select_patterns;
mod select_timers;
mod streams;
mod watch;
