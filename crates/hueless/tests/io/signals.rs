//! Signals, each test in a process of its own.

use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use futures::FutureExt;
use hueless::cancel::Reason;
use hueless::prelude::*;
use hueless::signal::{Signal, Signals, ctrl_c};

use crate::fixtures::{assert_cancelled, cancel_when_parked};
use crate::support::tasks::{COLOURS, Colour, join_all};
use crate::support::{HANG, alone, eventually, in_child, run};

/// Returns once the handler has run.
fn raise(signal: Signal) {
    // SAFETY: it takes no pointer.
    assert_eq!(unsafe { libc::raise(signal.as_raw()) }, 0);
}

#[test]
fn every_listener_is_woken() {
    alone(&[], || {
        run(1, || {
            let listeners = COLOURS.map(|colour| {
                let signals = Signals::new(&[Signal::HANGUP, Signal::INTERRUPT]).unwrap();
                colour.park(async move { signals.recv().await.unwrap() })
            });
            let interrupted = ctrl_c();
            raise(Signal::INTERRUPT);
            assert_eq!(join_all(listeners), [Signal::INTERRUPT; 2]);
            interrupted.wait().unwrap();
        });
    });
}

#[test]
fn repeats_count_as_one_and_crowd_out_no_other_signal() {
    alone(&[], || {
        let signals = Signals::new(&[Signal::USER_1, Signal::USER_2]).unwrap();
        (0..1000).for_each(|_| raise(Signal::USER_1));
        raise(Signal::USER_2);
        assert_eq!([(); 2].map(|()| signals.recv().wait().unwrap()), [Signal::USER_1, Signal::USER_2]);
        assert!(signals.recv().now_or_never().is_none());
        raise(Signal::USER_1);
        assert_eq!(signals.recv().wait().unwrap(), Signal::USER_1);
    });
}

#[test]
fn a_wait_can_be_cancelled() {
    alone(&[], || {
        let signals = Signals::new(&[Signal::TERMINATE]).unwrap();
        assert_cancelled(
            cancel_when_parked(Colour::Async, async move { signals.recv().await }),
            Reason::Requested,
        );
    });
}

fn set_disposition(signal: Signal, handler: libc::sighandler_t) {
    // SAFETY: the tests' handlers only count.
    unsafe { libc::signal(signal.as_raw(), handler) };
}

fn disposition(signal: Signal) -> libc::sighandler_t {
    // SAFETY: the call only writes `action`.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal.as_raw(), std::ptr::null(), &mut action);
        action.sa_sigaction
    }
}

static CALLS: AtomicUsize = AtomicUsize::new(0);

extern "C" fn count(_: libc::c_int) {
    CALLS.fetch_add(1, SeqCst);
}

fn has_signal_thread() -> bool {
    let name = |thread: std::fs::DirEntry| std::fs::read_to_string(thread.path().join("comm"));
    std::fs::read_dir("/proc/self/task")
        .unwrap()
        .flatten()
        .flat_map(name)
        .any(|name| name == "hueless-signals\n")
}

#[test]
fn a_second_ctrl_c_ends_a_slow_shutdown() {
    let output = in_child(&[], || {
        set_disposition(Signal::INTERRUPT, libc::SIG_DFL);
        let first = ctrl_c();
        raise(Signal::INTERRUPT);
        first.wait().unwrap();
        raise(Signal::INTERRUPT);
        std::thread::sleep(HANG / 2);
    });
    assert_eq!(output.status.signal(), Some(libc::SIGINT));
}

#[test]
fn a_loop_over_ctrl_c_gets_the_signals_that_come_between_its_calls() {
    alone(&[], || {
        set_disposition(Signal::INTERRUPT, libc::SIG_DFL);
        drop(ctrl_c());
        for _ in 0..100 {
            raise(Signal::INTERRUPT);
            ctrl_c().wait().unwrap();
            // As a select drops the arm that it has not chosen.
            let unchosen = ctrl_c();
            raise(Signal::INTERRUPT);
            drop(unchosen);
            ctrl_c().wait().unwrap();
        }
        assert!(ctrl_c().now_or_never().is_none());
    });
}

#[test]
fn each_earlier_disposition_returns_and_a_signal_that_had_a_listener_has_no_effect() {
    alone(&[], || {
        let earlier = [
            (Signal::TERMINATE, libc::SIG_DFL),
            (Signal::HANGUP, libc::SIG_IGN),
            (Signal::USER_1, count as *const () as _),
        ];
        earlier.into_iter().for_each(|(signal, handler)| set_disposition(signal, handler));
        let listener = Signals::new(&earlier.map(|(signal, _)| signal)).unwrap();
        earlier.into_iter().for_each(|(signal, _)| raise(signal));
        drop(listener);
        [Signal::HANGUP, Signal::USER_1].into_iter().for_each(raise);
        eventually(|| earlier.into_iter().all(|(signal, handler)| disposition(signal) == handler));
        eventually(|| !has_signal_thread());
        assert_eq!(CALLS.load(SeqCst), 2);
    });
}

#[test]
fn a_handler_that_another_library_installs_later_stays() {
    alone(&[], || {
        let listener = Signals::new(&[Signal::TERMINATE]).unwrap();
        eventually(has_signal_thread);
        drop(listener);
        raise(Signal::TERMINATE);
        set_disposition(Signal::TERMINATE, count as *const () as _);
        eventually(|| !has_signal_thread());
        raise(Signal::TERMINATE);
        assert_eq!(CALLS.load(SeqCst), 1);
    });
}

#[test]
fn a_signal_that_another_library_has_handled_is_not_kept_for_a_later_listener() {
    alone(&[], || {
        let listener = Signals::new(&[Signal::HANGUP]).unwrap();
        let ours = disposition(Signal::HANGUP);
        set_disposition(Signal::HANGUP, count as *const () as _);
        eventually(has_signal_thread);
        drop(listener);
        eventually(|| !has_signal_thread());
        // SAFETY: it is our handler, which the other library calls in turn. It reads only the number.
        unsafe {
            std::mem::transmute::<usize, extern "C" fn(libc::c_int, usize, usize)>(ours)(libc::SIGHUP, 0, 0)
        };
        assert!(Signals::new(&[Signal::HANGUP]).unwrap().recv().now_or_never().is_none());
    });
}

#[test]
fn the_default_effect_returns_after_a_call_of_system() {
    alone(&[], || {
        set_disposition(Signal::INTERRUPT, libc::SIG_DFL);
        drop(ctrl_c());
        // SAFETY: the command is a C string.
        assert_eq!(unsafe { libc::system(c"sleep 1.3".as_ptr()) }, 0);
        eventually(|| disposition(Signal::INTERRUPT) == libc::SIG_DFL);
    });
}

#[test]
fn a_signal_that_cannot_be_handled_is_an_error() {
    for number in [libc::SIGKILL, libc::SIGSTOP, libc::SIGSEGV, 0, -1, 65] {
        assert_eq!(Signals::new(&[Signal::from_raw(number)]).unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}
