//! The side of a worker that only its own thread touches.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ptr;
use std::task::Waker;

use super::pacing::Pacing;
use super::roster::{Assignment, Side};
use super::search::Truce;
use super::shared::Shared;
use super::strand::Strands;
use super::telemetry::Notes;
use super::worker::Worker;
use crate::driver::Moment;
use crate::task::{Runnable, context};

thread_local!(static LOCAL: Cell<*const Local<'static>> = const { Cell::new(ptr::null()) });

/// It lives on the thread's own stack, and outlives every strand. The loop keeps its state here and
/// not in variables, since any task that it polls may keep the stack that it is running on. For the
/// same reason no `RefCell` here is borrowed across a poll.
pub(super) struct Local<'a> {
    pub(super) shared: &'a Shared,
    pub(super) worker: &'a Worker,
    /// What the roster said last. The truth may have changed since, and then attention is pending.
    pub(super) assignment: Cell<Assignment>,
    /// This thread's fibers that are ready.
    pub(super) fibers: RefCell<VecDeque<Runnable>>,
    /// A task taken from a queue, to run before anything else.
    pub(super) carried: Cell<Option<Runnable>>,
    pub(super) strands: Strands,
    pub(super) pacing: Pacing,
    pub(super) truce: Truce,
    pub(super) notes: Notes,
    /// Wake-ups come from timers or the poller, so they keep their order and skip the next slot.
    pub(super) dispatching: Cell<bool>,
    /// Placement need not look at other workers until this one has this many more fibers than slack.
    pub(super) fiber_floor: Cell<usize>,
    /// When its last wait for work ended.
    pub(super) busy_since: Cell<Moment>,
    /// Its last wait for work was ended soon, and by another thread.
    pub(super) spinning_pays: Cell<bool>,
    /// Eager starts that are under way, one inside the other.
    pub(super) eager_depth: Cell<u32>,
    random: Cell<u32>,
    /// Empty buffers, kept for their capacity.
    pub(super) batch: Cell<Vec<Runnable>>,
    pub(super) wakers: Cell<Vec<Waker>>,
}

impl<'a> Local<'a> {
    pub(super) fn new(shared: &'a Shared, worker: &'a Worker) -> Self {
        Self {
            shared,
            worker,
            assignment: Cell::new(Assignment { side: Side::Main, seated: false, dismissed: false }),
            fibers: RefCell::default(),
            carried: Cell::new(None),
            strands: Strands::default(),
            pacing: Pacing::new(),
            truce: Truce::default(),
            notes: Notes::new(),
            dispatching: Cell::new(false),
            fiber_floor: Cell::new(0),
            busy_since: Cell::new(Moment::now()),
            spinning_pays: Cell::new(false),
            eager_depth: Cell::new(0),
            random: Cell::new(worker.index.wrapping_mul(0x9E37_79B9) | 1),
            batch: Cell::default(),
            wakers: Cell::default(),
        }
    }

    /// Makes this the thread's worker for the length of `body`.
    pub(super) fn install(&self, body: impl FnOnce()) {
        LOCAL.with(|slot| context::holding(slot, ptr::from_ref(self).cast(), body));
    }

    #[inline(always)]
    pub(super) fn with<R>(body: impl FnOnce(Option<&Local<'_>>) -> R) -> R {
        // SAFETY: `install` borrows it, and does not return while any code runs, or is suspended, under it.
        body(unsafe { LOCAL.get().as_ref() })
    }

    #[inline]
    pub(super) fn serves(&self, shared: &Shared) -> bool {
        ptr::eq(self.shared, shared)
    }

    /// Where to begin a round of the seats, so that workers do not all pick on the same one.
    pub(super) fn random_seat(&self) -> usize {
        let mut bits = self.random.get();
        bits ^= bits << 13;
        bits ^= bits >> 17;
        bits ^= bits << 5;
        self.random.set(bits);
        ((u64::from(bits) * self.shared.config.workers as u64) >> 32) as usize
    }

    /// The other workers of the main crew.
    pub(super) fn peers(&self) -> impl Iterator<Item = &Worker> {
        let (crew, first) = (&self.shared.main, self.random_seat());
        let seats = (first..crew.size()).chain(0..first);
        seats.filter_map(|seat| crew.holder(seat)).filter(|&peer| !ptr::eq(peer, self.worker))
    }
}
