//! Sleeps, children, threads, file locks and look-ups.

use std::fs::File;
use std::io::Write;
use std::net::ToSocketAddrs;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Instant;
use std::{mem, ptr, thread};

use crate::{MS, join, parked, run};

#[test]
fn every_kind_of_sleep_parks_and_lasts_its_time() {
    const SPAN: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 300_000_000 };
    fn until(clock: libc::clockid_t) -> i32 {
        let mut time = SPAN;
        unsafe { libc::clock_gettime(clock, &mut time) };
        let nanos = time.tv_nsec + SPAN.tv_nsec;
        (time.tv_sec, time.tv_nsec) = (time.tv_sec + nanos / 1_000_000_000, nanos % 1_000_000_000);
        unsafe { libc::clock_nanosleep(clock, libc::TIMER_ABSTIME, &time, ptr::null_mut()) }
    }
    let sleeps: [fn() -> i32; 7] = [
        || (thread::sleep(300 * MS), 0).1,
        || unsafe { libc::usleep(300_000) },
        || unsafe { libc::sleep(1) as i32 },
        || unsafe { libc::nanosleep(&SPAN, ptr::null_mut()) },
        || unsafe { libc::ppoll(ptr::null_mut(), 0, &SPAN, ptr::null()) },
        || until(libc::CLOCK_MONOTONIC),
        || until(libc::CLOCK_REALTIME),
    ];
    run(move || {
        let timed = |sleep: fn() -> i32| {
            parked(move || {
                let start = Instant::now();
                (sleep(), start.elapsed() >= 299 * MS)
            })
        };
        assert_eq!(sleeps.map(timed).map(join), [(0, true); 7]);
        let bad = libc::timespec { tv_sec: 0, tv_nsec: -1 };
        assert_eq!(
            unsafe { libc::clock_nanosleep(libc::CLOCK_MONOTONIC, 0, &bad, ptr::null_mut()) },
            libc::EINVAL
        );
    });
}

#[test]
fn a_yield_lets_the_other_tasks_run() {
    run(|| {
        let other = hueless::go(|| ());
        while !other.is_finished() {
            thread::yield_now();
        }
    });
}

#[test]
fn a_wait_for_a_child_parks() {
    let waits: [fn(std::process::Child) -> i32; 4] = [
        |mut child| child.wait().unwrap().code().unwrap(),
        |child| child.wait_with_output().unwrap().stdout.len() as i32,
        |child| unsafe {
            let mut found: libc::siginfo_t = mem::zeroed();
            assert_eq!(libc::waitid(libc::P_PID, child.id(), &mut found, libc::WEXITED), 0);
            found.si_status()
        },
        // No pidfd tells of a stop, so this one asks on a timer.
        |child| unsafe {
            let mut status = 0;
            assert_eq!(libc::waitpid(child.id() as i32, &mut status, libc::WUNTRACED), child.id() as i32);
            libc::WEXITSTATUS(status)
        },
    ];
    run(move || {
        for wait in waits {
            let mut command = Command::new("sh");
            command
                .args(["-c", "read code; echo 12; exit $code"])
                .stdin(Stdio::piped())
                .stdout(Stdio::piped());
            let mut child = command.spawn().unwrap();
            let mut input = child.stdin.take().unwrap();
            let waiting = parked(move || wait(child));
            input.write_all(b"3\n").unwrap();
            assert_eq!(join(waiting), 3);
        }
    });
}

#[test]
fn a_wait_for_a_thread_parks() {
    run(|| {
        let ((first, first_gate), (second, second_gate)) = (mpsc::channel(), mpsc::channel());
        let joining = parked(|| thread::spawn(move || first_gate.recv()).join().unwrap());
        let scoping =
            parked(|| thread::scope(|scope| drop(scope.spawn(move || second_gate.recv().unwrap()))));
        first.send(7).unwrap();
        second.send(()).unwrap();
        assert_eq!((join(joining), join(scoping)), (Ok(7), ()));
    });
}

#[test]
fn a_wait_for_a_files_lock_parks() {
    run(|| {
        let path = format!("{}/lock-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
        let [holder, other] = [0; 2].map(|_| File::create(&path).unwrap());
        std::fs::remove_file(path).unwrap();
        holder.lock().unwrap();
        let waiting = parked(move || other.lock().map(|()| other));
        holder.unlock().unwrap();
        let _other = join(waiting).unwrap();
        assert!(holder.try_lock().is_err());
    });
}

#[test]
fn a_look_up_gives_what_a_thread_gets() {
    let look_up =
        || ["localhost:80", ":80"].map(|name| format!("{:?}", name.to_socket_addrs().map(Vec::from_iter)));
    assert_eq!(run(look_up), look_up());
}
