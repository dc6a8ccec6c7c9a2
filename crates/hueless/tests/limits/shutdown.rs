//! A runtime that ends gives back all that it took, however busy it was.

use std::sync::Arc;
use std::{io, thread};

use hueless::net::UnixStream;
use hueless::report::Report;
use hueless::sync::Mutex;
use hueless::time::sleep;
use hueless::{cancel, channel, prelude::*, spawn_blocking, spawn_thread, yield_now};

use crate::support::process::{address_space, descriptors, threads};
use crate::support::tasks::{COLOURS, Count};
use crate::support::{FOR_EVER, HANG, MS, Reports, alone, eventually, switching};

/// Uses a bit of everything, again and again, until something fails.
async fn toil(lock: Arc<Mutex<()>>, laps: Count) -> io::Result<()> {
    loop {
        let ((near, far), (sender, receiver)) = (UnixStream::pair()?, channel::bounded(0));
        let echo = COLOURS[laps.add() % 2]
            .start(async move { far.as_async().write(&[receiver.recv().await?]).await });
        sender.send(1).await?;
        near.as_async().read(&mut [0]).await?;
        echo.await??;
        let held = lock.lock().await?;
        yield_now().await;
        drop(held);
        spawn_blocking(cancel::check).await??;
        sleep(MS / 10).await?;
    }
}

#[test]
fn a_shutdown_under_load_ends_every_task_and_leaves_nothing() {
    const TASKS: usize = 50;
    alone(&[], || {
        let (before, reports) = ((threads(), descriptors()), Reports::default());
        for workers in [1, 2, 8] {
            let (lock, laps) = (Arc::new(Mutex::new(())), Count::default());
            let tasks = reports.attach(switching(workers).grace_period(HANG)).build().unwrap().run(|| {
                let start = |number: usize| COLOURS[number % 2].start(toil(lock.clone(), laps.clone()));
                let tasks: Vec<_> = (0..TASKS).map(start).collect();
                eventually(|| laps.get() > 4 * TASKS);
                assert!(!tasks.iter().any(|task| task.is_finished()));
                tasks
            });
            assert!(tasks.iter().all(|task| task.is_finished()));
            assert!(tasks.into_iter().all(|task| task.wait().unwrap().is_err()));
            assert!(Arc::into_inner(lock).unwrap().try_lock().is_some());
        }
        eventually(|| (threads(), descriptors()) == before);
        let reports = reports.all();
        assert!(reports.iter().all(|report| matches!(report, Report::Stall { .. })), "{reports:?}");
    });
}

#[test]
fn a_thousand_runtimes_leave_no_thread_descriptor_or_stack() {
    const AT_ONCE: usize = 4;
    // One arena, since each further one reserves addresses for good.
    alone(&[("MALLOC_ARENA_MAX", "1")], || {
        let (before, hooks) = ((threads(), descriptors(), address_space()), Count::default());
        let live_and_end = || {
            let held = hooks.on_drop();
            switching(2).grace_period(HANG).on_report(move |_| _ = &held).build().unwrap().run(|| {
                let _sleepers = COLOURS.map(|colour| colour.park(sleep(FOR_EVER)));
                hueless::blocking(|| ());
                spawn_thread(|| ());
            });
        };
        thread::scope(|threads| {
            for _ in 0..AT_ONCE {
                threads.spawn(|| (0..1000 / AT_ONCE).for_each(|_| live_and_end()));
            }
        });
        eventually(|| (threads(), descriptors(), hooks.get()) == (before.0, before.1, 1000));
        // One signal stack lost with each runtime would be more. The C library keeps some threads' stacks.
        let grown = address_space().saturating_sub(before.2);
        assert!(grown < 120 << 10, "{grown} KiB of addresses are still reserved");
    });
}
