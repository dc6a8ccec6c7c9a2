//! A signal, or a stop and a continue, ends no wait and loses no wake-up.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use std::{fs, process, thread};

use hueless::event_loop::EventLoop;
use hueless::time::sleep_until;
use hueless::{go, prelude::*, spawn_thread};

use crate::support::tasks::{COLOURS, Gate, join_all};
use crate::support::{MS, Reports, alone, eventually, run, run_with, switching};
use crate::waiters::Waiters;

static HANDLED: AtomicUsize = AtomicUsize::new(0);

/// Gives every thread a signal whose handler does not restart system calls.
fn interrupt_every_thread() {
    extern "C" fn count(_: libc::c_int) {
        HANDLED.fetch_add(1, SeqCst);
    }
    // SAFETY: all zeroes is a valid action, and the handler does one atomic operation.
    unsafe {
        let action = libc::sigaction { sa_sigaction: count as *const () as usize, ..std::mem::zeroed() };
        libc::sigaction(libc::SIGUSR1, &action, std::ptr::null_mut());
    }
    for thread in fs::read_dir("/proc/self/task").unwrap() {
        let id: libc::pid_t = thread.unwrap().file_name().to_str().unwrap().parse().unwrap();
        // SAFETY: it takes three integers. A thread that has ended is only an error.
        unsafe { libc::syscall(libc::SYS_tgkill, process::id(), id, libc::SIGUSR1) };
    }
}

#[test]
fn eintr_ends_no_wait_early_and_reaches_no_caller() {
    alone(&[], || {
        run(2, || {
            let (waiters, due) = (Waiters::start(), Instant::now() + 50 * MS);
            let sleep = move || async move { sleep_until(due).await.map(|()| Instant::now() >= due) };
            let sleepers = COLOURS.map(|colour| colour.start(sleep()));
            eventually(|| {
                interrupt_every_thread();
                HANDLED.load(SeqCst) > 1000 && sleepers.iter().all(|sleeper| sleeper.is_finished())
            });
            assert_eq!(join_all(sleepers), [Ok(true); 2]);

            let ended = Gate::new();
            thread::scope(|threads| {
                threads.spawn(|| eventually(|| (interrupt_every_thread(), ended.is_open()).1));
                waiters.finish();
                ended.open();
            });
        });
    });
}

/// A shell that stops this process for a while, when it is told to.
struct Stopper(Child);

impl Stopper {
    fn new(length: Duration) -> Self {
        let script =
            format!("read go && kill -STOP $PPID && sleep {}; kill -CONT $PPID", length.as_secs_f32());
        Self(Command::new("sh").args(["-c", &script]).stdin(Stdio::piped()).spawn().unwrap())
    }

    /// Blocks until the process has been stopped and continued.
    fn stop(mut self) {
        self.0.stdin.take().unwrap().write_all(b"\n").unwrap();
        assert!(self.0.wait().unwrap().success());
    }
}

#[test]
fn a_stopped_process_goes_on_and_fires_the_timers_that_fell_due() {
    alone(&[], || {
        run(2, || {
            let (waiters, stopper) = (Waiters::start(), Stopper::new(200 * MS));
            let due = Instant::now() + 100 * MS;
            let sleepers = COLOURS.map(|colour| colour.start(sleep_until(due)));
            stopper.stop();
            assert_eq!(join_all(sleepers), [Ok(()); 2]);
            waiters.finish();
        });
    });
}

#[test]
fn time_for_which_the_process_is_stopped_is_no_stall() {
    const THRESHOLD: Duration = Duration::from_millis(1500);
    alone(&[], || {
        let (reports, stopper) = (Reports::default(), Stopper::new(THRESHOLD));
        run_with(reports.attach(switching(1).stall_threshold(THRESHOLD)), || {
            let (release, has_begun) = (Gate::new(), Gate::new());
            let (for_task, for_callback, begins) = (release.clone(), release.clone(), has_begun.clone());
            let callback = move || (begins.open(), for_callback.block_until_open()).1;
            let on_a_loop = spawn_thread(|| EventLoop::new().unwrap().enter(callback));
            has_begun.opened().wait();
            let blockers = [on_a_loop, go(move || for_task.block_until_open())];
            // They block for long enough to be seen before the stop and after it, and well under the threshold.
            thread::sleep(THRESHOLD / 3);
            stopper.stop();
            thread::sleep(30 * MS);
            release.open();
            join_all(blockers);
        });
        assert!(reports.all().is_empty(), "{:?}", reports.all());
    });
}
