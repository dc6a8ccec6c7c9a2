//! What a worker does when it has nothing to run: steal, spin, sleep, and in the end retire.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::activity::Tick;
use super::local::Local;
use super::queue::{Lane, shrink};
use super::roster::Side;
use super::worker::{Presence, Worker};
use crate::driver::{Moment, Turn};
use crate::task::context;

/// A sleep and a wake-up cost about twice this, so work that comes sooner is worth spinning for.
const SPIN: Duration = Duration::from_micros(20);
/// A sleep that another thread ends within this would have been better spent spinning.
const SHORT_SLEEP: Duration = Duration::from_micros(80);
/// Pauses between two looks at the others' queues, about 1 µs. Each look costs them a cache miss.
const PAUSES: u32 = 48;
/// A woken task is left to its own worker until that has spent this long on one turn.
const PATIENCE: Duration = Duration::from_micros(10);
/// The same for a lone unstarted task. It may be about to talk to its parent, and as a fiber it could
/// never move back.
const PATIENCE_UNSTARTED: Duration = Duration::from_micros(15);

/// No receiver empties a channel faster than this for each value.
const FASTEST_RECEIVE: Duration = Duration::from_nanos(30);

/// Moving a task to another core costs both cores about this much in cache misses.
const COST_OF_THEFT: Duration = Duration::from_nanos(400);
/// The longest that a thief leaves unstarted tasks alone after those it took were not worth taking.
const LONGEST_TRUCE: Duration = Duration::from_micros(200);

/// Keeps a thief from slowing a worker that spawns tasks faster than they can be moved.
#[derive(Default)]
pub(super) struct Truce {
    /// When the last loot should still have been running, had it been worth taking.
    worth_until: Cell<Option<Moment>>,
    length: Cell<Duration>,
    until: Cell<Moment>,
}

impl Truce {
    /// Called on running out of work. Each poor theft in a row doubles the truce.
    fn review(&self, now: Moment) {
        if let Some(worth_until) = self.worth_until.take() {
            let doubled = (self.length.get() * 2).clamp(PATIENCE, LONGEST_TRUCE);
            self.length.set(if now < worth_until { doubled } else { Duration::ZERO });
            self.until.set(now + self.length.get());
        }
    }
}

/// A worker whose last tasks we will take if it makes no progress.
#[derive(Clone, Copy)]
struct Suspect {
    index: u32,
    tick: Tick,
    since: Moment,
}

impl Local<'_> {
    /// Returns when there may be something to do, or false if the thread should end.
    #[inline(never)]
    pub(super) fn wait_for_work(&self) -> bool {
        let idle_since = Moment::now();
        self.note_upkeep(idle_since);
        self.pacing.measure(idle_since, &self.worker.hints.turn_cost);
        self.truce.review(idle_since);
        if self.gather(idle_since) {
            return true;
        }
        let assignment = self.assignment.get();
        let unattached = self.worker.fibers() == 0;
        if assignment.dismissed && unattached {
            return false;
        }
        let is_spare = !self.shared.is_lasting(self.worker) && assignment.crew() != Some(Side::Main);
        let retire_at =
            if is_spare && unattached { idle_since + self.shared.config.keep_alive } else { Moment::NEVER };

        self.worker.hints.idle.store(true, Relaxed);
        self.worker.hints.busy.store(false, Relaxed);
        let now = match assignment.crew() {
            Some(side) => self.search_with_crew(side, idle_since, retire_at),
            None => self.sleep(idle_since, retire_at, None),
        };
        self.worker.hints.idle.store(false, Relaxed);
        self.busy_since.set(now);
        self.fiber_floor.set(0);
        self.pacing.resume(now);
        !(now >= retire_at && self.try_retire())
    }

    fn try_retire(&self) -> bool {
        let carried = self.carried.take();
        let unburdened = carried.is_none();
        self.carried.set(carried);
        unburdened && self.shared.roster.retire(self.shared, self.worker)
    }

    /// Returns the time at which the search ended.
    fn search_with_crew(&self, side: Side, start: Moment, retire_at: Moment) -> Moment {
        let crew = self.shared.crew(side);
        // Events are dispatched while we count as searching, so that they wake at most one other worker.
        let polled: Cell<Option<Turn<'_>>> = Cell::new(None);
        let now = Cell::new(start);
        let search = |searchers: usize| {
            let woke_tasks = polled.take().is_some_and(|turn| self.dispatch_io(turn));
            let may_spin = self.shared.config.may_spin && searchers <= crew.size().div_ceil(2);
            (woke_tasks || self.search(side, &now, may_spin) || now.get() >= retire_at).then(|| now.get())
        };
        let sleep = || {
            let mut turn = (side == Side::Main).then(|| self.shared.poller.try_turn()).flatten();
            now.set(self.sleep(now.get(), retire_at, turn.as_mut()));
            polled.set(turn);
        };
        let ended = crew.find(self.worker.index, search, sleep);
        self.wake_foreigners();
        ended
    }

    fn search(&self, side: Side, now: &Cell<Moment>, may_spin: bool) -> bool {
        let give_up = now.get() + SPIN;
        if may_spin {
            self.let_receiver_drain(now);
        }
        let mut suspect = None;
        loop {
            if self.worker.attention() != 0
                || !self.worker.queue.load().is_empty()
                || now.get() >= self.next_chore()
                || self.take_injected(side)
                || (side == Side::Main && self.steal(now.get(), may_spin.then_some(&mut suspect)))
            {
                return true;
            }
            let expects_work = self.spinning_pays.get() || suspect.is_some();
            // Sleeping now would only make the spawner pay for a wake-up.
            let in_truce =
                now.get() < self.truce.until.get() && self.peers().any(|peer| peer.queue.load().fresh() > 0);
            if !may_spin || !(in_truce || (expects_work && now.get() < give_up)) {
                return false;
            }
            for _ in 0..PAUSES {
                if self.worker.attention() != 0 {
                    break;
                }
                std::hint::spin_loop();
            }
            now.set(Moment::now());
        }
    }

    /// A sender that comes back for each free place costs its receiver on another core a wake-up and a
    /// cache miss a value. Waiting a little, while the receiver has plenty, makes those once a batch.
    fn let_receiver_drain(&self, now: &Cell<Moment>) {
        let backlog = context::with(|context| context.backlog.take());
        if backlog > 0 && self.spinning_pays.get() {
            let until = now.get() + (FASTEST_RECEIVE * backlog.into()).min(PATIENCE);
            while now.get() < until {
                std::hint::spin_loop();
                now.set(Moment::now());
            }
        }
    }

    /// Without a `suspect` to keep, it has no patience.
    fn steal(&self, now: Moment, mut suspect: Option<&mut Option<Suspect>>) -> bool {
        let watched = suspect.as_mut().and_then(|suspect| suspect.take());
        for victim in self.peers() {
            let load = victim.queue.load();
            let (lane, patience) = if load.woken() > 1 && victim.is_backlog(load) {
                (Lane::Woken, Duration::ZERO)
            } else if load.fresh() > 0 && (suspect.is_none() || now >= self.truce.until.get()) {
                (Lane::Fresh, if load.fresh() > 1 { Duration::ZERO } else { PATIENCE_UNSTARTED })
            } else if load.woken() > 0 {
                (Lane::Woken, PATIENCE)
            } else if load.placed() > 0 && victim.activity.tick().is_in_task() {
                (Lane::Placed, PATIENCE_UNSTARTED)
            } else {
                continue;
            };
            if let Some(suspect) = &mut suspect
                && !patience.is_zero()
            {
                let (index, tick) = (victim.index, victim.activity.tick());
                let same = watched.filter(|watched| (watched.index, watched.tick) == (index, tick));
                if same.is_none_or(|watched| now - watched.since < patience) {
                    **suspect = same.or(**suspect).or(Some(Suspect { index, tick, since: now }));
                    continue;
                }
            }
            if self.rob(victim, lane, now) {
                return true;
            }
        }
        false
    }

    fn rob(&self, victim: &Worker, lane: Lane, now: Moment) -> bool {
        let mut loot = self.batch.take();
        victim.queue.steal(lane, &mut loot);
        let any = !loot.is_empty();
        if any {
            self.note_steal(victim, loot.len());
        }
        if any && lane == Lane::Fresh {
            self.truce.worth_until.set(Some(now + COST_OF_THEFT * loot.len() as u32));
        }
        // One is kept out of the queue, where the victim could steal it back.
        self.carried.set(if lane == Lane::Fresh { loot.pop() } else { any.then(|| loot.remove(0)) });
        if !loot.is_empty() {
            self.push_all(&mut loot, lane);
        }
        self.batch.set(loot);
        any
    }

    fn next_chore(&self) -> Moment {
        self.worker.timers.earliest().min(self.strands.tidy_at())
    }

    /// Sleeps, in the poller if given the turn, and returns the time afterwards.
    fn sleep(&self, now: Moment, retire_at: Moment, turn: Option<&mut Turn<'_>>) -> Moment {
        let limit = self.next_chore().min(retire_at).limit_from(now);
        let polls = turn.is_some();
        self.shrink_queues();
        let called = !self.worker.may_sleep()
            || match turn {
                Some(turn) => self.worker.parker.park_elsewhere(|| turn.poll(limit)),
                None => self.worker.parker.park(limit),
            };
        self.wake_up();
        let woke = Moment::now();
        self.spinning_pays.set(called && woke - now < SHORT_SLEEP);
        if polls && !called {
            self.pacing.io.done(woke);
        }
        woke
    }

    /// Gives back the memory that a burst has left.
    fn shrink_queues(&self) {
        shrink(&mut self.fibers.borrow_mut());
        self.worker.queue.shrink();
    }

    pub(super) fn wake_up(&self) {
        self.worker.set_presence(Presence::Awake);
        self.shared.bell.ring_if_dozing();
        self.follow_recorder();
    }
}
