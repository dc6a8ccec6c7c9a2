//! The feature `tokio`, and hueless inside a tokio program.

use std::sync::{Arc, Barrier};

use futures::{SinkExt, StreamExt};
use hueless::report::{Report, StallKind};
use hueless::{Runtime, channel, prelude::*};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::Handle;

use crate::support::process::threads;
use crate::support::tasks::Flag;
use crate::support::{MS, Reports, alone, eventually, guarded, run, run_with};

/// Needs tokio's spawner, timer and reactor.
async fn use_tokio() -> u8 {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move { listener.accept().await.unwrap().0.write_u8(7).await.unwrap() });
    tokio::time::sleep(MS).await;
    tokio::net::TcpStream::connect(address).await.unwrap().read_u8().await.unwrap()
}

fn tokio_runtimes() -> [tokio::runtime::Runtime; 2] {
    use tokio::runtime::Builder;
    [Builder::new_current_thread(), Builder::new_multi_thread()]
        .map(|mut builder| builder.worker_threads(1).enable_all().build().unwrap())
}

#[test]
fn tokio_works_in_main() {
    assert_eq!(run(1, || use_tokio().wait()), 7);
}

#[test]
fn tokio_works_in_every_kind_of_task() {
    run(2, || {
        let sync = || use_tokio().wait();
        let tasks = [
            hueless::spawn(use_tokio()),
            hueless::go(sync),
            hueless::spawn_blocking(sync),
            hueless::spawn_thread(sync),
        ];
        assert_eq!(tasks.map(|task| task.wait().unwrap()), [7; 4]);
    });
}

#[test]
fn tokio_works_on_the_default_runtime() {
    assert_eq!(guarded(|| hueless::go(|| use_tokio().wait()).wait().unwrap()), 7);
}

#[test]
fn fibers_that_use_tokio_may_end_in_any_order() {
    run(1, || {
        let start = |_| {
            let (release, released) = tokio::sync::oneshot::channel();
            let runtime = hueless::Handle::current();
            (
                release,
                hueless::go(move || runtime.block_on(async { released.await.unwrap() + use_tokio().await })),
            )
        };
        for (release, fiber) in Vec::from_iter((0..50).map(start)) {
            release.send(1).unwrap();
            assert_eq!(fiber.wait().unwrap(), 8);
        }
    });
}

#[test]
fn a_tokio_resource_outlives_the_runtime_that_made_it() {
    let timer = run(1, || hueless::go(|| Box::pin(tokio::time::sleep(MS))).wait().unwrap());
    let deadline = timer.deadline();
    run(1, || timer.wait());
    assert!(tokio::time::Instant::now() >= deadline);
}

#[test]
fn a_given_tokio_runtime_is_used() {
    let theirs =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).thread_name("theirs").build().unwrap();
    let name = run_with(Runtime::builder().tokio_handle(theirs.handle().clone()), || {
        let name = async { std::thread::current().name().map(str::to_owned) };
        hueless::go(|| tokio::spawn(name).wait().unwrap()).wait().unwrap()
    });
    assert_eq!(name.as_deref(), Some("theirs"));
}

#[test]
fn without_tokio_there_is_no_context() {
    run_with(Runtime::builder().without_tokio(), || {
        assert!(Handle::try_current().is_err());
        assert!(hueless::go(Handle::try_current).wait().unwrap().is_err());
    });
}

#[test]
fn a_tokio_program_awaits_fibers_and_shares_channels() {
    for tokio in tokio_runtimes() {
        let program = async {
            let (ours, from_tokio) = channel::bounded(1);
            let (theirs, mut from_hueless) = tokio::sync::mpsc::channel(1);
            let doubler = hueless::go(move || {
                while let Ok(number) = from_tokio.recv().wait() {
                    theirs.send(number * 2).wait().unwrap();
                }
                "done"
            });
            for number in 0..500 {
                ours.send(number).await.unwrap();
                assert_eq!(from_hueless.recv().await, Some(number * 2));
            }
            drop(ours);
            hueless::time::sleep(MS).await.unwrap();
            doubler.await.unwrap()
        };
        assert_eq!(guarded(move || tokio.block_on(tokio.spawn(program)).unwrap()), "done");
    }
}

#[test]
fn a_wait_on_a_thread_of_the_users_own_tokio_blocks_it() {
    for tokio in tokio_runtimes() {
        let task = async {
            let neighbour = tokio::spawn(async {});
            hueless::go(|| hueless::time::sleep(10 * MS).wait()).wait().unwrap().unwrap();
            neighbour.is_finished()
        };
        assert!(!guarded(move || tokio.block_on(tokio.spawn(task)).unwrap()));
    }
}

#[test]
fn a_wait_on_a_tokio_thread_outlasts_tokios_budget() {
    for tokio in tokio_runtimes() {
        let task = async {
            let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
            (0..10_000).for_each(|number| sender.send(number).unwrap());
            drop(sender);
            std::iter::from_fn(|| receiver.recv().wait()).count()
        };
        assert_eq!(guarded(move || tokio.block_on(tokio.spawn(task)).unwrap()), 10_000);
    }
}

#[test]
fn tokios_tasks_have_as_many_workers_as_ours() {
    run(3, || {
        let all_running = Arc::new(Barrier::new(3));
        let start = |all_running: Arc<Barrier>| tokio::spawn(async move { _ = all_running.wait() });
        let tasks = [(); 3].map(|()| start(all_running.clone()));
        tasks.into_iter().for_each(|task| task.wait().unwrap());
    });
}

#[test]
fn tokios_workers_start_at_its_first_task_or_blocking_job() {
    alone(&[], || {
        let first_uses: [fn(); 2] = [
            || tokio::spawn(async {}).wait().unwrap(),
            || tokio::task::spawn_blocking(|| ()).wait().unwrap(),
        ];
        // Each count of workers has a bridge of its own.
        for (workers, first_use) in (8..).zip(first_uses) {
            let bridge_threads = || {
                let names = std::fs::read_dir("/proc/self/task")
                    .unwrap()
                    .map(|task| task.unwrap().path().join("comm"));
                names
                    .filter(|name| std::fs::read(name).is_ok_and(|name| name.starts_with(b"tokio-bridge")))
                    .count()
            };
            let before = bridge_threads();
            run(workers, move || {
                tokio::time::sleep(MS).wait();
                eventually(|| bridge_threads() == before + 1);
                first_use();
                eventually(|| bridge_threads() >= before + workers);
            });
        }
    });
}

#[test]
fn runtimes_in_turn_share_one_bridge() {
    alone(&[], || {
        let use_a_runtime = || assert_eq!(run(1, || use_tokio().wait()), 7);
        use_a_runtime();
        let before = threads();
        (0..20).for_each(|_| use_a_runtime());
        eventually(|| threads() <= before);
    });
}

#[test]
fn waits_in_tokios_tasks_freeze_nothing_and_start_tasks_on_our_runtime() {
    let runtime = Runtime::builder().workers(1).build().unwrap();
    guarded(move || {
        runtime.run(|| {
            let (arrive, arrivals) = channel::unbounded();
            let (release, released) = channel::unbounded::<()>();
            let start = |index| {
                let (arrive, released) = (arrive.clone(), released.clone());
                tokio::spawn(async move {
                    arrive.try_send(()).unwrap();
                    let wait = || released.recv().wait().unwrap_err();
                    let _ = if index % 2 == 0 { wait() } else { hueless::blocking(wait) };
                    hueless::go(|| hueless::Handle::current().workers()).await.unwrap()
                })
            };
            let tasks = Vec::from_iter((0..600).map(start));
            tasks.iter().for_each(|_| arrivals.recv().wait().unwrap());
            assert_eq!(use_tokio().wait(), 7);
            let dump = runtime.dump();
            assert!(
                dump.tokio_tasks >= 600
                    && dump.to_string().contains("on tokio, which a dump cannot look into")
            );
            drop(release);
            tasks.into_iter().for_each(|task| assert_eq!(task.wait().unwrap(), 1));
        })
    });
}

#[test]
fn a_wait_works_where_tokio_cannot_block_in_place() {
    run(1, || {
        let wait = async || hueless::time::sleep(5 * MS).wait().is_ok();
        let in_local_set = move || Handle::current().block_on(tokio::task::LocalSet::new().run_until(wait()));
        assert!(tokio::task::spawn_blocking(in_local_set).wait().unwrap());
        let on_one_thread =
            move || tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(wait());
        assert!(tokio::task::spawn_blocking(on_one_thread).wait().unwrap());
    });
}

#[test]
fn a_fibers_wait_under_block_on_outlasts_tokios_budget() {
    run(1, || {
        let lock_often = async {
            let lock = tokio::sync::Mutex::new(());
            (0..1000).map(|_| drop(lock.lock().wait())).count()
        };
        assert_eq!(hueless::go(|| Handle::current().block_on(lock_often)).wait().unwrap(), 1000);
    });
}

#[test]
fn a_stall_in_a_tokio_task_is_reported_and_timers_go_on() {
    for computes in [false, true] {
        let reports = Reports::default();
        run_with(reports.attach(Runtime::builder().workers(2)), move || {
            let (flag, (_release, released)) = (Flag::default(), std::sync::mpsc::channel::<()>());
            let flag_there = flag.clone();
            tokio::spawn(async move {
                // It now runs on the worker that had the timers.
                tokio::time::sleep(5 * MS).await;
                if computes { flag_there.spin_until_set() } else { _ = released.recv() }
            });
            let wanted = if computes { StallKind::Computing } else { StallKind::Blocked };
            let report = reports.wait_for(|report| matches!(report, Report::TokioStall { .. }));
            tokio::time::sleep(MS).wait();
            flag.set();
            assert!(matches!(report, Report::TokioStall { kind, .. } if kind == wanted), "{report}");
        });
    }
}

#[test]
fn tokios_codecs_and_buffers_work_on_our_streams() {
    use tokio_util::codec::{Framed, LinesCodec};
    run_with(Runtime::builder().without_tokio(), || {
        let (ours, theirs) = hueless::net::UnixStream::pair().unwrap();
        hueless::spawn(async {
            let mut lines = Framed::new(theirs, LinesCodec::new());
            while let Some(line) = lines.next().await {
                lines.send(line.unwrap().len().to_string()).await.unwrap();
            }
        });
        let (mut reader, writer) = ours.into_split();
        let (mut writer, mut lengths) = (tokio::io::BufWriter::new(writer), String::new());
        writer.write_all(format!("one\n{}\n", "x".repeat(1 << 20)).as_bytes()).wait().unwrap();
        writer.shutdown().wait().unwrap();
        reader.read_to_string(&mut lengths).wait().unwrap();
        assert_eq!(lengths, "3\n1048576\n");

        let (mut file, mut end) =
            (hueless::fs::File::open(file!().replace("crates", "..")).wait().unwrap(), String::new());
        tokio::io::AsyncSeekExt::seek(&mut file, std::io::SeekFrom::End(-2)).wait().unwrap();
        file.read_to_string(&mut end).wait().unwrap();
        assert_eq!(end, "}\n");
    });
}
