//! With no descriptor to spare, what needs one is an error, and all else goes on.

use std::io;
use std::process::Stdio;

use hueless::event_loop::EventLoop;
use hueless::net::{TcpListener, TcpStream, UdpSocket};
use hueless::process::Command;
use hueless::signal::{Signal, Signals};
use hueless::{Handle, Runtime, fs, prelude::*};

use crate::faults::with_descriptors;
use crate::support::process::{descriptors, threads};
use crate::support::{alone, eventually, run};
use crate::waiters::Waiters;

/// Gives `make` more and more descriptors until it succeeds. Until then it must say why, and keep nothing.
#[track_caller]
fn fails_cleanly_until_it_has_enough<T>(mut make: impl FnMut() -> io::Result<T>) {
    let before = descriptors();
    for most in 0.. {
        let made = with_descriptors(most, &mut make).map(drop);
        eventually(|| descriptors() <= before);
        match made {
            Ok(()) => return assert!(most > 0, "it needs no descriptor"),
            Err(error) => assert!(error.to_string().contains("Too many open files"), "{error}"),
        }
    }
}

#[test]
fn a_runtime_short_of_descriptors_is_an_error_and_leaves_nothing() {
    alone(&[], || {
        let (before, builder) = (threads(), || Runtime::builder().workers(2));
        fails_cleanly_until_it_has_enough(|| Ok(builder().build()?));
        #[cfg(feature = "inspect")]
        fails_cleanly_until_it_has_enough(|| Ok(builder().inspect("127.0.0.1:0").build()?));
        eventually(|| threads() == before);
    });
}

#[test]
fn an_operation_short_of_descriptors_is_an_error_and_leaves_nothing() {
    alone(&[], || {
        run(1, || {
            let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
            fails_cleanly_until_it_has_enough(|| TcpStream::connect(listener.local_addr()?).wait());
            fails_cleanly_until_it_has_enough(|| UdpSocket::bind("127.0.0.1:0").wait());
            fails_cleanly_until_it_has_enough(|| fs::File::open("/dev/null").wait());
            // The first listener also opens the handler's pipe, which stays.
            let listen = || Signals::new(&[Signal::INTERRUPT]);
            assert_ne!((0..).position(|most| with_descriptors(most, listen).is_ok()), Some(0));
            fails_cleanly_until_it_has_enough(listen);
            fails_cleanly_until_it_has_enough(|| Command::new("true").output().wait());
            fails_cleanly_until_it_has_enough(EventLoop::new);
        });
    });
}

#[test]
fn a_wait_for_a_child_that_had_no_descriptor_can_be_repeated() {
    alone(&[], || {
        run(1, || {
            let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().wait().unwrap();
            let input = child.stdin.take();
            let error = with_descriptors(0, || child.status().wait()).unwrap_err();
            assert_eq!(error.raw_os_error(), Some(libc::EMFILE));
            drop(input);
            assert!(child.status().wait().unwrap().success());
        });
    });
}

#[test]
fn waits_and_dumps_need_no_new_descriptor() {
    alone(&[], || {
        run(2, || {
            let waiters = Waiters::start();
            with_descriptors(0, || {
                assert!(Handle::current().dump().to_string().contains("limits/waiters.rs"));
                waiters.finish();
            });
        });
    });
}
