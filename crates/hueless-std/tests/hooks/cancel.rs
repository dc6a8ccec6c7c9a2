//! What a cancel does to a blocked call.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::thread;

use hueless::cancel::{self, Reason};
use hueless::prelude::*;
use hueless_std::cancellable;

use crate::descriptors::tcp_pair;
use crate::{MS, join, parked, run};

/// Gives what the call itself has seen, and checks that the scope gives the deadline.
fn past_deadline<T>(call: impl FnOnce() -> T) -> T {
    let mut seen = None;
    let outcome = cancel::with_timeout(MS, || cancellable(|| seen = Some(call())));
    assert_eq!(outcome.unwrap_err().reason(), Reason::Deadline);
    seen.unwrap()
}

fn kind<T>(result: io::Result<T>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

#[test]
fn by_default_a_cancel_ends_no_call() {
    run(|| {
        let (mut ours, mut peer) = tcp_pair();
        let reader = parked(move || ours.read(&mut [0; 9]).unwrap());
        reader.cancel();
        thread::sleep(5 * MS);
        peer.write_all(b"late").unwrap();
        assert_eq!(join(reader), 4);
    });
}

#[test]
fn a_deadline_ends_a_read_and_neither_side_sees_a_clean_end() {
    run(|| {
        let (mut ours, mut peer) = tcp_pair();
        assert_eq!(past_deadline(|| kind(ours.read(&mut [0]))), Some(ErrorKind::ConnectionAborted));
        assert_eq!(
            [kind(ours.read(&mut [0])), kind(peer.read(&mut [0]))],
            [Some(ErrorKind::ConnectionReset); 2]
        );
    });
}

#[test]
fn a_deadline_ends_a_write_and_a_connect() {
    run(|| {
        let (mut ours, _peer) = UnixStream::pair().unwrap();
        assert_eq!(
            past_deadline(|| kind(ours.write_all(&vec![0; 8 << 20]))),
            Some(ErrorKind::ConnectionAborted)
        );

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        assert_eq!(unsafe { libc::listen(listener.as_raw_fd(), 0) }, 0);
        let address = listener.local_addr().unwrap();
        let _fills_the_backlog = TcpStream::connect(address).unwrap();
        unsafe {
            libc::poll(
                &mut libc::pollfd { fd: listener.as_raw_fd(), events: libc::POLLIN, revents: 0 },
                1,
                -1,
            )
        };
        assert_eq!(past_deadline(|| kind(TcpStream::connect(address))), Some(ErrorKind::ConnectionAborted));
        assert!(past_deadline(|| TcpStream::connect_timeout(&address, crate::HANG)).is_err());
    });
}

#[test]
fn a_cancel_and_a_timeout_reach_the_call_too() {
    run(|| {
        let [(mut first, _first_peer), (mut second, _second_peer)] = [tcp_pair(), tcp_pair()];
        let reader = parked(move || cancellable(|| first.read(&mut [0])));
        reader.cancel();
        assert_eq!(join(reader).unwrap_err().reason(), Reason::Requested);
        let timed = hueless::time::timeout(MS, async { cancellable(|| second.read(&mut [0])) }).wait();
        assert!(!matches!(timed, Ok(Ok(_))));
    });
}

#[test]
fn a_poll_finds_its_connections_broken_and_its_own_pair_whole() {
    run(|| {
        let ((mut ours, _peer), (mut own_pair, mut waker)) = (tcp_pair(), UnixStream::pair().unwrap());
        let epoll = unsafe { libc::epoll_create1(libc::EPOLL_CLOEXEC) };
        let mut event = libc::epoll_event { events: libc::EPOLLIN as u32, u64: 0 };
        for fd in [ours.as_raw_fd(), own_pair.as_raw_fd()] {
            assert_eq!(unsafe { libc::epoll_ctl(epoll, libc::EPOLL_CTL_ADD, fd, &mut event) }, 0);
        }
        assert_eq!(past_deadline(|| unsafe { libc::epoll_wait(epoll, [event; 2].as_mut_ptr(), 2, -1) }), 1);
        assert_eq!(kind(ours.read(&mut [0])), Some(ErrorKind::ConnectionReset));
        assert_eq!(kind(waker.write_all(b"!").and_then(|()| own_pair.read_exact(&mut [0]))), None);
        unsafe { libc::close(epoll) };
    });
}

#[test]
fn what_has_arrived_is_read_and_sleeps_and_pipes_go_on() {
    run(|| {
        let ((mut ours, mut peer), (mut pipe, mut pipes_end)) =
            (UnixStream::pair().unwrap(), io::pipe().unwrap());
        let reader = parked(move || {
            cancellable(|| (ours.read(&mut [0; 9]).unwrap(), thread::sleep(MS), pipe.read(&mut [0]).unwrap()))
        });
        peer.write_all(b"early").unwrap();
        reader.cancel();
        thread::sleep(5 * MS);
        pipes_end.write_all(b"!").unwrap();
        assert_eq!(join(reader), Ok((5, (), 1)));
    });
}
