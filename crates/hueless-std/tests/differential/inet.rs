//! TCP, UDP and listeners. Their packets may take time, so these scripts note only results.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{self as unix, UnixListener};
use std::{mem, ptr};

use crate::Log;
use crate::calls::{Call, Form, pattern, with_errno};
use crate::link::{is_nonblocking, own, set_nonblocking, set_option, set_timeouts};
use crate::running::{Mode, Running};

type Script = fn(Mode) -> Log;

pub const SCRIPTS: &[(&str, Script)] = &[
    ("connects", connects),
    ("connects to a full Unix listener", unix_backlog),
    ("accepts", accepts),
    ("a large write", large_write),
    ("a reset during a write", reset_during_write),
    ("a reset during a whole read", reset_during_whole_read),
    ("datagrams", datagrams),
];

/// More than loopback's buffers grow to.
const HUGE: usize = 16 << 20;

fn listener() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

fn pair() -> (TcpStream, TcpStream) {
    let (listener, address) = listener();
    (TcpStream::connect(address).unwrap(), listener.accept().unwrap().0)
}

fn socket(family: i32) -> OwnedFd {
    own(unsafe { libc::socket(family, libc::SOCK_STREAM, 0) })
}

fn reset(stream: TcpStream) {
    set_option(&stream, libc::SO_LINGER, libc::linger { l_onoff: 1, l_linger: 0 });
}

/// Connects to the address that `target` is bound to.
fn start_connect(mode: Mode, socket: &OwnedFd, target: &impl AsRawFd) -> Running<String> {
    let (mut address, mut length) = (unsafe { mem::zeroed::<libc::sockaddr_storage>() }, 128);
    assert_eq!(unsafe { libc::getsockname(target.as_raw_fd(), (&raw mut address).cast(), &mut length) }, 0);
    let fd = socket.as_raw_fd();
    mode.start(move || {
        let outcome = with_errno(|| unsafe { libc::connect(fd, (&raw const address).cast(), length) });
        format!("{outcome:?}, non-blocking: {}", is_nonblocking(&fd))
    })
}

fn connects(mode: Mode) -> Log {
    let (open, _) = listener();
    let (first, second, third) = (socket(libc::AF_INET), socket(libc::AF_INET), socket(libc::AF_INET));
    let connect = |socket, target: &TcpListener| start_connect(mode, socket, target).finish();
    assert_eq!(unsafe { libc::listen(open.as_raw_fd(), 0) }, 0);
    let mut log = vec![connect(&first, &open), connect(&first, &open)];
    // Once that connection is queued, the listener drops further ones.
    Call::Poll { events: libc::POLLIN, millis: -1 }.make(open.as_raw_fd());
    set_timeouts(&second, 1);
    log.extend([connect(&second, &open), connect(&second, &open)]);
    set_nonblocking(&second, true);
    log.push(connect(&second, &open));
    // A port that is bound and does not listen refuses.
    let (bound, _peer) = pair();
    log.extend([0, 1].map(|_| start_connect(mode, &third, &bound).finish()));
    log
}

fn unix_backlog(mode: Mode) -> Log {
    let name = unix::SocketAddr::from_abstract_name(format!("hueless-std-{}", std::process::id())).unwrap();
    let listener = UnixListener::bind_addr(&name).unwrap();
    assert_eq!(unsafe { libc::listen(listener.as_raw_fd(), 0) }, 0);
    let [first, timed, patient] = [0; 3].map(|_| socket(libc::AF_UNIX));
    set_timeouts(&timed, 1);
    let mut log = [&first, &timed].map(|socket| start_connect(mode, socket, &listener).finish()).to_vec();
    let waiting = start_connect(mode, &patient, &listener);
    assert!(waiting.is_blocked());
    listener.accept().unwrap();
    log.push(waiting.finish());
    log
}

fn accepts(mode: Mode) -> Log {
    let start = |fd, flags| {
        mode.start(move || {
            let (new, errno) =
                with_errno(|| unsafe { libc::accept4(fd, ptr::null_mut(), ptr::null_mut(), flags) });
            format!("{:?}, errno {errno}", (new >= 0).then(|| is_nonblocking(&own(new))))
        })
    };
    let ((listener, address), (stream, _peer)) = (listener(), pair());
    let fd = listener.as_raw_fd();
    let mut log =
        [(stream.as_raw_fd(), 0), (-1, 0), (fd, 1)].map(|(fd, flags)| start(fd, flags).finish()).to_vec();
    for flags in [0, libc::SOCK_NONBLOCK] {
        let waiting = start(fd, flags);
        assert!(waiting.is_blocked());
        let _client = TcpStream::connect(address).unwrap();
        log.push(waiting.finish());
    }
    set_timeouts(&listener, 1);
    log.push(start(fd, 0).finish());
    set_timeouts(&listener, 0);
    set_nonblocking(&listener, true);
    log.push(start(fd, 0).finish());
    set_nonblocking(&listener, false);
    let waiting = start(fd, 0);
    assert!(waiting.is_blocked());
    unsafe { libc::shutdown(fd, libc::SHUT_RD) };
    log.push(waiting.finish());
    log
}

fn large_write(mode: Mode) -> Log {
    let (ours, mut peer) = pair();
    let forms = [Form::Plain, Form::Vectored, Form::Socket(0), Form::Message(0)];
    let (fd, mut received, sent) = (ours.as_raw_fd(), vec![0; HUGE], pattern(HUGE));
    let write = |form| {
        let writing = mode.start(move || Call::Write(form, HUGE).make(fd));
        peer.read_exact(&mut received).unwrap();
        assert!(received == sent);
        format!("{:?}", writing.finish())
    };
    forms.map(write).to_vec()
}

/// The error must be left for the next call, once bytes have been moved.
fn reset_during_write(mode: Mode) -> Log {
    let (ours, mut peer) = pair();
    let fd = ours.as_raw_fd();
    let writing = mode.start(move || Call::Write(Form::Socket(0), HUGE).make(fd));
    peer.read_exact(&mut [0]).unwrap();
    assert!(writing.is_blocked());
    reset(peer);
    let outcome = writing.finish();
    let later = [0, 1].map(|_| mode.start(move || Call::Write(Form::Plain, 1).make(fd)).finish());
    vec![
        format!("{}, errno {}", (1..HUGE as isize).contains(&outcome.returned), outcome.errno),
        format!("{later:?}"),
    ]
}

fn reset_during_whole_read(mode: Mode) -> Log {
    let (ours, mut peer) = pair();
    let fd = ours.as_raw_fd();
    peer.write_all(b"part").unwrap();
    ours.peek(&mut [0]).unwrap();
    let read = || mode.start(move || Call::Read(Form::Socket(libc::MSG_WAITALL), 10).make(fd));
    let reading = read();
    assert!(reading.is_blocked());
    reset(peer);
    [reading.finish(), read().finish(), read().finish()].map(|outcome| format!("{outcome:?}")).to_vec()
}

fn datagrams(mode: Mode) -> Log {
    let [ours, peer] = [0; 2].map(|_| UdpSocket::bind("127.0.0.1:0").unwrap());
    let (address, peer_address) = (ours.local_addr().unwrap(), peer.local_addr().unwrap());
    let receive = || {
        let ours = ours.try_clone().unwrap();
        let running = mode.start(move || {
            let outcome = ours.recv_from(&mut [0; 4]).map(|(size, from)| (size, from == peer_address));
            format!("{:?}", outcome.map_err(|error| error.kind()))
        });
        assert!(running.is_blocked());
        running
    };
    let mut log = Log::new();
    for datagram in [&b""[..], b"too long"] {
        let receiving = receive();
        peer.send_to(datagram, address).unwrap();
        log.push(receiving.finish());
    }
    let receiving = receive();
    // It has no peer, so this says that it is not connected, and shuts it all the same.
    let _ = TcpStream::from(OwnedFd::from(ours.try_clone().unwrap())).shutdown(Shutdown::Read);
    log.push(receiving.finish());
    log
}
