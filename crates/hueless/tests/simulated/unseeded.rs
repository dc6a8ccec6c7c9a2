//! A failure says when its seed may not replay, and the clock waits for a child process.

use std::process::{ExitCode, Stdio};

use hueless::net::{TcpListener, TcpStream, UnixStream};
use hueless::process::Command;
use hueless::testing::{self, FailureKind, Test};
use hueless::time::{now, sleep, timeout};
use hueless::{channel, prelude::*};

use crate::network::{echo, echo_host};
use crate::support::{HANG, MS};
use crate::{HOUR, expect, networked};

fn fail_after(test: Test, body: fn()) -> testing::Failure {
    expect(FailureKind::Error, test.check(move || (body(), ExitCode::FAILURE).1))
}

fn woken_by_a_thread() {
    let (sender, receiver) = channel::bounded(1);
    let receiving = hueless::spawn(async move { receiver.recv().await });
    testing::idle().wait();
    std::thread::spawn(move || sender.try_send(())).join().unwrap().unwrap();
    receiving.wait().unwrap().unwrap();
}

fn wait_on_a_socket_pair() {
    let (stream, _peer) = UnixStream::pair().unwrap();
    assert!(timeout(MS, stream.as_async().read(&mut [0])).wait().is_err());
}

#[test]
fn a_failure_names_what_the_seed_does_not_govern() {
    let cases: [(fn(), &str); 7] = [
        (|| _ = TcpListener::bind("127.0.0.1:0").wait(), "the real network (see `simulate_network`)"),
        (|| _ = Command::new("true").status().wait(), "a child process"),
        (|| _ = hueless::spawn_thread(|| ()).wait(), "another thread"),
        (|| _ = hueless::blocking(|| sleep(HOUR).wait()), "a blocking job that ran beside the tasks"),
        (woken_by_a_thread, "another thread"),
        (wait_on_a_socket_pair, "a real socket, pipe or device"),
        (|| _ = (testing::real_time(), sleep(MS).wait()), "real time"),
    ];
    for (body, name) in cases {
        let failure = fail_after(Test::new(), body);
        let warning = format!("The seed may not replay it, since the test used {name}");
        assert!(!failure.is_replayable() && failure.to_string().contains(&warning), "{failure}");
    }
}

#[test]
fn a_failure_on_the_simulated_network_has_no_such_warning() {
    for seed in 0..12 {
        let failure = fail_after(networked().seed(seed), || {
            echo_host("echo");
            echo(&TcpStream::connect("echo:7").wait().unwrap(), b"hi").unwrap();
            hueless::blocking(|| ());
            sleep(HOUR).wait().unwrap();
        });
        assert!(failure.is_replayable() && !failure.to_string().contains("may not"), "{failure}");
    }
}

/// It outlasts the time for which any I/O keeps the clock from jumping.
fn slow_child() -> Command {
    let mut command = Command::new("sleep");
    command.arg("0.4");
    command
}

#[hueless::test]
async fn the_clock_does_not_jump_past_a_wait_for_a_childs_status() -> std::io::Result<()> {
    assert!(timeout(HANG, slow_child().status()).await??.success());
    Ok(())
}

#[hueless::test]
fn nor_past_a_wait_for_its_output() -> std::io::Result<()> {
    assert!(hueless::cancel::with_timeout(HANG, || slow_child().output().wait())?.status.success());
    Ok(())
}

#[hueless::test]
async fn a_deadline_still_ends_that_wait_and_then_the_clock_jumps_again() -> std::io::Result<()> {
    let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().await?;
    let (_input, start) = (child.stdin.take(), now());
    assert!(timeout(5 * MS, child.status()).await.is_err());
    sleep(HOUR).await?;
    assert_eq!(now() - start, HOUR + 5 * MS);
    Ok(())
}
