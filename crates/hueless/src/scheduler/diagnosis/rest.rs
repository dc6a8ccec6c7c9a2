//! Whether anything is still going on.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use super::sleepers::Role;
use crate::driver::Moment;
use crate::scheduler::activity::Tick;
use crate::scheduler::shared::Shared;
use crate::scheduler::worker::{Presence, attention};

/// A runtime in which nothing runs, and no timer or descriptor can change that. Two equal ones prove
/// that nothing has run in between.
#[derive(PartialEq, Eq)]
pub(super) struct Stillness {
    turns: Vec<Tick>,
    others: u64,
    /// The threads that this accounts for.
    pub(super) threads: usize,
}

impl Shared {
    /// If every thread that is not a worker is idle, or waits with no wake-up on the way: a number that
    /// differs once any of them has run. Of outside threads it knows only those in our waits.
    pub(crate) fn others_at_rest(&self) -> Option<u64> {
        fence(SeqCst);
        let (pool, sleepers) = (self.blocking.load(), self.sleepers());
        let others =
            || sleepers.iter().map(|(_, sleep)| sleep).filter(|sleep| sleep.about.role != Role::Worker);
        let guests = self.guests.present();
        let waiting = others().filter(|sleep| sleep.about.role == Role::Blocking).count();
        let hosts = self.guests.on_blocking_threads();
        let at_rest = others().all(|sleep| sleep.is_deep)
            && (pool.queued == 0 || pool.idle == 0)
            && waiting + hosts == pool.busy + pool.own_threads;
        let loops = guests.iter().try_fold(0u64, |sum, guest| Some(sum.wrapping_add(guest.rest()?)))?;
        let mut epoch = DefaultHasher::new();
        (pool.started, loops).hash(&mut epoch);
        others().for_each(|sleep| (sleep.about.id, sleep.ordinal).hash(&mut epoch));
        at_rest.then(|| epoch.finish())
    }

    pub(super) fn stillness(&self) -> Option<Stillness> {
        let others = self.others_at_rest()?;
        let (pool, sleepers) = (self.blocking.load(), self.sleepers());
        let count =
            |role| sleepers.iter().filter(|(_, sleep)| sleep.about.role == role && sleep.is_deep).count();
        let present = |presence| self.all_workers().filter(|worker| worker.presence() == presence).count();
        let is_quiet = self.all_workers().all(|worker| {
            let is_called =
                worker.presence() == Presence::Asleep && worker.attention() & !attention::TIME != 0;
            // A wait that keeps fibers from their thread is cancelled in the end, by no timer of the runtime's.
            let may_strand = worker.presence() == Presence::Waiting && worker.fibers() > 0;
            !is_called
                && !may_strand
                && worker.queue.load().is_empty()
                && worker.timers.earliest() == Moment::NEVER
        });
        let is_still = is_quiet
            && present(Presence::Awake) == 0
            && present(Presence::Waiting) == count(Role::Worker)
            && self.main.injector.len() + self.apart.injector.len() == 0
            && self.timers.earliest() == Moment::NEVER
            && !self.poller.has_sources()
            // A loop has timers and descriptors of its own.
            && self.guests.present().is_empty();
        const MONITOR: usize = 1;
        let workers = present(Presence::Asleep) + count(Role::Worker);
        let threads = workers
            + MONITOR
            + pool.idle
            + count(Role::Blocking)
            + count(Role::Outside)
            + self.inspector.threads();
        let turns = self.all_workers().map(|worker| worker.activity.tick()).collect();
        is_still.then_some(Stillness { turns, others, threads })
    }
}
