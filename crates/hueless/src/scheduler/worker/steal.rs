//! Chooses whose tasks an idle worker takes, and when.

use std::time::Duration;

use super::activity::Tick;
use super::handle::Worker;
use crate::driver::Moment;
use crate::scheduler::queue::{Lane, QueueSet};
use crate::task::Runnable;

/// A woken task is left to its own worker until that has spent this long on one turn.
const PATIENCE: Duration = Duration::from_micros(10);
/// The same for a lone unstarted task, which may be about to talk to its parent.
const PATIENCE_UNSTARTED: Duration = Duration::from_micros(15);

pub(super) struct Thief {
    index: u32,
    /// Chooses where to begin, so that thieves do not all pick on the same worker.
    random: fastrand::Rng,
    watched: Option<Watched>,
}

/// A worker whose last tasks we will take if it makes no progress.
#[derive(Clone, Copy)]
struct Watched {
    index: u32,
    tick: Tick,
    since: Moment,
}

impl Thief {
    pub(super) fn new(index: u32) -> Self {
        Self { index, random: fastrand::Rng::with_seed(index.into()), watched: None }
    }

    pub(super) fn is_watching(&self) -> bool {
        self.watched.is_some()
    }

    pub(super) fn forget_victim(&mut self) {
        self.watched = None;
    }

    /// Moves tasks to the empty `batch`, and returns their worker and lane. With `may_wait`, tasks that their
    /// own worker will probably run soon are left for a later call.
    pub(super) fn steal(
        &mut self,
        queues: &QueueSet<Worker>,
        now: Moment,
        may_wait: bool,
        batch: &mut Vec<Runnable>,
    ) -> Option<(u32, Lane)> {
        let (watched, me) = (self.watched.take(), self.index);
        let first = self.random.usize(..queues.permits());
        let holders = (first..queues.permits()).chain(0..first).filter_map(|permit| queues.holder(permit));
        for victim in holders.filter(|victim| victim.index != me) {
            let load = victim.queue.load();
            let (lane, patience) = if load.woken() > 1 && victim.is_backlog(load) {
                (Lane::Woken, Duration::ZERO)
            } else if load.fresh() > 0 {
                (Lane::Fresh, if load.fresh() > 1 { Duration::ZERO } else { PATIENCE_UNSTARTED })
            } else if load.woken() > 0 {
                (Lane::Woken, PATIENCE)
            } else {
                continue;
            };
            if may_wait && !patience.is_zero() {
                let (index, tick) = (victim.index, victim.activity.tick());
                let same = watched.filter(|watched| (watched.index, watched.tick) == (index, tick));
                if same.is_none_or(|watched| now - watched.since < patience) {
                    self.watched = same.or(self.watched).or(Some(Watched { index, tick, since: now }));
                    continue;
                }
            }
            victim.queue.steal(lane, batch);
            if !batch.is_empty() {
                return Some((victim.index, lane));
            }
        }
        None
    }
}
