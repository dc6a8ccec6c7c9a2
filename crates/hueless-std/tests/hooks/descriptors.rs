//! Several calls on one descriptor, and what the differential test cannot show.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use hueless::prelude::*;

use crate::{join, parked, run, run_on};

const LARGE: usize = 8 << 20;

fn noise() -> Vec<u8> {
    let mut bytes = vec![0; LARGE];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

fn read_all(mut source: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes).unwrap();
    bytes
}

pub fn tcp_pair() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    (TcpStream::connect(listener.local_addr().unwrap()).unwrap(), listener.accept().unwrap().0)
}

#[test]
fn one_task_reads_a_socket_while_another_writes_it() {
    run(|| {
        let (ours, peer) = tcp_pair();
        let (ours, echo) = (Arc::new(ours), parked(move || io::copy(&mut &peer, &mut &peer).unwrap()));
        let theirs = ours.clone();
        let reader = parked(move || read_all(&*theirs));
        (&*ours).write_all(&noise()).unwrap();
        ours.shutdown(std::net::Shutdown::Write).unwrap();
        assert!(join(echo) == LARGE as u64 && join(reader) == noise());
    });
}

#[test]
fn each_of_many_readers_of_one_socket_gets_one_datagram() {
    run(|| {
        let socket = Arc::new(UdpSocket::bind("127.0.0.1:0").unwrap());
        let read = |socket: Arc<UdpSocket>| parked(move || socket.recv(&mut [0; 100]).unwrap());
        let readers: Vec<_> = (0..100).map(|_| read(socket.clone())).collect();
        (0..100).for_each(|size| _ = socket.send_to(&vec![0; size], socket.local_addr().unwrap()).unwrap());
        assert_eq!(readers.into_iter().map(join).sum::<usize>(), (0..100).sum::<usize>());
    });
}

#[test]
fn no_two_tasks_count_on_one_connection() {
    run_on(crate::one_thread().workers(2).max_threads(2), || {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let accept =
            |listener: TcpListener| hueless::go(move || listener.accept().unwrap().0.write(b"!").unwrap());
        let acceptors: Vec<_> = (0..100).map(|_| accept(listener.try_clone().unwrap())).collect();
        for _ in 0..100 {
            assert_eq!(read_all(TcpStream::connect(listener.local_addr().unwrap()).unwrap()), b"!");
        }
        assert_eq!(acceptors.into_iter().map(join).sum::<usize>(), 100);
    });
}

#[test]
fn a_read_keeps_its_file_when_the_last_descriptor_is_closed() {
    run(|| {
        let (ours, mut peer) = UnixStream::pair().unwrap();
        let fd = ours.into_raw_fd();
        let reader = parked(move || unsafe { libc::read(fd, [0u8; 9].as_mut_ptr().cast(), 9) });
        assert_eq!(unsafe { libc::close(fd) }, 0);
        hueless::yield_now().wait();
        peer.write_all(b"late").unwrap();
        assert_eq!((join(reader), read_all(peer)), (4, vec![]));
    });
}

#[test]
fn a_socket_can_pass_between_std_and_the_runtime() {
    run(|| {
        let (mut ours, peer) = tcp_pair();
        let answer = || {
            hueless::go({
                let mut peer = peer.try_clone().unwrap();
                move || peer.write_all(b"!").unwrap()
            })
        };
        answer();
        ours.read_exact(&mut [0]).unwrap();
        let mut ours = hueless::net::TcpStream::from_std(ours).unwrap();
        answer();
        ours.read_exact(&mut [0]).unwrap();
        answer();
        let mut asked = libc::pollfd { fd: ours.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        assert_eq!(unsafe { libc::poll(&mut asked, 1, -1) }, 1);
        ours.read_exact(&mut [0]).unwrap();
        answer();
        ours.read_exact(&mut [0]).unwrap();
    });
}

#[test]
fn sendfile_and_splice_park_and_lose_nothing() {
    run(|| {
        let file = file_of(&noise());
        let ((first_in, first_out), (last_in, last_out)) = (tcp_pair(), UnixStream::pair().unwrap());
        let (pipe_out, pipe_in) = io::pipe().unwrap();
        fn splice(from: impl AsRawFd, to: impl AsRawFd) -> isize {
            let none = std::ptr::null_mut();
            let step = || unsafe { libc::splice(from.as_raw_fd(), none, to.as_raw_fd(), none, LARGE, 0) };
            std::iter::repeat_with(step).take_while(|&moved| moved != 0).sum()
        }
        let stages = [
            parked(move || splice(first_out, pipe_in)),
            parked(move || splice(pipe_out, last_in)),
            hueless::go(move || unsafe {
                libc::sendfile(first_in.as_raw_fd(), file.as_raw_fd(), std::ptr::null_mut(), 2 * LARGE)
            }),
        ];
        assert!(read_all(last_out) == noise());
        assert_eq!(stages.map(join), [LARGE as isize; 3]);
    });
}

#[test]
fn calls_of_fortified_code_park() {
    unsafe extern "C" {
        fn __read_chk(fd: c_int, buffer: *mut c_void, size: usize, room: usize) -> isize;
        fn __recv_chk(fd: c_int, buffer: *mut c_void, size: usize, room: usize, flags: c_int) -> isize;
        fn __poll_chk(asked: *mut libc::pollfd, count: libc::nfds_t, millis: c_int, room: usize) -> c_int;
    }
    let calls: [fn(c_int) -> isize; 3] = [
        |fd| unsafe { __read_chk(fd, [0u8].as_mut_ptr().cast(), 1, 1) },
        |fd| unsafe { __recv_chk(fd, [0u8].as_mut_ptr().cast(), 1, 1, 0) },
        |fd| unsafe {
            __poll_chk(&mut libc::pollfd { fd, events: libc::POLLIN, revents: 0 }, 1, -1, 8) as isize
        },
    ];
    run(move || {
        for call in calls {
            let (ours, mut peer) = UnixStream::pair().unwrap();
            let reader = parked(move || call(ours.as_raw_fd()));
            peer.write_all(b"!").unwrap();
            assert_eq!(join(reader), 1);
        }
    });
}

#[test]
fn a_task_whose_calls_never_wait_still_lets_others_run() {
    run(|| {
        let ((mut ours, mut peer), has_run) = (UnixStream::pair().unwrap(), Arc::new(AtomicBool::new(false)));
        let theirs = has_run.clone();
        hueless::go(move || theirs.store(true, SeqCst));
        while !has_run.load(SeqCst) {
            ours.write_all(b"!").and_then(|()| peer.read_exact(&mut [0])).unwrap();
        }
    });
}

#[test]
fn a_read_goes_on_after_its_runtime_has_shut_down() {
    hueless_std::install().unwrap();
    let ((mut ours, mut peer), runtime) =
        (UnixStream::pair().unwrap(), crate::one_thread().grace_period(crate::MS).build().unwrap());
    join(
        runtime.go(move || {
            drop(parked(move || ours.read_exact(&mut [0]).and_then(|()| ours.write_all(b"late"))))
        }),
    );
    drop(runtime);
    peer.write_all(b"!").unwrap();
    peer.set_read_timeout(Some(crate::HANG)).unwrap();
    assert_eq!(read_all(peer), b"late");
}

fn file_of(bytes: &[u8]) -> File {
    let mut file = unsafe { File::from_raw_fd(libc::memfd_create(c"test".as_ptr(), libc::MFD_CLOEXEC)) };
    file.write_all(bytes).and_then(|()| file.rewind()).unwrap();
    file
}

#[test]
fn sendfile_waits_only_for_a_full_socket_and_ends_at_a_shutdown_as_a_write_does() {
    run(|| {
        let ((ours, peer), file) = (UnixStream::pair().unwrap(), file_of(&noise()));
        let (to, from) = (ours.as_raw_fd(), file.as_raw_fd());
        let send = move |size| unsafe { libc::sendfile(to, from, std::ptr::null_mut(), size) };
        assert_eq!(send(100_000), 100_000);
        let sender = parked(move || send(LARGE));
        let writer = parked(move || (&ours).write_all(&noise()).map_err(|error| (error.kind(), ours)));
        peer.shutdown(std::net::Shutdown::Read).unwrap();
        let (error, _ours) = join(writer).unwrap_err();
        assert!(error == io::ErrorKind::BrokenPipe && (1..LARGE as isize).contains(&join(sender)));
    });
}

#[test]
fn the_end_of_a_datagram_socket_leaves_no_stale_control_data() {
    run(|| {
        let (ours, _peer) = std::os::unix::net::UnixDatagram::pair().unwrap();
        ours.shutdown(std::net::Shutdown::Read).unwrap();
        let (mut control, mut message) = ([0u64; 8], unsafe { std::mem::zeroed::<libc::msghdr>() });
        (message.msg_control, message.msg_controllen) = (control.as_mut_ptr().cast(), 64);
        assert_eq!(
            (unsafe { libc::recvmsg(ours.as_raw_fd(), &mut message, 0) }, message.msg_controllen),
            (0, 0)
        );
    });
}

#[test]
fn a_close_in_a_child_that_shares_our_memory_leaves_our_waiters_alone() {
    extern "C" fn child(fd: *mut c_void) -> c_int {
        unsafe { libc::usleep(1) + libc::close(fd as c_int) }
    }
    run(|| {
        let ((mut ours, mut peer), mut stack) = (UnixStream::pair().unwrap(), vec![0u128; 1 << 14]);
        let (fd, mut status) = (ours.as_raw_fd(), -1);
        let reader = parked(move || ours.read(&mut [0; 9]).unwrap());
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        let id = unsafe { libc::clone(child, stack.as_mut_ptr_range().end.cast(), flags, fd as *mut c_void) };
        assert_eq!((unsafe { libc::waitpid(id, &mut status, 0) }, status), (id, 0));
        peer.write_all(b"late").unwrap();
        assert_eq!(join(reader), 4);
    });
}
