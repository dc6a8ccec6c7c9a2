//! Puts a scheduler together, and starts its threads.

use std::io;
use std::sync::{Arc, Weak};

use super::config::Config;
use super::fibers::Fibers;
use super::hooks::Hooks;
use super::queue::QueueSet;
use super::shared::Scheduler;
use super::shutdown::shut_down;
use super::threads::monitor;
use super::threads::pool::BlockingPool;
use super::threads::signal::MonitorSignal;
use super::threads::table::ThreadTable;
use super::tokio::Tokio;
use super::wait::blocked;
use super::worker::{core, overflow, run, switch};
use crate::driver::{Poller, Timers};
use crate::fiber;
use crate::task::Owner;
use crate::telemetry::Telemetry;

pub(crate) fn start(config: Config, hooks: Hooks) -> io::Result<Arc<Scheduler>> {
    let poller = Poller::new()?;
    let tokio = Tokio::new(&config)?;
    let queues = Arc::new(QueueSet::new(config.workers, config.cores));
    let monitor = Arc::new(MonitorSignal::default());
    let telemetry = Arc::new(Telemetry::new(config.recording.0, config.recording.1));
    let scheduler = Arc::new_cyclic(|this: &Weak<Scheduler>| Scheduler {
        owner: Owner::new(
            core::schedule,
            super::ParkWatch::for_task,
            config.reporter.clone(),
            config.workers,
        ),
        this: this.clone(),
        table: ThreadTable::new(
            &config,
            queues.clone(),
            poller.clone(),
            monitor.clone(),
            telemetry.clone(),
            worker_starter(this.clone()),
        ),
        pool: BlockingPool::new(config.max_blocking_threads),
        fibers: Fibers::new(config.wait_mode, config.stack_size, run::fiber_main),
        timers: Timers::new(Some(monitor.parker.clone())),
        threads: Default::default(),
        report_limits: Default::default(),
        event_loops: Default::default(),
        stopped: Default::default(),
        late_fibers: Default::default(),
        outside: Default::default(),
        queues,
        poller,
        monitor,
        telemetry,
        tokio,
        hooks,
        config,
    });
    blocked::adopt_outside_threads(&scheduler);
    scheduler.tokio.attach(&scheduler);
    fiber::overflow::install(overflow::explain);
    // The first waits would block their threads. A test's schedule must not depend on that, and a tight cap
    // leaves no threads to take over.
    let config = &scheduler.config;
    if scheduler.schedule().is_some() || config.max_threads < 2 * config.workers {
        switch::turn_fibers_on(&scheduler);
    }
    let started = scheduler.table.open().and_then(|()| monitor::start(&scheduler));
    started.inspect_err(|_| shut_down(&scheduler, || ()))?;
    Ok(scheduler)
}

fn worker_starter(scheduler: Weak<Scheduler>) -> Box<dyn Fn(u32) -> io::Result<()> + Send + Sync> {
    Box::new(move |index| {
        let scheduler = scheduler.upgrade().expect("its table is in use");
        scheduler
            .start_thread(&format!("hueless-{index}"), move |scheduler| run::thread_main(scheduler, index))
    })
}
