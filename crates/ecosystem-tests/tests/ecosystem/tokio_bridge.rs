//! The feature `tokio`, and hueless inside a tokio program.

use hueless::{Runtime, channel, prelude::*};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::Handle;

use crate::support::{MS, guarded, run, run_with};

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
fn a_wait_on_a_tokio_thread_blocks_it() {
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
