//! Repeats one cheap operation on one worker, for `.ci/instructions` to count what it takes.
//!
//! Usage: `hot_paths NAME COUNT`. Without arguments it lists the names.

use std::hint::black_box;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use hueless::prelude::*;
use hueless::sync::Mutex;
use hueless::time::timeout;
use hueless::{Runtime, TaskGroup, channel, go, spawn, yield_now};

type Path = fn(u64) -> Pin<Box<dyn Future<Output = ()> + Send>>;

/// Defines a path in both colours. In the body, `wait!` is `.await` or `.wait()`, and `start!` makes a task.
macro_rules! paths {
    ($($name:ident($count:ident) $body:block)*) => {
        mod with_await {
            use super::*;
            macro_rules! wait { ($future:expr) => { $future.await } }
            macro_rules! start {
                ($code:block) => { spawn(async move $code) };
                ($group:ident, $code:block) => { $group.spawn(async move $code) };
            }
            $(pub async fn $name($count: u64) $body)*
        }
        mod with_wait {
            use super::*;
            macro_rules! wait { ($future:expr) => { $future.wait() } }
            macro_rules! start {
                ($code:block) => { go(move || $code) };
                ($group:ident, $code:block) => { $group.go(move || $code) };
            }
            $(pub fn $name($count: u64) $body)*
        }
        const PATHS: &[(&str, Path)] = &[$(
            (concat!(stringify!($name), "/async"), |count| Box::pin(with_await::$name(count))),
            (concat!(stringify!($name), "/fiber"), |count| Box::pin(async move { with_wait::$name(count) })),
        )*];
    };
}

paths! {
    spawn_and_join(count) {
        for _ in 0..count / 10 {
            for task in [(); 10].map(|()| start!({ black_box(1) })) {
                wait!(task).unwrap();
            }
        }
    }

    group_and_join(count) {
        let mut group = TaskGroup::new();
        for _ in 0..count / 10 {
            for _ in 0..10 {
                start!(group, { black_box(1) });
            }
            while wait!(group.join_next()).is_some() {}
        }
    }

    yield_turn(count) {
        let other = start!({
            for _ in 0..count / 2 {
                wait!(yield_now());
            }
        });
        for _ in 0..count / 2 {
            wait!(yield_now());
        }
        wait!(other).unwrap();
    }

    round_trip(count) {
        let ((ping, pinged), (pong, ponged)) = (channel::bounded(1), channel::bounded(1));
        start!({
            while let Ok(value) = wait!(pinged.recv()) {
                wait!(pong.send(value)).unwrap();
            }
        });
        for value in 0..count {
            wait!(ping.send(value)).unwrap();
            assert_eq!(wait!(ponged.recv()), Ok(value));
        }
    }

    buffered_message(count) {
        let (sender, receiver) = channel::bounded(128);
        start!({
            for value in 0..count {
                wait!(sender.send(value)).unwrap();
            }
        });
        while let Ok(value) = wait!(receiver.recv()) {
            black_box(value);
        }
    }

    lock_and_unlock(count) {
        let total = black_box(Arc::new(Mutex::new(0)));
        for _ in 0..count {
            *wait!(total.lock()).unwrap() += 1;
        }
    }

    timeout_and_yield(count) {
        for _ in 0..count {
            wait!(timeout(Duration::from_secs(3600), yield_now())).unwrap();
        }
    }
}

/// A worker paces its chores by the clock, so a slow run would count more of them.
#[cfg(target_os = "linux")]
mod clock {
    use std::sync::atomic::Ordering::Relaxed;
    use std::sync::atomic::{AtomicI32, AtomicI64};

    use rustix::thread::gettid;

    /// The kernel's thread whose clock is stopped. A thread-local would not do, since each fiber has its own.
    static THREAD: AtomicI32 = AtomicI32::new(0);
    static STOPPED_AT: [AtomicI64; 2] = [AtomicI64::new(0), AtomicI64::new(0)];

    /// Stops the calling thread's clock, or starts it again. The count finds the worker by this name.
    #[inline(never)]
    pub fn set_stopped(stopped: bool) {
        let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        clock_gettime(libc::CLOCK_MONOTONIC, &mut now);
        STOPPED_AT[0].store(now.tv_sec, Relaxed);
        STOPPED_AT[1].store(now.tv_nsec, Relaxed);
        THREAD.store(if stopped { gettid().as_raw_pid() } else { 0 }, Relaxed);
    }

    // SAFETY: it takes the place of the C library's function, and keeps its contract.
    #[unsafe(no_mangle)]
    extern "C" fn clock_gettime(clock: libc::clockid_t, time: &mut libc::timespec) -> libc::c_int {
        if clock != libc::CLOCK_MONOTONIC || THREAD.load(Relaxed) != gettid().as_raw_pid() {
            // SAFETY: the call writes only `time`.
            return unsafe { libc::syscall(libc::SYS_clock_gettime, clock, time) } as libc::c_int;
        }
        (time.tv_sec, time.tv_nsec) = (STOPPED_AT[0].load(Relaxed), STOPPED_AT[1].load(Relaxed));
        0
    }
}

#[cfg(not(target_os = "linux"))]
mod clock {
    pub fn set_stopped(_: bool) {}
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [name, count] = &arguments[..] else { return PATHS.iter().for_each(|(name, _)| println!("{name}")) };
    let &(_, path) = PATHS.iter().find(|(known, _)| known == name).expect("no path has that name");
    let count = count.parse().expect("the count is a number");
    // With one thread, fibers are on from the start, and all the work is counted in one place.
    let runtime = Runtime::builder().workers(1).max_threads(1).on_report(|_| ()).build().unwrap();
    let task = runtime.spawn(async move {
        clock::set_stopped(true);
        path(count).await;
        clock::set_stopped(false);
    });
    runtime.block_on(task).unwrap();
}
