//! The look for deadlocks, leaks and a starved pool, about once a second while anything changes.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use super::census::{Scope, Turn};
use super::rest::Stillness;
use super::tally::{Spot, Suspicion, Trend, Waits};
use crate::driver::Moment;
use crate::inspect::{Shape, TaskKind, TaskState, symbols};
use crate::report::{Report, WaitKind};
use crate::scheduler::monitor;
use crate::scheduler::shared::Shared;
use crate::sys::probe::{self, Probe};
use crate::task::{Phase, Sighting, claim};

const USUAL_GAP: Duration = Duration::from_secs(1);
const LEAST_GAP: Duration = Duration::from_millis(20);
/// A runtime that has rested for this long has its patrol at once, and need not wake for it later.
const REST: Duration = Duration::from_millis(100);
/// The gap is at least this many times what a patrol took, which bounds its share of one core.
const DUTY: u32 = 200;
/// With more tasks than this a patrol would hold the monitor up, so it gets a thread.
const FEW_TASKS: usize = 1000;
/// The same for one that took this long last time.
const QUICK_NANOS: u64 = 500_000;
/// A thread that is about to end, such as the locks' watchdog, only puts off the proof that all are asleep.
const TRIES_AT_STILLNESS: u32 = 4;

pub(in crate::scheduler) struct Patrol {
    /// Something has run since the last one began.
    wanted: AtomicBool,
    /// When the next is due, as a `Moment`.
    due: AtomicU64,
    /// When it is due if the runtime goes on resting.
    due_at_rest: AtomicU64,
    /// The processor time that the last one took, in nanoseconds.
    cost: AtomicU64,
    memory: Mutex<Memory>,
}

impl Default for Patrol {
    fn default() -> Self {
        let (wanted, cost, memory) = Default::default();
        let [due, due_at_rest] = [Moment::NEVER.0; 2].map(AtomicU64::new);
        Self { wanted, due, due_at_rest, cost, memory }
    }
}

#[derive(Default)]
struct Memory {
    trends: HashMap<Spot, Trend>,
    /// The shapes of those reported, so that a thousand alike are one report.
    deadlocks: HashSet<Shape>,
    /// The jobs that a full pool had started, when that was first seen, and whether it has been reported.
    full_pool: Option<(u64, Moment, bool)>,
    stillness: Option<(Stillness, u32)>,
}

/// What a patrol has found. Describing it takes too long for the monitor's thread.
#[derive(Clone)]
enum Finding {
    Ready(Report),
    Leak(Spot),
    LongWait(Spot),
    StarvedPool(Duration),
    AllAsleep,
}

impl Shared {
    /// For a change that the monitor would not see.
    pub(crate) fn request_patrol(&self) {
        if !self.patrol.wanted.load(Relaxed) && !self.patrol.wanted.swap(true, SeqCst) {
            self.bell.parker.unpark();
        }
    }

    /// The monitor's part. Returns when it must be called again.
    pub(in crate::scheduler) fn keep_patrolling(&self, now: Moment, working: bool) -> Moment {
        let Patrol { wanted, due, due_at_rest, cost, .. } = &self.patrol;
        if self.config.simulation.is_some() || self.owner.phase() != Phase::Open {
            return Moment::NEVER;
        }
        if working {
            wanted.store(true, SeqCst);
            due_at_rest.store(Moment::NEVER.0, Relaxed);
        }
        let next = || Moment(due.load(SeqCst).min(due_at_rest.load(Relaxed)));
        if now >= next() {
            due_at_rest.store(Moment::NEVER.0, Relaxed);
            due.store(Moment::NEVER.0, SeqCst);
            wanted.store(false, SeqCst);
            let is_quick = self.live_tasks() <= FEW_TASKS
                && self.guests.present().is_empty()
                && cost.load(Relaxed) < QUICK_NANOS;
            if is_quick {
                let findings = self.patrol();
                if !findings.is_empty() {
                    self.aside(move |shared| shared.report_findings(findings.clone()));
                }
            } else {
                self.aside(|shared| shared.report_findings(shared.patrol()));
            }
        }
        if wanted.load(SeqCst) {
            due.fetch_min((now + self.patrol_gap().max(self.affordable_gap())).0, SeqCst);
        }
        next()
    }

    /// Brings the next patrol forward, or calls it off if there is nobody to look at, so that an idle runtime
    /// has no wake-up.
    pub(in crate::scheduler) fn spare_patrol(&self, now: Moment) {
        // Lowered first, so that a thread which begins to wait is either seen or asks again.
        let was_wanted = self.patrol.wanted.swap(false, SeqCst);
        if self.live_tasks() == 0 && self.sleepers().is_empty() && self.guests.present().is_empty() {
            self.patrol.due.store(Moment::NEVER.0, SeqCst);
        } else if was_wanted {
            self.patrol.wanted.store(true, SeqCst);
            self.patrol.due_at_rest.fetch_min((now + REST.max(self.affordable_gap())).0, Relaxed);
        }
    }

    fn affordable_gap(&self) -> Duration {
        Duration::from_nanos(self.patrol.cost.load(Relaxed)) * DUTY
    }

    fn patrol_gap(&self) -> Duration {
        (self.config.long_wait_threshold / 4).clamp(LEAST_GAP, USUAL_GAP)
    }

    fn patrol(&self) -> Vec<Finding> {
        let cpu_time = || Probe::current().cpu_time().unwrap_or_default();
        let (start, mut findings) = (cpu_time(), Vec::new());
        let (Ok(mut memory), Some(turn)) = (self.patrol.memory.try_lock(), Turn::if_free()) else {
            self.request_patrol();
            return findings;
        };
        let tally = self.tally(self.patrol_gap() / 2, false);
        let waits = [
            self.find_deadlocks(turn, &tally, &mut memory, &mut findings),
            self.find_long_waits(&tally, &mut memory, &mut findings),
            self.find_starved_pool(Moment::now(), &mut memory, &mut findings),
            self.find_all_asleep(&mut memory, &mut findings),
        ];
        self.patrol.cost.store(cpu_time().saturating_sub(start).as_nanos() as u64, Relaxed);
        if let Some(wait) = waits.into_iter().flatten().min() {
            self.patrol.due.fetch_min((Moment::now() + wait.max(self.patrol_gap())).0, SeqCst);
            self.bell.parker.unpark();
        }
        findings
    }

    /// This and the next three give the time after which to look again, even if nothing runs.
    fn find_deadlocks(
        &self,
        turn: Turn,
        tally: &HashMap<Spot, Waits>,
        memory: &mut Memory,
        findings: &mut Vec<Finding>,
    ) -> Option<Duration> {
        if tally.is_empty() {
            return None;
        }
        // Only one that is itself waited for can be in a cycle.
        let takers: HashSet<_> =
            claim::board().iter().filter_map(|queue| Some(queue.claim()?.taker)).collect();
        let may_be_stuck = |id, _, seen: &Sighting| {
            let is_joined = seen.joiner != 0 || seen.family != 0;
            let has_holder =
                seen.note.kind.is_lock() || matches!(seen.note.kind, WaitKind::Join | WaitKind::Scope);
            seen.frozen || takers.contains(&id) || (is_joined && has_holder)
        };
        let census = self.census(turn, Scope::Waiting(&may_be_stuck));
        let mut again = None;
        for (deadlock, stood) in census.deadlocks() {
            // The cycle says more than each of its waits would.
            for link in &deadlock.cycle {
                let party = census
                    .parties
                    .binary_search_by_key(&link.task, |party| party.id)
                    .map(|index| &census.parties[index]);
                if let Some((party, seen)) = party.ok().and_then(|party| Some((party, party.waiting()?))) {
                    memory.trends.entry(Spot::new(party.site, seen)).or_default().reported = true;
                }
            }
            let is_proved = deadlock.doubt.is_none();
            if !is_proved && stood < self.config.long_wait_threshold {
                // One that has only just formed may be proved next time.
                let left = if stood.is_zero() { stood } else { self.config.long_wait_threshold - stood };
                again = again.into_iter().chain([left]).min();
            } else if memory.deadlocks.insert(deadlock.shape()) {
                let report = if is_proved {
                    Report::Deadlock { deadlock }
                } else {
                    Report::PossibleDeadlock { deadlock }
                };
                findings.push(Finding::Ready(report));
            }
        }
        again
    }

    fn find_long_waits(
        &self,
        tally: &HashMap<Spot, Waits>,
        memory: &mut Memory,
        findings: &mut Vec<Finding>,
    ) -> Option<Duration> {
        let threshold = self.config.long_wait_threshold;
        memory.trends.retain(|spot, trend| trend.reported || tally.contains_key(spot));
        let judge = |(&spot, &waits): (&Spot, &Waits)| {
            let trend = memory.trends.entry(spot).or_default();
            findings.extend(trend.judge(spot, waits, threshold).map(|suspicion| match suspicion {
                Suspicion::Leak => Finding::Leak(spot),
                Suspicion::LongWait => Finding::LongWait(spot),
            }));
            threshold.checked_sub(waits.longest).filter(|_| trend.is_ripening(spot, waits))
        };
        tally.iter().filter_map(judge).min()
    }

    fn find_starved_pool(
        &self,
        now: Moment,
        memory: &mut Memory,
        findings: &mut Vec<Finding>,
    ) -> Option<Duration> {
        let pool = self.blocking.load();
        memory.full_pool.take_if(|(started, ..)| *started != pool.started);
        if pool.queued == 0 || pool.idle > 0 {
            return None;
        }
        let (_, since, reported) = memory.full_pool.get_or_insert((pool.started, now, false));
        if now - *since > self.patrol_gap() / 2 && !*reported && self.bell.starved_pool.allows() {
            *reported = true;
            findings.push(Finding::StarvedPool(now - *since));
        }
        (!*reported).then_some(Duration::ZERO)
    }

    fn find_all_asleep(&self, memory: &mut Memory, findings: &mut Vec<Finding>) -> Option<Duration> {
        let earlier = memory.stillness.take();
        // Between two equal sights, so that the count is of the threads that they describe.
        let threads = earlier.as_ref().and_then(|_| probe::threads_in_process());
        let now = self.stillness()?;
        let mut tries = earlier.filter(|(earlier, _)| *earlier == now).map_or(0, |(_, tries)| tries + 1);
        if (1..=TRIES_AT_STILLNESS).contains(&tries)
            && threads == Some(now.threads + usize::from(!monitor::is_on_duty()))
        {
            findings.push(Finding::AllAsleep);
            tries = TRIES_AT_STILLNESS;
        }
        // Without a thread in one of our waits, `main` is awake.
        let again = (tries < TRIES_AT_STILLNESS && !self.sleepers().is_empty()).then_some(Duration::ZERO);
        memory.stillness = Some((now, tries));
        again
    }

    fn report_findings(&self, findings: Vec<Finding>) {
        let describe = |finding| {
            Some(match finding {
                Finding::Ready(report) => report,
                Finding::Leak(spot) => Report::Leak { tasks: self.describe(spot)?, at_shutdown: false },
                Finding::LongWait(spot) => Report::LongWait { tasks: self.describe(spot)? },
                Finding::AllAsleep => Report::AllAsleep { dump: self.dump() },
                Finding::StarvedPool(duration) => {
                    let (pool, mut holders) = (self.blocking.load(), self.dump().groups);
                    holders.retain(|group| {
                        group.kind == TaskKind::Blocking && group.state != TaskState::Unstarted
                    });
                    Report::StarvedPool { threads: pool.busy, queued: pool.queued, duration, holders }
                }
            })
        };
        let reports: Vec<_> = findings.into_iter().filter_map(describe).collect();
        if !reports.is_empty() {
            symbols::unload();
        }
        reports.iter().for_each(|report| self.owner.report(report));
    }
}
