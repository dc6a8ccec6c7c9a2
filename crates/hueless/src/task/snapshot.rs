//! What another thread can tell of a task.

use std::sync::atomic::Ordering::Relaxed;

use super::note::Noted;
use super::state::Flag;
use super::{Header, TaskRef};

/// A task at about one moment. It is exact if the task stays parked while it is made.
#[derive(Clone, Copy)]
pub(crate) struct TaskSnapshot {
    pub(crate) parked: bool,
    pub(crate) cancelled: bool,
    /// While it is parked, the [`key`](super::waker_key) of the waker that will make it run.
    pub(crate) key: usize,
    /// The wakers of all its levels that exist, or more.
    pub(crate) wakers: usize,
    pub(crate) note: Noted,
    /// A level above the one it waits at has been woken.
    pub(crate) frozen: bool,
    /// The key of the waker that its end will wake, or zero.
    pub(crate) joiner: usize,
    /// The [`mark`](crate::cancel::Node::mark) of the cancel scope that it is a member of, or zero.
    pub(crate) family: u32,
    /// A deadline will cancel it.
    pub(crate) timed: bool,
    pub(crate) handovers: u32,
}

impl TaskSnapshot {
    /// What is the same for every thread that waits. The caller knows the rest.
    pub(crate) fn of_thread(note: Noted, handovers: u32) -> Self {
        let (parked, cancelled, key, wakers, frozen, joiner, family) = Default::default();
        Self { parked, cancelled, key, wakers, note, frozen, joiner, family, timed: note.timed, handovers }
    }

    /// A task whose wait is that of its thread.
    pub(crate) fn blocked_as(self, thread: Self) -> Self {
        let Self { parked, key, wakers, note, .. } = thread;
        Self { parked, key, wakers, note, ..self }
    }
}

impl TaskRef {
    pub(crate) fn snapshot(&self) -> TaskSnapshot {
        let (state, note, family) = (self.state.load(), self.note.read(), self.family.load(Relaxed));
        let cancelled = state.reason_code() != 0;
        // Its own, ours, its handle's and its scope's. All the others are in wakers, or in passing.
        let accounted = 2 + usize::from(!state.is_detached()) + usize::from(family != 0);
        let outer_levels = ((1u32 << self.depth().min(8)) - 1) as u8;
        TaskSnapshot {
            parked: state.is_parked(),
            cancelled,
            key: std::ptr::from_ref::<Header>(self).addr() | usize::from(state.level()),
            wakers: state.references().saturating_sub(accounted),
            note,
            frozen: !cancelled && (state.notified() | note.self_woken) & outer_levels != 0,
            joiner: self.joiner_key(),
            family,
            timed: note.timed || state.has(Flag::Timed),
            handovers: self.handovers.load(Relaxed),
        }
    }

    pub(crate) fn is_detached(&self) -> bool {
        self.state.load().is_detached()
    }
}
