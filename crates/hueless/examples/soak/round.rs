//! One runtime, from its start to its shutdown.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError::Timeout};
use std::thread;
use std::time::Duration;

use hueless::inspect::Metrics;
use hueless::report::Report;
use hueless::{Builder, Handle, Runtime, WaitMode, cancel, prelude::*};

use crate::client::PLANNED_PANIC;
use crate::harness::Harness;
use crate::leaks::{descriptors, runtime_threads, settles_at};
use crate::random::Random;
use crate::scenarios::{SCENARIOS, Scenario};

/// A round usually takes well under a second, and has taken 25 s with ten busy threads to a core.
const HANG_SECONDS: u32 = 60;

#[derive(Debug)]
pub struct Plan {
    workers: usize,
    wait_mode: WaitMode,
    /// `None` for the default.
    max_threads: Option<usize>,
    keep_alive: Duration,
    /// A short one makes the runtime look for deadlocks often.
    long_wait_threshold: Duration,
    takes_dumps: bool,
    records: bool,
    /// The runtime is dropped this long after the scenarios begin, and not at their end.
    cut_short_after: Option<Duration>,
    scenarios: Vec<Scenario>,
    seed: u64,
}

impl Plan {
    pub fn new(seed: u64) -> Self {
        let random = Random::new(seed);
        let workers = random.within(1..=random.pick(&[2, 4, 16]));
        let scenarios: Vec<_> = (0..random.within(1..=8)).map(|_| random.pick(SCENARIOS)).collect();
        let cap = random.pick(&[Some(workers), Some(workers + 2), Some(512), None]);
        Self {
            workers,
            wait_mode: random.pick(&[WaitMode::Switch, WaitMode::Switch, WaitMode::Block]),
            max_threads: cap.filter(|_| !scenarios.iter().any(Scenario::needs_threads)),
            keep_alive: random.pick(&[1, 10_000].map(Duration::from_millis)),
            long_wait_threshold: random.pick(&[80, 10_000].map(Duration::from_millis)),
            takes_dumps: random.one_in(2),
            records: random.one_in(4),
            cut_short_after: random.one_in(5).then(|| random.delay() * 20),
            scenarios,
            seed,
        }
    }

    /// Returns the runtime's last metrics.
    pub fn run(&self) -> Metrics {
        let (descriptors_before, in_hook) = (descriptors(), Arc::new(()));
        let runtime = self.builder(in_hook.clone()).build().expect("a runtime starts");
        let (handle, random) = (runtime.handle().clone(), Random::new(!self.seed));
        thread::scope(|threads| {
            let [(_watching, watched), (running, finished)] = [(); 2].map(|()| mpsc::channel());
            let (handle, dump_random) = (&handle, random.fork());
            threads.spawn(move || fail_on_hang(handle, &watched));
            let dumps =
                self.takes_dumps.then(|| threads.spawn(move || take_dumps(handle, &dump_random, &finished)));
            self.run_scenarios(runtime, &random);
            drop(running);
            dumps.into_iter().for_each(|dumps| dumps.join().expect("a panic ends the process"));
        });
        settles_at(Vec::new(), "threads", runtime_threads);
        settles_at(0, "stacks", || handle.metrics().stacks.allocated);
        let metrics = handle.metrics();
        drop(handle);
        settles_at(1, "runtimes", || Arc::strong_count(&in_hook));
        settles_at(descriptors_before, "descriptors", descriptors);
        metrics
    }

    fn builder(&self, in_hook: Arc<()>) -> Builder {
        (self.max_threads.into_iter().fold(Runtime::builder(), Builder::max_threads))
            .workers(self.workers)
            .wait_mode(self.wait_mode)
            .thread_keep_alive(self.keep_alive)
            .long_wait_threshold(self.long_wait_threshold)
            .stall_threshold(Duration::from_millis(10))
            // Nothing here ignores a cancel, so giving up on a task would only hide a hang.
            .grace_period(Duration::from_secs(3600))
            .on_report(move |report| {
                let _freed_with_the_runtime = &in_hook;
                assert!(may_be_true(report), "a false report: {report}");
            })
    }

    fn run_scenarios(&self, runtime: Runtime, random: &Random) {
        if self.records {
            runtime.start_recording();
        }
        let start = |&scenario: &Scenario| {
            let harness = Harness::new(scenario.name, random.fork(), self.cut_short_after.is_some());
            // A shutdown cancels the clients, and the scenario stays to check on them.
            let direct = move || cancel::shield(|| harness.run(scenario.run));
            if random.one_in(4) { runtime.spawn_blocking(direct) } else { runtime.go(direct) }
        };
        let scenarios: Vec<_> = self.scenarios.iter().map(start).collect();
        let join_scenarios =
            || scenarios.into_iter().for_each(|scenario| scenario.wait().expect("a scenario ends"));
        if let Some(delay) = self.cut_short_after {
            thread::sleep(delay);
            drop(runtime);
            join_scenarios();
        } else {
            runtime.run(join_scenarios);
            settles_at((0, 0, 0), "tasks, fibers or timers", || {
                let metrics = runtime.metrics();
                (metrics.tasks.live, metrics.stacks.fibers, metrics.timers)
            });
        }
    }
}

/// Whether a sound runtime could say this of the scenarios, on a machine that may be very busy.
fn may_be_true(report: &Report) -> bool {
    match report {
        Report::UnobservedPanic { message, .. } => message == PLANNED_PANIC,
        Report::Stall { .. }
        // A wake-up that is on its way as its operation ends looks like a branch's.
        | Report::FrozenBranch { .. }
        | Report::SlowCallback { .. }
        | Report::StarvedLoop { .. }
        | Report::NoThread { .. }
        | Report::LongWait { .. }
        | Report::Leak { .. }
        | Report::PossibleDeadlock { .. } => true,
        _ => false,
    }
}

fn fail_on_hang(runtime: &Handle, ended: &Receiver<()>) {
    // In steps, so that time for which the process is stopped does not count.
    if (0..HANG_SECONDS).all(|_| ended.recv_timeout(Duration::from_secs(1)) == Err(Timeout)) {
        // Whatever hangs the round may hang a dump too.
        let (runtime, (dumping, dumped)) = (runtime.clone(), mpsc::channel());
        thread::spawn(move || dumping.send(format!("{}\n{:?}", runtime.dump(), runtime.metrics())));
        eprintln!("{}", dumped.recv_timeout(Duration::from_secs(10)).as_deref().unwrap_or("no dump came"));
        panic!("the round hangs");
    }
}

fn take_dumps(runtime: &Handle, random: &Random, ended: &Receiver<()>) {
    while ended.recv_timeout(random.delay() * 10) == Err(Timeout) {
        let dump = runtime.dump();
        assert!(dump.deadlocks.iter().all(|deadlock| deadlock.doubt.is_some()), "a false proof: {dump}");
        drop(runtime.trace());
    }
}
