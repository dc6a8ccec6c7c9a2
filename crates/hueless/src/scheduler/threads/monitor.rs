//! The thread that does what no stuck worker can be relied on for.
//!
//! ```text
//!  +-> fire the timers of threads that wait
//!  |   look at the workers: stalls, their timers, free permits, the poller
//!  |   look at the event loops, and at tokio's workers
//!  |   give memory back; let the observer scan for deadlocks
//!  +-- sleep: 1 to 4 ms while anything runs, and otherwise until it is needed
//! ```

use std::cell::RefCell;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;
use std::time::Duration;

use super::memory::MemoryTrimmer;
use super::pace::{PERIOD, Pace, Usage};
use super::shortage::Shortage;
use super::stalls::{ALERT_PERIOD, Progress, StallDetector};
use crate::driver::{Batch, Moment};
use crate::scheduler::shared::Scheduler;
use crate::scheduler::worker::handle::Presence;
use crate::sys::{Stamp, probe};
use crate::task;

/// Between looks when the only threads awake are known to be stuck.
const SLOW_PERIOD: Duration = Duration::from_millis(10);
/// How long it goes on looking after the last work, which saves workers a system call to wake it.
const LINGER: Duration = Duration::from_millis(5);

thread_local!(static MONITORED: RefCell<Option<Arc<Scheduler>>> = const { RefCell::new(None) });

pub(in crate::scheduler) fn start(scheduler: &Scheduler) -> io::Result<()> {
    scheduler.start_thread("hueless-monitor", |scheduler| {
        MONITORED.set(Some(scheduler.to_arc()));
        let _ = Monitor::new(scheduler).run();
        MONITORED.take();
    })
}

pub(crate) fn is_this_thread() -> bool {
    MONITORED.with_borrow(Option::is_some)
}

/// If this thread is the monitor, has another take over. A waker or a hook that it called is about to wait.
///
/// If none can be started it fires the timers, which the wait may need, and returns when to ask again.
pub(in crate::scheduler) fn step_down() -> Option<Duration> {
    let _ = MONITORED.try_with(|slot| slot.borrow_mut().take_if(|scheduler| start(scheduler).is_ok()));
    let scheduler = MONITORED.try_with(|slot| slot.borrow().clone()).ok()??;
    scheduler.timers.fire(Moment::now());
    Some(PERIOD)
}

/// Any waker or report may make this thread step down, and the parker is then its successor's.
struct SteppedDown;

fn still_monitor() -> Result<(), SteppedDown> {
    if is_this_thread() { Ok(()) } else { Err(SteppedDown) }
}

struct Monitor<'a> {
    scheduler: &'a Scheduler,
    stalls: StallDetector,
    shortage: Shortage,
    memory: MemoryTrimmer,
    pace: Pace,
    /// The last look found no work, so a worker that wakes has to tell us.
    is_dozing: bool,
    /// At the last look, every worker was asleep or had been between tasks.
    all_turned: bool,
    /// When a worker was last seen at work.
    worked_at: Moment,
    /// When to look at the workers next.
    look_at: Moment,
    /// The first deadline among timers whose own thread cannot fire them.
    next_timer: Moment,
    event_loops_at: Moment,
    polls_seen: u64,
    /// How often the workers' turns had begun or ended, at the last look.
    edges_seen: u64,
}

/// What the workers are doing, the most active first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Busyness {
    Working,
    /// Those that are awake have lost their permits.
    Stuck,
    Idle,
}

impl<'a> Monitor<'a> {
    fn new(scheduler: &'a Scheduler) -> Self {
        let (stalls, shortage, memory, event_loops_at, polls_seen, edges_seen) = Default::default();
        let (worked_at, look_at, next_timer) = (Moment::now(), Moment::now(), Moment::NEVER);
        Self {
            scheduler,
            stalls,
            shortage,
            memory,
            pace: Pace::default(),
            is_dozing: false,
            all_turned: false,
            worked_at,
            look_at,
            next_timer,
            event_loops_at,
            polls_seen,
            edges_seen,
        }
    }

    fn run(mut self) -> Result<(), SteppedDown> {
        let scheduler = self.scheduler;
        while !scheduler.is_stopped() {
            let now = Moment::now();
            Stamp::now();
            scheduler.timers.fire(now);
            still_monitor()?;
            let is_busy = now >= self.look_at.min(self.next_timer) && self.look(now)?;
            let report = |report| scheduler.report_in_background(report);
            self.event_loops_at = scheduler.event_loops.check_for_stalls(now, self.event_loops_at, report);
            let tokio_at = scheduler.tokio.check_for_stalls(scheduler, now);
            let trim_at = self.memory.tick(scheduler, now, is_busy, self.look_at == Moment::NEVER);
            let observe_at = scheduler.hooks.observer.on_tick(now, is_busy);
            still_monitor()?;
            self.sleep(trim_at.min(observe_at).min(tokio_at));
        }
        Ok(())
    }

    fn sleep(&mut self, deadline: Moment) {
        let signal = &self.scheduler.monitor;
        let deadlines =
            [self.look_at, self.next_timer, self.event_loops_at, self.scheduler.timers.earliest()];
        signal.parker.park(deadlines.into_iter().fold(deadline, Moment::min).limit_from(Moment::now()));
        if self.is_dozing && !signal.dozing.load(SeqCst) {
            (self.is_dozing, self.worked_at) = (false, Moment::now());
            self.look_at = self.look_at.min(self.worked_at + PERIOD);
        }
    }

    /// Looks at the workers, and plans the next look. Returns whether they have worked lately.
    fn look(&mut self, now: Moment) -> Result<bool, SteppedDown> {
        let dozing = &self.scheduler.monitor.dozing;
        // Said before the look, so that a worker which wakes is either seen or wakes us.
        let may_doze = now - self.worked_at >= LINGER;
        dozing.store(may_doze, SeqCst);
        fence(SeqCst);
        let busyness = self.look_at_workers(now)?;
        let is_working = self.has_missed_work()
            | self.shortage.check(self.scheduler, now)
            | self.keep_polling()
            | (busyness == Busyness::Working);
        still_monitor()?;
        if is_working {
            self.worked_at = now;
        }
        let is_busy = is_working || !may_doze;
        self.is_dozing = !is_busy;
        self.look_at = if is_busy {
            dozing.store(false, SeqCst);
            now + self.period(now)
        } else if busyness == Busyness::Stuck {
            now + SLOW_PERIOD
        } else {
            self.scheduler.hooks.observer.on_idle(now);
            Moment::NEVER
        };
        Ok(is_busy)
    }

    fn period(&mut self, now: Moment) -> Duration {
        let Scheduler { config, table, telemetry, .. } = self.scheduler;
        if self.stalls.is_alert(now) {
            ALERT_PERIOD
        } else if !self.all_turned || telemetry.is_recording() {
            // A stall may have begun. And only our looks show the recorder a long turn among short ones.
            PERIOD
        } else {
            let usage = || Usage { cpu: probe::process_cpu_time(), handoffs: table.handoffs() };
            self.pace.period(now, config.cores, usage)
        }
    }

    fn look_at_workers(&mut self, now: Moment) -> Result<Busyness, SteppedDown> {
        let mut busyness = Busyness::Idle;
        (self.next_timer, self.all_turned) = (Moment::NEVER, true);
        for worker in self.scheduler.workers() {
            let presence = worker.presence();
            let fires_own_timers = match presence {
                Presence::Asleep => true,
                // A spare that has exited may have left timers.
                Presence::Gone => false,
                Presence::Waiting => {
                    self.stalls.excuse(worker);
                    false
                }
                // There is nothing more to do about it, and it wakes us when the call ends.
                Presence::Awake if !worker.has_permit() && worker.activity.is_in_blocking() => {
                    self.stalls.excuse(worker);
                    false
                }
                Presence::Awake => {
                    let progress = self.stalls.examine(self.scheduler, worker, now);
                    busyness = busyness.min(if progress == Progress::Stuck {
                        Busyness::Stuck
                    } else {
                        Busyness::Working
                    });
                    progress == Progress::Turning
                }
            };
            if !fires_own_timers {
                self.all_turned &= presence == Presence::Gone;
                worker.timers.fire(now);
                still_monitor()?;
                self.next_timer = self.next_timer.min(worker.timers.earliest());
            }
        }
        Ok(busyness)
    }

    /// Whether a turn has begun or ended since the last look. On a crowded machine a whole burst fits between two,
    /// and a long turn may end in a wait that no scan has seen.
    fn has_missed_work(&mut self) -> bool {
        let edges = self.scheduler.workers().map(|worker| worker.activity.tick().edges()).sum();
        std::mem::replace(&mut self.edges_seen, edges) != edges
    }

    /// Sees that somebody takes I/O events. Returns whether it has had to send a worker.
    fn keep_polling(&mut self) -> bool {
        let Scheduler { poller, queues, .. } = self.scheduler;
        let any_awake = queues.holders().any(|worker| worker.presence() != Presence::Asleep);
        // A worker may lose its permit just after the poller was left to it, and this may be our last look.
        if !poller.is_neglected(&mut self.polls_seen) && (any_awake || poller.is_locked()) {
            return false;
        }
        // With all asleep, a source may be added by a thread that is not a worker, and we may be dozing.
        if queues.has_sleepers() && (poller.has_sources() || !any_awake) {
            queues.notify();
            return true;
        }
        // Every permit is free. The threads that gave them up may be waiting for I/O themselves.
        if queues.holders().next().is_none()
            && let Some(mut poller) = poller.try_lock()
        {
            poller.poll(Batch::Large, Some(Duration::ZERO));
            let mut woken = Vec::new();
            poller.collect(&mut woken);
            woken.into_iter().for_each(task::wake);
        }
        false
    }
}
