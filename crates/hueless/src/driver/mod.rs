//! The sources of wake-ups from outside: the clock, timers and the poller.

mod clock;
pub(crate) mod event_loop;
mod poller;
mod source;
mod timers;
mod wakers;
mod wheel;

pub use clock::ManualClock;
pub(crate) use clock::Moment;
pub use poller::NestedEvent;
pub(crate) use poller::{Batch, Poller, PollerGuard, Taken};
pub(crate) use source::{Direction, Notifier, Source};
pub(crate) use timers::{Timer, TimerState, Timers};
pub(crate) use wakers::{Slot, Ticket};
pub(crate) use wheel::Wheel;
