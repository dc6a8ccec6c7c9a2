//! It has a process of its own, since a handler's wake-up also rouses unrelated waiters, which other tests would notice.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::sync::{OnceLock, mpsc};
use std::thread::{self, Thread};
use std::time::Duration;

#[test]
fn a_signal_handler_that_was_set_before_install_can_unpark_a_task() {
    static SLEEPER: OnceLock<Thread> = OnceLock::new();
    extern "C" fn unpark(_: i32) {
        SLEEPER.get().unwrap().unpark();
    }
    // SAFETY: on Linux the handler's calls are async-signal-safe.
    unsafe { libc::signal(libc::SIGUSR2, unpark as *const () as usize) };
    hueless_std::install().unwrap();
    let runtime = hueless::Runtime::builder().workers(1).max_threads(1).build().unwrap();
    let (woken, outcome) = mpsc::channel();
    runtime.go(move || {
        SLEEPER.get_or_init(thread::current);
        // With one thread, this runs only once we have parked.
        // SAFETY: the signal has a handler.
        hueless::go(|| unsafe { libc::raise(libc::SIGUSR2) });
        thread::park();
        woken.send(()).unwrap();
    });
    outcome.recv_timeout(Duration::from_secs(120)).unwrap();
}
