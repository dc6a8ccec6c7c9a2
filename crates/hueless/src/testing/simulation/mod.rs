//! A schedule that a seed decides, on a clock that jumps when all wait. `docs/testing.md` gives the rules.
//!
//! The workers, queues and stacks are the real ones. Only the choice of what runs next is replaced:
//!
//! 1. One worker at a time has the *turn*. The others sleep, between tasks or in a wait that blocks
//!    their thread.
//! 2. When its task stops, that worker moves all that has become ready to the ready list, draws one, and
//!    gives the turn to the worker that can run it. Usually that is itself.
//! 3. With nothing to draw it keeps the turn, and moves the clock or gives an outcome.
//! 4. Nothing that the seed decides depends on real time, an address, or the queue that a task was in.
//!
//! No waker is called and no task is queued under a lock of this module.

mod idle;
mod idler;
mod lock_time;
mod outside;
mod random;
mod ready_list;
mod runner;
mod state;

pub(super) use idler::Idler;
pub(super) use outside::POOL_PATIENCE;
pub(super) use state::{Outcome, Rules, Simulation};
