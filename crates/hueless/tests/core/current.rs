//! What code can ask about where it runs, and about a cancel that has reached it.

use std::error::Error;
use std::io;

use hueless::sync::WaitGroup;
use hueless::{Cancelled, Handle, Runtime, TaskGroup, cancel, channel, prelude::*, time};

use crate::support::{FOR_EVER, run, run_with};

#[test]
fn try_current_starts_no_runtime() {
    assert!(Handle::try_current().is_err());
    assert_eq!(run(3, || hueless::go(|| Handle::try_current().unwrap().workers()).wait().unwrap()), 3);
}

#[test]
fn the_earliest_deadline_is_known_in_scopes_children_and_timeouts() {
    run(2, || {
        let (soon, late) = (time::now() + FOR_EVER, time::now() + 2 * FOR_EVER);
        cancel::with_deadline(soon, || {
            assert_eq!(cancel::with_deadline(late, cancel::deadline), Some(soon));
            assert_eq!(cancel::shield(cancel::deadline), None);
            assert_eq!(hueless::go(cancel::deadline).wait().unwrap(), None);
            assert_eq!(hueless::blocking(cancel::deadline), Some(soon));
            let mut group = TaskGroup::new();
            group.go(|| (cancel::deadline(), cancel::with_timeout(3 * FOR_EVER, cancel::deadline)));
            assert_eq!(group.join_next().wait().unwrap().unwrap(), (Some(soon), Some(soon)));
        });
        let inner = cancel::with_deadline_async(late, async { cancel::deadline() });
        assert_eq!(time::timeout_at(soon, inner).wait(), Ok(Some(soon)));
        let source = cancel::Source::new();
        source.cancel_at(soon);
        assert_eq!(cancel::with_token(&source.token(), cancel::deadline), None);
    });
}

#[test]
fn a_child_that_starts_after_the_deadline_knows_it_too() {
    run(1, || {
        let past = time::now();
        let seen = cancel::with_deadline(past, || {
            cancel::cancelled().wait();
            hueless::scope(|scope| scope.go(cancel::deadline).wait())
        });
        assert_eq!(seen, Ok(Some(past)));
    });
}

#[test]
fn a_cancel_is_in_the_chain_of_each_error_that_stands_for_it() {
    run(1, || {
        let (_sender, receiver) = channel::bounded::<()>(1);
        let (reader, _writer) = hueless::io::pipe().unwrap();
        let aborted = hueless::spawn(std::future::pending::<()>());
        aborted.abort_handle().abort();
        let errors: [Box<dyn Error + Send + Sync>; 3] =
            cancel::with_timeout(std::time::Duration::ZERO, || {
                [
                    io::read_to_string(reader).unwrap_err().into(),
                    receiver.recv().wait().unwrap_err().into(),
                    aborted.wait().unwrap_err().into(),
                ]
            });
        for error in errors {
            assert!(error.source().unwrap().is::<Cancelled>(), "{error}");
            assert!(Cancelled::from_io(&io::Error::other(error)).is_some());
        }
    });
}

#[test]
fn each_thread_runs_the_hook_first_even_if_that_panics() {
    thread_local!(static IS_READY: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    let hook = || {
        IS_READY.set(true);
        std::panic::resume_unwind(Box::new(()))
    };
    run_with(Runtime::builder().workers(1).on_thread_start(hook), || {
        let group = WaitGroup::new();
        let check = || assert!(hueless::blocking(|| IS_READY.get()));
        let tasks = [group.go(check), hueless::spawn_blocking(check), hueless::spawn_thread(check)];
        group.wait().unwrap();
        assert_eq!(group.count(), 0);
        tasks.into_iter().for_each(|task| task.wait().unwrap());
    });
}

#[test]
fn a_child_is_waited_for_as_stds_is() {
    run(1, || {
        let mut child = hueless::process::Command::new("sh").args(["-c", "exit 3"]).spawn().wait().unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(3));
    });
}
