//! What holds a test's clock while a loop is about.

use std::io::Write;

use futures::AsyncReadExt;
use hueless::net::UnixStream;
use hueless::testing::{Test, idle};
use hueless::time::timeout;
use hueless::{channel, prelude::*, spawn_thread};

use crate::fixtures::quiet_loop;
use crate::support::{FOR_EVER, MS};

#[test]
fn a_long_conversation_with_an_outside_peer_does_not_time_out() {
    const BYTES: usize = 40;
    let converse = || {
        let (near, mut far) = std::os::unix::net::UnixStream::pair().unwrap();
        std::thread::spawn(move || {
            for _ in 0..BYTES {
                std::thread::sleep(10 * MS);
                far.write_all(b"x").unwrap();
            }
        });
        let host = spawn_thread(|| {
            let (event_loop, mut near) = (quiet_loop(), UnixStream::from_std(near).unwrap());
            event_loop.block_on(event_loop.spawn(async move {
                for _ in 0..BYTES {
                    timeout(FOR_EVER, near.read_exact(&mut [0])).await.unwrap().unwrap();
                }
            }))
        });
        host.wait().unwrap().unwrap();
    };
    Test::new().seed(1).check(converse).unwrap();
}

#[test]
fn idle_waits_for_a_loop_that_a_socket_is_waking() {
    let write_and_look = || {
        let ((mut near, mut far), (sender, seen)) = (UnixStream::pair().unwrap(), channel::unbounded());
        let host = spawn_thread(move || {
            quiet_loop().block_on(async {
                while near.read_exact(&mut [0]).await.is_ok() {
                    sender.try_send(()).unwrap();
                }
            });
        });
        for written in 1..=3 {
            far.write_all(b"x").unwrap();
            idle().wait();
            assert_eq!(seen.len(), written);
        }
        drop(far);
        host.wait().unwrap();
    };
    Test::new().seed(1).check(write_and_look).unwrap();
}

#[test]
fn a_thread_that_works_after_its_last_step_holds_the_clock() {
    let step_and_work = || {
        let host = spawn_thread(|| {
            let event_loop = quiet_loop();
            while event_loop.step() {}
            std::thread::sleep(50 * MS);
        });
        assert!(timeout(MS, host).wait().is_ok());
    };
    Test::new().seed(1).check(step_and_work).unwrap();
}
