//! The scan for deadlocks, leaks and a starved pool, about once a second while anything changes.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::quiescence::{Quiescence, quiescence};
use super::suspects::Suspects;
use super::wait_counts::{self, Trend, WaitSite, Waits, count_waits};
use crate::driver::Moment;
use crate::inspect::dump::cycles::Shape;
use crate::inspect::dump::gather::dump;
use crate::inspect::dump::record::{TaskRecord, position};
use crate::inspect::dump::task_list::{ListGuard, Scope, TaskList, list_tasks};
use crate::inspect::dump::{Link, TaskKind, TaskState, symbols};
use crate::report::{Report, TaskId, WaitKind};
use crate::scheduler::Scheduler;
use crate::scheduler::threads::monitor;
use crate::scheduler::wait::blocked;
use crate::sys::probe::{self, Probe};
use crate::task::Phase;

const USUAL_GAP: Duration = Duration::from_secs(1);
const LEAST_GAP: Duration = Duration::from_millis(20);
/// A runtime that has rested for this long has its scan at once, and need not wake for it later.
const REST: Duration = Duration::from_millis(100);
/// The gap is at least this many times what a scan took, which bounds its share of one core.
const DUTY: u32 = 200;
/// With more tasks than this a scan would hold the monitor up, so it gets a thread.
const FEW_TASKS: usize = 1000;
/// The same for one that took this long last time.
const QUICK_NANOS: u64 = 500_000;
/// A thread that is about to end, such as the locks' watchdog, only puts off the proof that all are asleep.
const TRIES_AT_QUIESCENCE: u32 = 4;

pub(crate) struct DeadlockScan {
    /// Threads that wake no task, such as the inspector's.
    pub(crate) idle_threads: AtomicUsize,
    /// When the next is due, as a `Moment`.
    due: AtomicU64,
    /// When it is due if the runtime goes on resting.
    due_at_rest: AtomicU64,
    /// The processor time that the last one took, in nanoseconds.
    cost: AtomicU64,
    history: Mutex<History>,
}

impl Default for DeadlockScan {
    fn default() -> Self {
        let (idle_threads, cost, history) = Default::default();
        let [due, due_at_rest] = [Moment::NEVER.0; 2].map(AtomicU64::new);
        Self { idle_threads, due, due_at_rest, cost, history }
    }
}

#[derive(Default)]
struct History {
    trends: HashMap<WaitSite, Trend>,
    /// The shapes of those reported, so that a thousand alike are one report.
    deadlocks: HashSet<Shape>,
    /// The places at which the latest scan has found a cycle, or a wait that nothing can end.
    stuck: HashSet<WaitSite>,
    /// The jobs that a full pool had started, when that was first seen, and whether it has been reported.
    full_pool: Option<(u64, Moment, bool)>,
    quiescence: Option<(Quiescence, u32)>,
}

impl History {
    /// Notes that tasks are stuck at `place`. Returns whether a report `is_due`, and is the first that says so.
    fn explain(&mut self, place: WaitSite, is_due: bool) -> bool {
        self.stuck.insert(place);
        let trend = self.trends.entry(place).or_default();
        trend.reported |= is_due;
        is_due && !std::mem::replace(&mut trend.explained, true)
    }
}

/// What a scan has found. Describing it takes too long for the monitor's thread.
enum Finding {
    Ready(Report),
    Leak(WaitSite),
    Stuck { place: WaitSite, tasks: HashSet<TaskId>, holders: Vec<Link> },
    LongWait(WaitSite),
    StarvedPool(Duration),
    AllAsleep,
}

impl DeadlockScan {
    /// The monitor's part. Returns when it must be called again.
    pub(crate) fn tick(self: &Arc<Self>, scheduler: &Scheduler, now: Moment, is_busy: bool) -> Moment {
        let (Self { due, due_at_rest, cost, .. }, wanted) = (&**self, &scheduler.monitor.scan_wanted);
        if scheduler.schedule().is_some() || scheduler.owner.phase() != Phase::Open {
            return Moment::NEVER;
        }
        if is_busy {
            wanted.store(true, SeqCst);
            due_at_rest.store(Moment::NEVER.0, Relaxed);
        }
        let next = || Moment(due.load(SeqCst).min(due_at_rest.load(Relaxed)));
        if now >= next() {
            due_at_rest.store(Moment::NEVER.0, Relaxed);
            due.store(Moment::NEVER.0, SeqCst);
            wanted.store(false, SeqCst);
            let is_quick = scheduler.live_tasks() <= FEW_TASKS
                && scheduler.event_loops.all().is_empty()
                && cost.load(Relaxed) < QUICK_NANOS;
            if is_quick {
                let findings = self.scan(scheduler);
                if !findings.is_empty() {
                    scheduler.in_background(|scheduler| report_findings(scheduler, findings));
                }
            } else {
                let this = self.clone();
                scheduler.in_background(move |scheduler| report_findings(scheduler, this.scan(scheduler)));
            }
        }
        if wanted.load(SeqCst) {
            due.fetch_min((now + usual_gap(scheduler).max(self.affordable_gap())).0, SeqCst);
        }
        next()
    }

    /// Brings the next scan forward, or calls it off if there is nobody to look at, so that an idle runtime
    /// has no wake-up.
    pub(crate) fn on_idle(&self, scheduler: &Scheduler, now: Moment) {
        let wanted = &scheduler.monitor.scan_wanted;
        // Lowered first, so that a thread which begins to wait is either seen or asks again.
        let was_wanted = wanted.swap(false, SeqCst);
        let has_no_waiters =
            || blocked::threads_of(scheduler).is_empty() && scheduler.event_loops.all().is_empty();
        if scheduler.live_tasks() == 0 && has_no_waiters() {
            self.due.store(Moment::NEVER.0, SeqCst);
        } else if was_wanted {
            wanted.store(true, SeqCst);
            self.due_at_rest.fetch_min((now + REST.max(self.affordable_gap())).0, Relaxed);
        }
    }

    fn affordable_gap(&self) -> Duration {
        Duration::from_nanos(self.cost.load(Relaxed)) * DUTY
    }

    fn scan(&self, scheduler: &Scheduler) -> Vec<Finding> {
        let cpu_time = || Probe::current().cpu_time().unwrap_or_default();
        let (start, mut findings, gap) = (cpu_time(), Vec::new(), usual_gap(scheduler));
        let (Ok(mut history), Some(guard)) = (self.history.try_lock(), ListGuard::try_lock()) else {
            scheduler.monitor.request_scan();
            return findings;
        };
        let counts = count_waits(scheduler, gap / 2, false);
        let waits = [
            find_deadlocks(scheduler, guard, &counts, &mut history, &mut findings),
            find_long_waits(scheduler, &counts, &mut history, &mut findings),
            find_starved_pool(scheduler, Moment::now(), &mut history, &mut findings),
            find_all_asleep(scheduler, self.idle_threads.load(SeqCst), &mut history, &mut findings),
        ];
        self.cost.store(cpu_time().saturating_sub(start).as_nanos() as u64, Relaxed);
        if let Some(wait) = waits.into_iter().flatten().min() {
            self.due.fetch_min((Moment::now() + wait.max(gap)).0, SeqCst);
            scheduler.monitor.parker.unpark();
        }
        findings
    }
}

fn usual_gap(scheduler: &Scheduler) -> Duration {
    (scheduler.config.long_wait_threshold / 4).clamp(LEAST_GAP, USUAL_GAP)
}

/// This and the next three give the time after which to look again, even if nothing runs.
fn find_deadlocks(
    scheduler: &Scheduler,
    guard: ListGuard,
    counts: &HashMap<WaitSite, Waits>,
    history: &mut History,
    findings: &mut Vec<Finding>,
) -> Option<Duration> {
    history.stuck.clear();
    if counts.is_empty() {
        return None;
    }
    let suspects = Suspects::new(scheduler, counts);
    let list = list_tasks(scheduler, guard, Scope::Waiting(&|id, _, seen| suspects.includes(id, seen)));
    let threshold = scheduler.config.long_wait_threshold;
    let mut again = None;
    let mut is_due = |stood: Duration| {
        // One that has only just formed may be proved next time.
        let left = threshold.checked_sub(stood).filter(|left| !left.is_zero());
        again = again.into_iter().chain(left.map(|left| if stood.is_zero() { stood } else { left })).min();
        left.is_none()
    };
    for (deadlock, stood) in list.deadlocks() {
        let is_proved = deadlock.doubt.is_none();
        let is_due = is_proved || is_due(stood);
        // The cycle says more than each of its waits would.
        let members = deadlock.cycle.iter().filter_map(|link| position(&list.records, link.task));
        members
            .filter_map(|index| wait_site(&list.records[index]))
            .for_each(|place| _ = history.explain(place, is_due));
        if is_due && history.deadlocks.insert(deadlock.shape()) {
            let report =
                if is_proved { Report::Deadlock { deadlock } } else { Report::PossibleDeadlock { deadlock } };
            findings.push(Finding::Ready(report));
        }
    }
    find_stuck_channels(&list, &mut is_due, history, findings);
    again
}

/// The sends and receives that nothing can end, unless a cycle has explained their place.
fn find_stuck_channels(
    list: &TaskList,
    is_due: &mut dyn FnMut(Duration) -> bool,
    history: &mut History,
    findings: &mut Vec<Finding>,
) {
    let mut places: HashMap<WaitSite, Vec<_>> = HashMap::new();
    for wait in list.stuck_waits() {
        let place = wait_site(&list.records[wait.waiter]).filter(|place| !history.stuck.contains(place));
        // On a guess, a send is better called a long wait.
        let place = place.filter(|place| place.kind == WaitKind::Receive || !wait.is_guess);
        place.into_iter().for_each(|place| places.entry(place).or_default().push(wait));
    }
    for (place, mut waits) in places {
        waits.retain(|wait| is_due(wait.stood));
        if history.explain(place, !waits.is_empty()) {
            let first = waits[0];
            let holders = if first.holders.is_empty() { &[first.waiter][..] } else { &first.holders };
            let holders = holders.iter().map(|&index| list.records[index].link()).collect();
            let tasks = waits.iter().map(|wait| list.records[wait.waiter].id).collect();
            findings.push(Finding::Stuck { place, tasks, holders });
        }
    }
}

fn wait_site(record: &TaskRecord) -> Option<WaitSite> {
    Some(WaitSite::new(record.site, record.waiting()?))
}

fn find_long_waits(
    scheduler: &Scheduler,
    counts: &HashMap<WaitSite, Waits>,
    history: &mut History,
    findings: &mut Vec<Finding>,
) -> Option<Duration> {
    let threshold = scheduler.config.long_wait_threshold;
    history.trends.retain(|place, trend| trend.reported || counts.contains_key(place));
    let judge = |(&place, &waits): (&WaitSite, &Waits)| {
        let trend = history.trends.entry(place).or_default();
        findings.extend(trend.judge(place, waits, threshold, history.stuck.contains(&place)).map(
            |finding| match finding {
                wait_counts::Finding::Leak => Finding::Leak(place),
                wait_counts::Finding::LongWait => Finding::LongWait(place),
            },
        ));
        threshold.checked_sub(waits.longest).filter(|_| trend.may_yet_be_reported(place, waits))
    };
    counts.iter().filter_map(judge).min()
}

fn find_starved_pool(
    scheduler: &Scheduler,
    now: Moment,
    history: &mut History,
    findings: &mut Vec<Finding>,
) -> Option<Duration> {
    let pool = scheduler.pool.load();
    history.full_pool.take_if(|(started, ..)| *started != pool.started);
    if pool.queued == 0 || pool.has_job_to_start() {
        return None;
    }
    let (_, since, reported) = history.full_pool.get_or_insert((pool.started, now, false));
    if now - *since > usual_gap(scheduler) / 2 && !*reported && scheduler.report_limits.starved_pool.allows()
    {
        *reported = true;
        findings.push(Finding::StarvedPool(now - *since));
    }
    (!*reported).then_some(Duration::ZERO)
}

fn find_all_asleep(
    scheduler: &Scheduler,
    idle_threads: usize,
    history: &mut History,
    findings: &mut Vec<Finding>,
) -> Option<Duration> {
    let earlier = history.quiescence.take();
    // Between two equal snapshots, so that the count is of the threads that they describe.
    let threads = earlier.as_ref().and_then(|_| probe::threads_in_process());
    let now = quiescence(scheduler)?;
    let mut tries = earlier.filter(|(earlier, _)| *earlier == now).map_or(0, |(_, tries)| tries + 1);
    if (1..=TRIES_AT_QUIESCENCE).contains(&tries)
        && threads == Some(now.threads + idle_threads + usize::from(!monitor::is_this_thread()))
    {
        findings.push(Finding::AllAsleep);
        tries = TRIES_AT_QUIESCENCE;
    }
    // Without a thread in one of our waits, `main` is awake.
    let again =
        (tries < TRIES_AT_QUIESCENCE && !blocked::threads_of(scheduler).is_empty()).then_some(Duration::ZERO);
    history.quiescence = Some((now, tries));
    again
}

fn report_findings(scheduler: &Scheduler, findings: Vec<Finding>) {
    let describe = |finding| {
        Some(match finding {
            Finding::Ready(report) => report,
            Finding::Leak(place) => Report::Leak {
                tasks: wait_counts::describe(scheduler, place)?,
                at_shutdown: false,
                holders: Vec::new(),
            },
            Finding::Stuck { place, tasks, holders } => {
                let tasks = wait_counts::describe_some(scheduler, place, |id| tasks.contains(&id))?;
                Report::Leak { tasks, at_shutdown: false, holders }
            }
            Finding::LongWait(place) => Report::LongWait { tasks: wait_counts::describe(scheduler, place)? },
            Finding::AllAsleep => Report::AllAsleep { dump: dump(scheduler) },
            Finding::StarvedPool(duration) => {
                let (pool, mut holders) = (scheduler.pool.load(), dump(scheduler).groups);
                holders
                    .retain(|group| group.kind == TaskKind::Blocking && group.state != TaskState::Unstarted);
                Report::StarvedPool { threads: pool.running, queued: pool.queued, duration, holders }
            }
        })
    };
    let reports: Vec<_> = symbols::unload_after(|| findings.into_iter().filter_map(describe).collect());
    reports.iter().for_each(|report| scheduler.owner.report(report));
}
