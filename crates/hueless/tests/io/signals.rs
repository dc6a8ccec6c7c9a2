//! Signals, each test in a process of its own.

use std::io::ErrorKind;

use futures::FutureExt;
use hueless::cancel::Reason;
use hueless::prelude::*;
use hueless::signal::{Signal, Signals, ctrl_c};

use crate::fixtures::{assert_cancelled, cancel_when_parked};
use crate::support::tasks::{COLOURS, Colour, join_all};
use crate::support::{alone, run};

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
fn a_wait_can_be_cancelled_and_the_default_effect_stays_off() {
    alone(&[], || {
        let signals = Signals::new(&[Signal::TERMINATE]).unwrap();
        assert_cancelled(
            cancel_when_parked(Colour::Async, async move { signals.recv().await }),
            Reason::Requested,
        );
        raise(Signal::TERMINATE);
    });
}

#[test]
fn a_signal_that_cannot_be_handled_is_an_error() {
    for number in [libc::SIGKILL, libc::SIGSTOP, libc::SIGSEGV, 0, -1, 65] {
        assert_eq!(Signals::new(&[Signal::from_raw(number)]).unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}
