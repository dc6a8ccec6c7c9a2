//! The pool, files, sockets and other threads. A real sleep here stands for slow work.

use std::io::{Read, Write};
use std::sync::mpsc;
use std::time::Duration;

use hueless::net::{TcpListener, TcpStream};
use hueless::testing::{self, FailureKind, Test};
use hueless::time::{now, sleep, timeout};
use hueless::{cancel, channel, fs, prelude::*};

use crate::support::{HANG, MS};
use crate::{HOUR, SECOND, expect, impatient};

const SLOW: Duration = Duration::from_millis(40);

#[hueless::test(patience = MS)]
async fn the_clock_stands_while_the_pool_or_a_tasks_own_thread_works() {
    let (start, work) = (now(), || std::thread::sleep(SLOW));
    assert!(timeout(MS, hueless::spawn_blocking(work)).await.is_ok());
    assert!(timeout(MS, hueless::spawn_thread(work)).await.is_ok());
    assert_eq!(now(), start);
}

#[hueless::test(seeds = 5)]
fn a_pool_thread_sleeps_on_the_tests_clock() {
    let start = now();
    let sleep_twice = || (0..2).for_each(|_| sleep(HOUR).wait().unwrap());
    assert!(timeout(3 * HOUR, hueless::spawn_blocking(sleep_twice)).wait().is_ok());
    assert!(timeout(3 * HOUR, hueless::spawn_thread(sleep_twice)).wait().is_ok());
    assert_eq!(now() - start, 4 * HOUR);
}

#[test]
fn a_pool_thread_that_waits_for_ever_is_a_deadlock() {
    let outcome = impatient().check(|| {
        let (_sender, receiver) = channel::bounded::<()>(1);
        let _ = hueless::blocking(|| receiver.recv().wait());
    });
    expect(FailureKind::Deadlock, outcome);
}

#[hueless::test]
fn a_job_and_a_task_may_block_on_each_other() {
    let ((ask, asked), (answer, answered)) = (mpsc::channel(), mpsc::channel());
    let job = hueless::spawn_blocking(move || answer.send(asked.recv().unwrap()));
    ask.send(7).unwrap();
    assert_eq!(answered.recv(), Ok(7));
    job.wait().unwrap().unwrap();
}

#[hueless::test]
fn tasks_go_on_beside_a_job_that_blocks_until_they_have() {
    let ((started, has_started), (open, gate)) = (channel::bounded(1), mpsc::channel());
    let job = hueless::spawn_blocking(move || started.try_send(()).map(|()| gate.recv()));
    has_started.recv().wait().unwrap();
    open.send(7).unwrap();
    assert_eq!(job.wait().unwrap(), Ok(Ok(7)));
}

#[hueless::test(seeds = 3)]
async fn files_take_no_time() -> std::io::Result<()> {
    let (start, path) = (now(), concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml"));
    assert!(timeout(MS, fs::read_to_string(path)).await??.contains("[package]"));
    assert_eq!(now(), start);
    Ok(())
}

#[hueless::test(seeds = 3)]
fn two_tasks_talk_over_a_socket_within_a_timeout() -> std::io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").wait()?;
    let address = listener.local_addr()?;
    let server = hueless::go(move || {
        let (stream, _) = listener.accept().wait()?;
        std::io::copy(&mut &stream, &mut &stream)
    });
    let (mut stream, mut echo) = (TcpStream::connect(address).wait()?, [0; 4]);
    stream.write_all(b"ping")?;
    cancel::with_timeout(HANG, || stream.read_exact(&mut echo))?;
    drop(stream);
    assert_eq!((&echo, server.wait()??), (b"ping", 4));
    Ok(())
}

/// A connection to a thread that sends one byte after `delay`.
fn slow_peer(delay: Duration) -> std::io::Result<TcpStream> {
    let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept()?;
        std::thread::sleep(delay);
        stream.write_all(b"!")
    });
    TcpStream::connect(address).wait()
}

#[hueless::test(patience = MS)]
fn a_read_from_a_peer_is_never_taken_for_a_deadlock() -> std::io::Result<()> {
    assert_eq!(slow_peer(SLOW)?.read(&mut [0])?, 1);
    Ok(())
}

#[hueless::test(patience = MS)]
fn nor_is_a_read_on_the_pool_or_on_a_loop() -> std::io::Result<()> {
    assert_eq!(hueless::blocking(|| slow_peer(SLOW)?.read(&mut [0]))?, 1);
    let mut stream = slow_peer(SLOW)?;
    let read = async move { futures::AsyncReadExt::read(&mut stream, &mut [0]).await };
    let host = hueless::spawn_thread(|| {
        let event_loop = hueless::event_loop::EventLoop::new()?;
        event_loop.block_on(event_loop.spawn(read))?
    });
    assert_eq!(host.wait()??, 1);
    Ok(())
}

#[hueless::test]
fn after_io_the_clock_keeps_to_real_time_for_a_while_and_then_jumps() -> std::io::Result<()> {
    let (mut stream, _silent) = hueless::net::UnixStream::pair()?;
    let (start, real_start) = (now(), std::time::Instant::now());
    assert!(cancel::with_timeout(HOUR, || stream.read(&mut [0])).is_err());
    assert_eq!(now() - start, HOUR);
    assert!(real_start.elapsed() >= 250 * MS, "the peer had its chance");
    Ok(())
}

#[test]
fn a_listener_does_not_keep_a_stuck_test_from_failing() {
    let outcome = impatient()
        .check_async(|| async { TcpListener::bind("127.0.0.1:0").await?.accept().await.map(drop) });
    expect(FailureKind::Deadlock, outcome);
}

fn slow_thread() -> channel::Receiver<u32> {
    let (sender, receiver) = channel::bounded(1);
    std::thread::spawn(move || {
        std::thread::sleep(SLOW);
        sender.send(7).wait()
    });
    receiver
}

#[hueless::test(patience = HANG)]
async fn a_wait_for_an_outside_thread_is_no_deadlock() {
    assert_eq!(slow_thread().recv().await, Ok(7));
}

#[hueless::test(patience = HANG, max_jumps = 10)]
async fn a_wait_for_an_outside_thread_beside_a_ticker_is_no_livelock() {
    let ticker = hueless::spawn(async { while sleep(SECOND).await.is_ok() {} });
    assert_eq!(slow_thread().recv().await, Ok(7));
    sleep(SECOND).await.unwrap();
    ticker.abort();
}

#[hueless::test(patience = MS)]
async fn the_guard_keeps_the_clock_to_real_time() {
    let real = testing::real_time();
    assert_eq!(slow_thread().recv().await, Ok(7));
    assert_eq!(timeout(HOUR, slow_thread().recv()).await, Ok(Ok(7)));
    let start = now();
    sleep(2 * MS).await.unwrap();
    drop(real);
    sleep(HOUR).await.unwrap();
    assert_eq!(now() - start, HOUR + 2 * MS);
}

#[test]
fn a_job_that_outlasts_the_body_and_the_patience_is_a_leak() {
    let (open, gate) = mpsc::channel::<()>();
    let gate = std::sync::Arc::new(std::sync::Mutex::new(gate));
    let test: Test = impatient().runtime(hueless::Runtime::builder().grace_period(MS));
    let outcome = test.check(move || {
        let gate = gate.clone();
        hueless::spawn_thread(move || gate.lock().unwrap().recv());
    });
    expect(FailureKind::Leak, outcome);
    drop(open);
}
