//! One runtime, from its start to its shutdown.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError::Timeout};
use std::thread;
use std::time::Duration;

use hueless::inspect::Metrics;
use hueless::report::Report;
use hueless::{Builder, Handle, Runtime, WaitMode, cancel, prelude::*};

use crate::actor::PLANNED_PANIC;
use crate::dice::Dice;
use crate::leaks::{descriptors, runtime_threads, settles_at};
use crate::scenes::{SCENES, Scene};
use crate::stage::Stage;

/// A round usually takes well under a second, and has taken 25 s with ten busy threads to a core.
const HANG_SECONDS: u32 = 60;

#[derive(Debug)]
pub struct Plan {
    workers: usize,
    wait_mode: WaitMode,
    max_threads: usize,
    keep_alive: Duration,
    /// A short one makes the runtime look for deadlocks often.
    long_wait_threshold: Duration,
    takes_dumps: bool,
    records: bool,
    /// The runtime is dropped this long after the scenes begin, and not at their end.
    cut_short_after: Option<Duration>,
    scenes: Vec<Scene>,
    seed: u64,
}

impl Plan {
    pub fn new(seed: u64) -> Self {
        let dice = Dice::new(seed);
        let workers = dice.within(1..=dice.pick(&[2, 4, 16]));
        Self {
            workers,
            wait_mode: dice.pick(&[WaitMode::Switch, WaitMode::Switch, WaitMode::Block]),
            max_threads: dice.pick(&[workers, workers + 2, 512, 512]),
            keep_alive: dice.pick(&[1, 10_000].map(Duration::from_millis)),
            long_wait_threshold: dice.pick(&[80, 10_000].map(Duration::from_millis)),
            takes_dumps: dice.one_in(2),
            records: dice.one_in(4),
            cut_short_after: dice.one_in(5).then(|| dice.moment() * 20),
            scenes: (0..dice.within(1..=8)).map(|_| dice.pick(SCENES)).collect(),
            seed,
        }
    }

    /// Returns the runtime's last metrics.
    pub fn play(&self) -> Metrics {
        let (descriptors_before, in_hook) = (descriptors(), Arc::new(()));
        let runtime = self.builder(in_hook.clone()).build().expect("a runtime starts");
        let (handle, dice) = (runtime.handle().clone(), Dice::new(!self.seed));
        thread::scope(|threads| {
            let [(_watching, watched), (playing, played)] = [(); 2].map(|()| mpsc::channel());
            let (handle, dump_dice) = (&handle, dice.fork());
            threads.spawn(move || fail_on_hang(handle, &watched));
            let dumps =
                self.takes_dumps.then(|| threads.spawn(move || take_dumps(handle, &dump_dice, &played)));
            self.play_scenes(runtime, &dice);
            drop(playing);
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
        Runtime::builder()
            .workers(self.workers)
            .wait_mode(self.wait_mode)
            .max_threads(self.max_threads)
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

    fn play_scenes(&self, runtime: Runtime, dice: &Dice) {
        if self.records {
            runtime.start_recording();
        }
        let start = |&scene: &Scene| {
            let stage = Stage::new(scene.name, dice.fork(), self.cut_short_after.is_some());
            // A shutdown cancels the actors, and the scene stays to check on them.
            let direct = move || cancel::shield(|| stage.play(scene.play));
            if dice.one_in(4) { runtime.spawn_blocking(direct) } else { runtime.go(direct) }
        };
        let scenes: Vec<_> = self.scenes.iter().map(start).collect();
        let join_scenes = || scenes.into_iter().for_each(|scene| scene.wait().expect("a scene ends"));
        if let Some(delay) = self.cut_short_after {
            thread::sleep(delay);
            drop(runtime);
            join_scenes();
        } else {
            runtime.run(join_scenes);
            settles_at((0, 0, 0), "tasks, fibers or timers", || {
                let metrics = runtime.metrics();
                (metrics.tasks.live, metrics.stacks.fibers, metrics.timers)
            });
        }
    }
}

/// Whether a sound runtime could say this of the scenes, on a machine that may be very busy.
fn may_be_true(report: &Report) -> bool {
    match report {
        Report::UnobservedPanic { message, .. } => message == PLANNED_PANIC,
        Report::Stall { .. }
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

fn take_dumps(runtime: &Handle, dice: &Dice, ended: &Receiver<()>) {
    while ended.recv_timeout(dice.moment() * 10) == Err(Timeout) {
        let dump = runtime.dump();
        assert!(dump.deadlocks.iter().all(|deadlock| deadlock.doubt.is_some()), "a false proof: {dump}");
        drop(runtime.trace());
    }
}
