//! One run of a test, with one seed. The calling thread only watches, so it can give up on any body.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use super::simulation::{Outcome, POOL_PATIENCE, Rules, Simulation};
use super::{Failure, FailureKind, environment};
use crate::driver::Moment;
use crate::report::{Report, Site, Tags, panic_message};
use crate::runtime::{Builder, Runtime};
use crate::scheduler::Start;
use crate::sys::Lock;

pub(super) type Body = Arc<dyn Fn(&Simulation) -> ExitCode + Send + Sync>;

/// The failures that the test's own threads have found.
#[derive(Default)]
struct Findings {
    of_body: Option<(FailureKind, String)>,
    unobserved: Vec<String>,
}

pub(super) struct Trial {
    runtime: Runtime,
    simulation: Arc<Simulation>,
    findings: Arc<Lock<Findings>>,
    timeout: Duration,
}

impl Trial {
    pub(super) fn start(builder: Builder, rules: Rules, timeout: Duration) -> Result<Self, Failure> {
        let (simulation, findings) = (Simulation::new(rules), Arc::<Lock<Findings>>::default());
        let mut builder = builder.workers(1).clock(simulation.clock.clone());
        builder.settings.schedule = Some(simulation.clone());
        let users_hook = builder.settings.reporter.hook.take();
        let (watched, found) = (simulation.clone(), findings.clone());
        let builder = builder.on_report(move |report| {
            let is_of_aborted =
                matches!(report, Report::UnobservedPanic { task, .. } if watched.background.has_aborted(task.id));
            if watched.is_over() || is_of_aborted {
                return;
            }
            if matches!(report, Report::UnobservedPanic { .. } | Report::WakerPanic { .. }) {
                // The advice after the first line is for a program, not a test.
                let text = report.to_string().lines().take(1).collect();
                found.lock().unobserved.push(text);
                watched.conclude(Outcome::Failed);
            } else if users_hook.is_none() {
                // Unlike the runtime's own way of writing, this is captured with the test's output.
                eprintln!("hueless: {report}");
            }
            users_hook.iter().for_each(|hook| hook(report));
        });
        let runtime = builder.build().map_err(|error| Failure::setup(error.to_string()))?;
        Ok(Self { runtime, simulation, findings, timeout })
    }

    pub(super) fn run(self, body: Body, site: Site) -> Result<(), Failure> {
        let Self { runtime, simulation, .. } = &self;
        let start = simulation.clock.moment();
        self.spawn_body(body, site);
        let outcome = self.await_outcome();
        let failure = self.judge(outcome).map(|(kind, cause)| {
            let is_bodys = matches!(kind, FailureKind::Panic | FailureKind::Error);
            let dump = (!is_bodys).then(|| runtime.dump());
            let (elapsed, unseeded) = (simulation.clock.moment() - start, simulation.outside.unseeded());
            Failure::new(kind, cause, simulation.rules.seed, elapsed, unseeded, dump)
        });
        if failure.is_some() && runtime.scheduler.live_tasks() > 0 {
            eprintln!("hueless: the test has failed. Its tasks are now cancelled, and may panic at that.");
        }
        simulation.end(&runtime.scheduler);
        failure.map_or(Ok(()), Err)
    }

    fn spawn_body(&self, body: Body, site: Site) {
        let (simulation, findings) = (self.simulation.clone(), self.findings.clone());
        let task = move || {
            let failure = match catch_unwind(AssertUnwindSafe(|| simulation.run_body(|| body(&simulation)))) {
                Ok(ExitCode::SUCCESS) => return simulation.note_body_ended(),
                Ok(_) => (FailureKind::Error, "the test returned an error".to_owned()),
                Err(panic) => (FailureKind::Panic, format!("the test panicked: {}", panic_message(&*panic))),
            };
            findings.lock().of_body = Some(failure);
            simulation.conclude(Outcome::Failed);
        };
        let task = self.runtime.scheduler.closure(task, site);
        task.task().set_tags(Tags { name: Some("test body".into()), label: None });
        task.start(Start::Queued);
    }

    fn await_outcome(&self) -> Outcome {
        let simulation = &self.simulation;
        let give_up = Moment::now() + self.timeout;
        let (mut turn, mut turn_seen_at) = (simulation.turns(), Moment::now());
        loop {
            let now = Moment::now();
            if now >= give_up {
                simulation.conclude(Outcome::OutOfTime);
            } else if turn != simulation.turns() {
                (turn, turn_seen_at) = (simulation.turns(), now);
            } else if now - turn_seen_at >= POOL_PATIENCE {
                // The task may be blocking its thread until a job of its own has run.
                simulation.free_waiting_jobs(&self.runtime.scheduler);
            }
            if let Some(outcome) = simulation.await_outcome((give_up - now).min(POOL_PATIENCE / 4)) {
                // What the turn goes on to find, as it unwinds, belongs in the same failure.
                simulation.await_halt(give_up);
                return outcome;
            }
        }
    }

    fn judge(&self, outcome: Outcome) -> Option<(FailureKind, String)> {
        let Findings { of_body, unobserved } = std::mem::take(&mut *self.findings.lock());
        let mut unobserved = unobserved.into_iter();
        let first = of_body.or_else(|| Some((FailureKind::UnobservedPanic, unobserved.next()?)));
        if let Some((kind, cause)) = first {
            return Some((kind, unobserved.fold(cause, |cause, other| format!("{cause}\n  Also, {other}"))));
        }
        let Rules { allow_leaks, patience, max_jumps, .. } = self.simulation.rules;
        let (kind, mut cause) = match outcome {
            Outcome::Finished | Outcome::Failed => {
                let left =
                    Some(self.runtime.scheduler.live_tasks()).filter(|&left| left > 0 && !allow_leaks)?;
                let tasks = if left == 1 { "1 task is".to_owned() } else { format!("{left} tasks are") };
                let advice = "Join or abort each task, start it in a scope, or set `allow_leaks = true`.\n  \
                    To stop a server when the test ends, start it with \
                    `hueless::testing::background(|| hueless::spawn(server))`.";
                (FailureKind::Leak, format!("leak: the test has returned, and {tasks} left\n  {advice}"))
            }
            Outcome::Standstill { doubted: false } => {
                (FailureKind::Deadlock, "deadlock: all tasks wait, and nothing can wake them".to_owned())
            }
            Outcome::Standstill { doubted: true } => (
                FailureKind::Deadlock,
                format!(
                    "deadlock: all tasks wait, and nothing has woken them in {patience:?} of real time\n  \
                     If another thread or a peer needs longer, hold `testing::real_time()` or raise `patience`."
                ),
            ),
            Outcome::OutOfJumps => (
                FailureKind::Livelock,
                format!(
                    "livelock: the clock has jumped {max_jumps} times, and the test has not returned\n  \
                     It may be stuck beside a ticker. If it really needs that many, raise `max_jumps`."
                ),
            ),
            Outcome::OutOfTime => (
                FailureKind::Timeout,
                format!(
                    "timeout: the test has not ended in {:?} of real time\n  \
                     While a task spins or blocks its thread no other runs, and while the pool works the \
                     clock stands.\n  If the test is only slow, raise `timeout` or {}.",
                    self.timeout,
                    environment::TIMEOUT
                ),
            ),
        };
        if self.simulation.lacks_thread() {
            cause += "\n  Tasks are ready, but each thread that `max_threads` allows is blocked in a wait.";
        }
        Some((kind, cause))
    }
}
