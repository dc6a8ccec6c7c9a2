//! A flag that can be waited for.

use std::fmt;

use super::gate::{Gate, Rule};
use crate::cancel::Cancelled;
use crate::park::{WaitList, Wakes};
use crate::report::WaitKind;
use crate::sys::sync::const_unless_loom;

/// A flag that stays set until it is reset, as asyncio's `Event` and C#'s `ManualResetEvent` do.
///
/// ```
/// use hueless::{prelude::*, sync::Event};
///
/// static READY: Event = Event::new();
///
/// let server = hueless::spawn(async { READY.until_set().await.map(|()| "serving") });
/// READY.set();
/// assert_eq!(server.wait()??, "serving");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Event(Gate<Flag>);

struct Flag {
    is_set: bool,
}

impl Rule for Flag {
    const KIND: WaitKind = WaitKind::Event;
    type Output = ();

    fn arrive(&mut self, _: &mut WaitList, _: &mut Wakes) -> bool {
        self.is_set
    }

    fn output(_at_once: bool) {}
}

impl Event {
    const_unless_loom! {
        /// An event that is not set.
        pub fn new() -> Self {
            Self(Gate::new(Flag { is_set: false }))
        }
    }

    /// Sets the flag. All who are waiting go on, even if it is reset before they run.
    pub fn set(&self) {
        self.0.update(|flag, waiters, wakes| {
            flag.is_set = true;
            waiters.wake_all(wakes);
        });
    }

    /// Clears the flag, so that later waits wait for the next [`set`](Self::set).
    pub fn reset(&self) {
        self.0.update(|flag, _, _| flag.is_set = false);
    }

    /// Whether the flag is set.
    pub fn is_set(&self) -> bool {
        self.0.read(|flag| flag.is_set)
    }

    /// Waits until the flag is set.
    #[track_caller]
    pub fn until_set(&self) -> impl Future<Output = Result<(), Cancelled>> + Unpin {
        self.0.pass()
    }
}

impl Default for Event {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").field("is_set", &self.is_set()).finish()
    }
}
