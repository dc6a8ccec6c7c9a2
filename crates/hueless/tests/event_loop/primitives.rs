//! The runtime's operations, in a loop's tasks.

use std::io::{Read, Write};
use std::rc::Rc;
use std::sync::{Arc, mpsc};

use futures::FutureExt;
use hueless::cancel::{self, Reason};
use hueless::event_loop::LocalHandle;
use hueless::net::{TcpListener, TcpStream, UnixStream};
use hueless::prelude::*;
use hueless::sync::Mutex;
use hueless::time::{sleep, timeout};
use hueless::{channel, yield_now};

use crate::fixtures::{quiet_loop, with_clock, with_loop};
use crate::support::{FOR_EVER, MS, one_thread, run_with};

async fn read_byte(mut stream: &UnixStream) -> u8 {
    let mut byte = [0];
    futures::AsyncReadExt::read_exact(&mut stream, &mut byte).await.unwrap();
    byte[0]
}

#[test]
fn deadlines_and_cancels_reach_a_local_task() {
    with_loop(|event_loop| {
        let (started, start) = channel::oneshot::channel();
        let task = event_loop.spawn(async {
            assert!(timeout(MS, sleep(FOR_EVER)).await.is_err());
            let scoped = cancel::with_timeout_async(MS, sleep(FOR_EVER)).await;
            started.send(()).unwrap();
            [scoped, sleep(FOR_EVER).await].map(|slept| slept.unwrap_err().reason())
        });
        let canceller = hueless::go(move || {
            start.wait().unwrap();
            task.cancel();
            task.wait()
        });
        assert_eq!(event_loop.block_on(canceller).unwrap().unwrap(), [Reason::Deadline, Reason::Requested]);
    });
}

#[test]
fn a_sleep_follows_a_manual_clock() {
    with_clock(|event_loop, clock| {
        event_loop.spawn(sleep(FOR_EVER));
        assert!(event_loop.step());
        assert_eq!(event_loop.timeout(), None);
        clock.advance(FOR_EVER);
        assert!(!event_loop.step());
    });
}

#[test]
fn task_locals_pass_to_tasks_and_not_to_callbacks() {
    hueless::task_local!(static USER: u32);
    with_loop(|event_loop| {
        let local = USER.sync_scope(1, || event_loop.spawn(async { hueless::go(|| USER.get()).await }));
        let remote = USER.sync_scope(2, || event_loop.remote().spawn(|| async { USER.get() }));
        let bare = event_loop.spawn(async { USER.try_with(|_| ()).is_err() });
        event_loop.set_immediate(|| assert!(USER.try_with(|_| ()).is_err()));
        let joined = USER.sync_scope(3, || {
            event_loop.block_on(async { (local.await, remote.await, bare.await, USER.get()) })
        });
        assert!(matches!(joined, (Ok(Ok(1)), Ok(2), Ok(true), 3)), "{joined:?}");
    });
}

#[test]
fn channels_and_locks_are_shared_with_the_pool() {
    with_loop(|event_loop| {
        let ((sender, receiver), total) = (channel::bounded(0), Arc::new(Mutex::new(0)));
        let shared = total.clone();
        let pool = hueless::go(move || {
            for number in 1..=1000 {
                sender.send(number).wait().unwrap();
                *shared.lock().wait().unwrap() += number;
            }
        });
        let local = event_loop.spawn(async move {
            while let Ok(number) = receiver.recv().await {
                let mut total = total.lock().await.unwrap();
                yield_now().await;
                *total += number;
            }
            pool.await.unwrap();
            *total.lock().await.unwrap()
        });
        assert_eq!(event_loop.block_on(local).unwrap(), 1000 * 1001);
    });
}

#[test]
fn a_task_that_is_always_ready_lets_timers_run() {
    with_loop(|event_loop| {
        let task = event_loop.spawn(async {
            let mutex = Mutex::new(());
            while mutex.lock().await.is_ok() {
                LocalHandle::current().unwrap().checkpoint();
            }
        });
        let task = Rc::new(task);
        let running = task.clone();
        event_loop.set_timeout(MS, move || running.cancel());
        event_loop.run().unwrap();
        assert!(task.is_finished());
    });
}

#[test]
fn the_loop_serves_its_sockets_while_every_worker_is_stuck() {
    run_with(one_thread().on_report(|_| ()), || {
        let ((release, held), (stuck, is_stuck)) = (mpsc::channel::<()>(), mpsc::channel());
        hueless::go(move || (stuck.send(()), held.recv()));
        is_stuck.recv().unwrap();

        let event_loop = quiet_loop();
        let echo = event_loop.block_on(async {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let address = listener.local_addr().unwrap();
            LocalHandle::current().unwrap().spawn(async move {
                let (stream, _) = listener.accept().await.unwrap();
                futures::io::copy(&stream, &mut &stream).await
            });
            let (mut client, mut echo) = (TcpStream::connect(address).await.unwrap(), [0; 5]);
            futures::AsyncWriteExt::write_all(&mut client, b"hello").await.unwrap();
            futures::AsyncReadExt::read_exact(&mut client, &mut echo).await.unwrap();
            echo
        });
        assert_eq!(&echo, b"hello");
        drop(release);
    });
}

/// Reads on the pool a byte that is written only after the read has had to wait.
fn read_elsewhere(near: Arc<UnixStream>, mut far: UnixStream) -> u8 {
    let mut read = Box::pin(async move { read_byte(&near).await });
    let task = hueless::spawn(async move {
        assert!(futures::poll!(&mut read).is_pending());
        far.write_all(&[7]).unwrap();
        read.await
    });
    std::thread::spawn(|| task.wait().unwrap()).join().unwrap()
}

#[test]
fn a_socket_that_leaves_the_loop_does_not_depend_on_it() {
    for drop_first in [false, true] {
        with_loop(move |event_loop| {
            let (near, far) = UnixStream::pair().unwrap();
            assert_eq!(event_loop.enter(|| read_byte(&near).now_or_never()), None);
            let _idle = (!drop_first).then_some(event_loop);
            assert_eq!(read_elsewhere(Arc::new(near), far), 7);
        });
    }
}

#[test]
fn a_local_reader_is_still_woken_after_the_pool_has_used_its_socket() {
    with_loop(|event_loop| {
        let (near, mut far) = UnixStream::pair().unwrap();
        let near = Arc::new(near);
        let reading = near.clone();
        let reader = event_loop.spawn(async move { read_byte(&reading).await });
        event_loop.step();

        let more_than_fits = 4 << 20;
        hueless::go(move || (&*near).write_all(&vec![0; more_than_fits]).unwrap());
        hueless::go(move || {
            far.read_exact(&mut vec![0; more_than_fits]).unwrap();
            far.write_all(&[9]).unwrap();
        });
        assert_eq!(event_loop.block_on(reader).unwrap(), 9);
    });
}

#[test]
fn a_read_that_is_not_polled_again_when_it_leaves_the_loop_still_ends() {
    use futures::stream::{FuturesUnordered, StreamExt};
    with_loop(|event_loop| {
        let (near, mut far) = UnixStream::pair().unwrap();
        let mut reads = FuturesUnordered::from_iter([async move { read_byte(&near).await }]);
        assert!(event_loop.block_on(async { futures::poll!(reads.next()).is_pending() }));
        far.write_all(&[7]).unwrap();
        let task = hueless::spawn(async move { reads.next().await });
        assert_eq!(std::thread::spawn(|| task.wait().unwrap()).join().unwrap(), Some(7));
    });
}

#[test]
fn a_sleep_that_leaves_the_loop_ends_after_the_loop_has_stopped() {
    with_loop(|event_loop| {
        let mut nap = sleep(20 * MS);
        let _ = event_loop.block_on(async { futures::poll!(&mut nap) });
        let task = hueless::spawn(nap);
        assert_eq!(std::thread::spawn(|| task.wait().unwrap()).join().unwrap(), Ok(()));
    });
}

#[test]
fn files_are_read_on_the_pool() {
    with_loop(|event_loop| {
        let text =
            event_loop.spawn(hueless::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")));
        assert!(event_loop.block_on(text).unwrap().unwrap().contains("hueless"));
    });
}
