//! The thread that notices a stuck worker and has its work done by another.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, fence};
use std::time::Duration;

use super::activity::Tick;
use super::ebb::Ebb;
use super::roster::Side;
use super::shared::Shared;
use super::sites::History;
use super::verdict::Watch;
use super::worker::{Presence, Worker, attention};
use crate::driver::Moment;
use crate::report::{Report, StallKind, TaskInfo};
use crate::sys::probe::Probe;
use crate::sys::{Parker, Stamp};
use crate::task;

/// Between looks while work runs. It bounds how long a blocked thread keeps its seat.
const PERIOD: Duration = Duration::from_millis(1);
/// Between looks just after a handoff, since the next task in line often blocks too.
const ALERT_PERIOD: Duration = Duration::from_micros(80);
/// Between looks when the only threads awake are known to be stuck.
const SLOW_PERIOD: Duration = Duration::from_millis(10);
/// How long it goes on looking after the last work, which saves workers a system call to wake it.
const LINGER: Duration = Duration::from_millis(5);
/// A turn this long is a stall: its site is marked, and if it computes it loses its seat.
const STALL: Duration = Duration::from_millis(10);
/// How long a marked task computes before the apart crew gets another thread. More threads finish
/// nothing sooner, so this doubles with each round that has been added.
const APART_PATIENCE: Duration = Duration::from_millis(100);
const FADE_PERIOD: Duration = Duration::from_millis(100);
/// The least time between two reports of one site, or of one shortage.
const REPORT_GAP: Duration = Duration::from_secs(10);

/// How other threads reach the monitor.
#[derive(Default)]
pub(super) struct Bell {
    pub(super) parker: Arc<Parker>,
    dozing: AtomicBool,
    pub(super) no_stack: RateLimit,
    pub(super) no_thread: RateLimit,
    pub(super) starved_pool: RateLimit,
}

impl Bell {
    /// Call it after a `SeqCst` change that the monitor must see: it checks again once it has said it dozes.
    #[inline]
    pub(super) fn ring_if_dozing(&self) {
        if self.dozing.load(SeqCst) {
            self.ring();
        }
    }

    #[cold]
    fn ring(&self) {
        // Nobody has kept the time meanwhile.
        Stamp::now();
        if self.dozing.swap(false, SeqCst) {
            self.parker.unpark();
        }
    }
}

#[derive(Default)]
pub(super) struct RateLimit(AtomicU64);

impl RateLimit {
    pub(super) fn allows(&self) -> bool {
        let now = Moment::now();
        self.0.fetch_update(Relaxed, Relaxed, |next| (now.0 >= next).then_some((now + REPORT_GAP).0)).is_ok()
    }
}

pub(super) fn start(shared: &Shared) -> io::Result<()> {
    shared.start_thread("hueless-monitor", |shared| {
        Monitor::new(shared).run();
        DUTY.take();
    })
}

thread_local!(static DUTY: RefCell<Option<Arc<Shared>>> = const { RefCell::new(None) });

pub(super) fn is_on_duty() -> bool {
    DUTY.with_borrow(Option::is_some)
}

/// If this thread is the monitor, has another take over. A waker or a hook that it called is about to wait.
///
/// If none can be started it fires the timers, which the wait may need, and returns when to ask again.
pub(super) fn step_down() -> Option<Duration> {
    let _ = DUTY.try_with(|duty| duty.borrow_mut().take_if(|shared| start(shared).is_ok()));
    let shared = DUTY.try_with(|duty| duty.borrow().clone()).ok()??;
    shared.timers.fire(Moment::now());
    Some(PERIOD)
}

/// What one look has found.
struct Findings {
    /// Some worker is, or may be, doing useful work.
    working: bool,
    stuck: bool,
    /// The first deadline among timers whose own thread cannot fire them.
    next_timer: Moment,
}

struct Monitor<'a> {
    shared: &'a Shared,
    /// By worker index.
    watches: Vec<Watch>,
    history: History,
    stall_reports: HashMap<usize, Moment>,
    alert_until: Moment,
    fade_at: Moment,
    poller_turns: u64,
    short_since: Option<Moment>,
}

impl<'a> Monitor<'a> {
    fn new(shared: &'a Shared) -> Self {
        let (watches, history, stall_reports, alert_until, fade_at) = Default::default();
        Self {
            shared,
            watches,
            history,
            stall_reports,
            alert_until,
            fade_at,
            poller_turns: 0,
            short_since: None,
        }
    }

    fn run(mut self) {
        let bell = &self.shared.bell;
        let (mut worked_at, mut look_at) = (Moment::now(), Moment::now());
        let (mut next_timer, mut ebb) = (Moment::NEVER, Ebb::default());
        DUTY.set(Some(self.shared.to_arc()));
        while !self.shared.is_stopped() {
            let now = Moment::now();
            Stamp::now();
            self.shared.timers.fire(now);
            let mut working = false;
            if is_on_duty() && now >= look_at.min(next_timer) {
                // Said before the look, so that a worker which wakes is either seen or rings.
                let may_doze = now - worked_at >= LINGER;
                bell.dozing.store(may_doze, SeqCst);
                fence(SeqCst);
                let Some(findings) = self.look(now) else { return };
                next_timer = findings.next_timer;
                look_at = if findings.working || !may_doze {
                    bell.dozing.store(false, SeqCst);
                    now + if now < self.alert_until { ALERT_PERIOD } else { PERIOD }
                } else if findings.stuck {
                    now + SLOW_PERIOD
                } else {
                    self.shared.spare_patrol(now);
                    Moment::NEVER
                };
                working = findings.working || !may_doze;
                worked_at = if findings.working { now } else { worked_at };
            }
            if !is_on_duty() {
                return;
            }
            let was_dozing = look_at > now + PERIOD;
            let trim_at = ebb.follow(self.shared, now, look_at == Moment::NEVER);
            let patrol_at = self.shared.keep_patrolling(now, working);
            // Its report may have made us step down, and the parker is then the successor's.
            if !is_on_duty() {
                return;
            }
            let wake_at =
                look_at.min(next_timer).min(patrol_at.min(trim_at)).min(self.shared.timers.earliest());
            bell.parker.park(wake_at.limit_from(Moment::now()));
            if was_dozing && !bell.dozing.load(SeqCst) {
                worked_at = Moment::now();
                look_at = worked_at + PERIOD;
            }
        }
    }

    /// Gives `None` if this thread has stepped down meanwhile.
    fn look(&mut self, now: Moment) -> Option<Findings> {
        let shared = self.shared;
        let mut findings = Findings { working: false, stuck: false, next_timer: Moment::NEVER };
        for worker in shared.all_workers() {
            if self.watches.len() <= worker.index as usize {
                self.watches.resize_with(worker.index as usize + 1, Watch::default);
            }
            let is_away = match worker.presence() {
                Presence::Asleep => false,
                // A spare that has retired may have left timers.
                Presence::Gone => true,
                Presence::Awake => self.examine(worker, now, &mut findings),
                Presence::Waiting => {
                    // Time spent in our own wait is no stall.
                    self.watches[worker.index as usize] = Watch::default();
                    true
                }
            };
            if is_away {
                worker.timers.fire(now);
                is_on_duty().then_some(())?;
                findings.next_timer = findings.next_timer.min(worker.timers.earliest());
            }
        }
        findings.working |= self.keep_staffed(now);
        findings.working |= self.keep_polling();
        if shared.marks.any() && now >= self.fade_at {
            self.fade_at = now + FADE_PERIOD;
            self.history.fade(&shared.marks, now);
        }
        is_on_duty().then_some(findings)
    }

    /// Sees that somebody takes I/O events. Returns whether it has had to send a worker.
    fn keep_polling(&mut self) -> bool {
        let Shared { poller, main, .. } = self.shared;
        if !poller.is_neglected(&mut self.poller_turns) {
            return false;
        }
        let any_awake = main.holders().any(|worker| worker.presence() != Presence::Asleep);
        // With all asleep, a source may be added by a thread that is not a worker, and we may be dozing.
        if main.has_sleepers() && (poller.has_sources() || !any_awake) {
            main.notify();
            return true;
        }
        // Every seat is vacant. The threads that left them may be waiting for I/O themselves.
        if main.holders().next().is_none()
            && let Some(mut turn) = poller.try_turn()
        {
            turn.poll(Some(Duration::ZERO));
            let mut woken = Vec::new();
            turn.collect(&mut woken);
            woken.into_iter().for_each(task::wake);
        }
        false
    }

    /// Returns whether the worker has been in one task since the last look.
    fn examine(&mut self, worker: &Worker, now: Moment, findings: &mut Findings) -> bool {
        let Some(probe) = *worker.probe.lock() else { return false };
        let (shared, tick) = (self.shared, worker.activity.tick());
        let watch = &mut self.watches[worker.index as usize];
        if !watch.is_same_turn(tick, probe, now) {
            findings.working = true;
            worker.remind(attention::TIME);
            // It may be only a page fault or the allocator's lock, so look again before acting.
            if now >= self.alert_until
                && tick.is_in_task()
                && watch.was_mostly_off_core()
                && watch.is_blocked(probe)
            {
                self.alert_until = now + ALERT_PERIOD;
            }
            return false;
        }
        let seat = shared.roster.seat_of(shared, worker);
        *if seat.is_some() { &mut findings.working } else { &mut findings.stuck } = true;
        let age = watch.age(now);
        let may_mark = !watch.marked && age >= STALL;
        let may_report = !watch.reported && age >= shared.config.stall_threshold;
        // Until it is marked, its siblings go on stalling threads, so the pace stays up.
        findings.working |= !watch.marked;
        if seat.is_none() && !may_mark && !may_report {
            return true;
        }

        watch.sample(probe, now);
        let (blocked, computed) = (watch.is_blocked(probe), watch.computed());
        let Some(task) = worker.activity.task(tick) else { return false };
        let stalled = blocked || computed >= STALL;
        watch.marked |= may_mark && stalled;
        watch.reported |= may_report && stalled;
        // A second thread would make a test's schedule depend on how fast the machine is.
        let rescues = shared.config.simulation.is_none();
        if may_mark && stalled && rescues {
            self.history.mark(&shared.marks, task::kind_key(&task), now);
        }
        if let Some(side) = seat.filter(|_| rescues) {
            self.hand_off(worker, side, blocked, computed, now);
        }
        if may_report && stalled {
            let kind = if blocked { StallKind::Blocked } else { StallKind::Computing };
            self.report_stall(Stall { worker: worker.index, tick, probe, task, kind, duration: age }, now);
        }
        true
    }

    fn hand_off(&mut self, worker: &Worker, side: Side, blocked: bool, computed: Duration, now: Moment) {
        let crew = self.shared.crew(side);
        let patience = match side {
            Side::Main => STALL,
            Side::Apart => {
                let rounds = self.watches.iter().filter(|watch| watch.hogs_apart).count() / crew.size();
                APART_PATIENCE * (1 << rounds.min(8))
            }
        };
        // A thread that computes is using its seat. It loses it only if that lets something else run.
        let holds_up_work = !crew.has_sleepers() && (side == Side::Main || crew.injector.len() > 0);
        if blocked || (computed >= patience && holds_up_work) {
            self.watches[worker.index as usize].hogs_apart = !blocked && side == Side::Apart;
            self.shared.roster.set_aside(self.shared, worker);
            self.alert_until = now + PERIOD;
        } else if !worker.queue.load().is_empty() {
            crew.notify();
        }
    }

    /// Fills seats that could not be filled when they fell vacant. Returns whether it must try again.
    fn keep_staffed(&mut self, now: Moment) -> bool {
        let shared = self.shared;
        let apart_waits = shared.apart.injector.len() > 0 && shared.apart.vacancy().is_some();
        let refusal =
            (apart_waits || shared.main.vacancy().is_some()).then(|| shared.roster.staff(shared).err());
        let Some(error) = refusal.flatten() else {
            self.short_since = None;
            return false;
        };
        let short_for = now - *self.short_since.get_or_insert(now);
        if apart_waits
            && short_for >= STALL
            && shared.apart.holders().next().is_none()
            && !self.apart_will_return()
        {
            // Marks are only a precaution, and must never be why a task does not run.
            self.history.unmark(&shared.marks, |_, _| true);
            shared.apart.injector.drain(false).for_each(|task| shared.inject(task));
        }
        let work_waits = apart_waits || shared.main.injector.len() > 0;
        if work_waits && short_for >= shared.config.stall_threshold && shared.bell.no_thread.allows() {
            let report = Report::NoThread { cause: error.to_string() };
            self.deliver(move |_| report.clone());
        }
        true
    }

    /// Whether the apart crew's threads are only busy, as opposed to there being none.
    fn apart_will_return(&self) -> bool {
        const LONGEST_WAIT: Duration = Duration::from_secs(1);
        let patient = self.short_since.is_some_and(|since| Moment::now() - since < LONGEST_WAIT);
        let has_threads = self
            .shared
            .all_workers()
            .any(|worker| !self.shared.is_lasting(worker) && worker.presence() != Presence::Gone);
        patient && has_threads
    }

    fn report_stall(&mut self, stall: Stall, now: Moment) {
        self.stall_reports.retain(|_, reported_at| now - *reported_at < REPORT_GAP);
        if let Entry::Vacant(entry) = self.stall_reports.entry(task::kind_key(&stall.task)) {
            entry.insert(now);
            // Asked now, while the thread is most likely still in the call.
            let system_call = (stall.kind == StallKind::Blocked).then(|| stall.probe.system_call()).flatten();
            let system_call =
                system_call.filter(|_| self.shared.worker(stall.worker).activity.tick() == stall.tick);
            self.deliver(move |shared| {
                let Stall { worker, task, kind, duration, .. } = stall.clone();
                let fibers_behind = shared.fibers_behind(worker, Some(&task));
                Report::Stall { task, kind, system_call: system_call.clone(), duration, fibers_behind }
            });
        }
    }

    fn deliver(&self, compose: impl Fn(&Shared) -> Report + Clone + Send + 'static) {
        self.shared.aside(move |shared| shared.owner.report(&compose(shared)));
    }
}

#[derive(Clone)]
struct Stall {
    worker: u32,
    tick: Tick,
    probe: Probe,
    task: TaskInfo,
    kind: StallKind,
    duration: Duration,
}

impl Shared {
    /// Does the monitor's slow work on another thread, if one can be had. A report's hook may block.
    pub(super) fn aside(&self, work: impl Fn(&Self) + Clone + Send + 'static) {
        if self.start_thread("hueless-report", work.clone()).is_err() {
            work(self);
        }
    }

    /// The fibers that live on a worker's thread, but for the one that is holding it.
    pub(super) fn fibers_behind(&self, worker: u32, holder: Option<&TaskInfo>) -> Vec<TaskInfo> {
        if self.worker(worker).fibers() == 0 {
            return Vec::new();
        }
        let holder = holder.map(|holder| holder.id);
        self.owner.registry.describe(|task| task.thread() == Some(worker) && Some(task.id) != holder)
    }
}
