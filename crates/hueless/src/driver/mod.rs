//! The sources of wake-ups from outside: the clock, timers and the poller.

mod clock;
pub(crate) mod event_loop;
mod poller;
mod source;
mod timers;
mod wheel;

pub use clock::ManualClock;
pub(crate) use clock::Moment;
pub use poller::NestedEvent;
pub(crate) use poller::{Poller, PollerGuard};
pub(crate) use source::{Direction, Notifier, Slot, Source, Ticket};
pub(crate) use timers::{Timer, TimerState, Timers};
pub(crate) use wheel::Wheel;
