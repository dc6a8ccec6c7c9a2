//! The same seeded socket operations on the simulated network and on Linux's loopback give the same results.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr};
use std::sync::mpsc;
use std::time::Duration;

use fastrand::Rng;
use hueless::net::{TcpListener, TcpStream, UdpSocket};
use hueless::{prelude::*, testing};
use rustix::io::Errno;
use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};
use socket2::{Domain, Socket, Type};

use crate::networked;
use crate::support::alone;

const SEEDS: u64 = 150;
const STEPS: usize = 60;
/// A read that would wait gives `EAGAIN` instead.
const AT_ONCE: Option<Duration> = Some(Duration::from_nanos(1));

/// Where a script runs, and what it has seen there.
struct Run {
    random: Rng,
    /// An address that only this script may listen at, and one that refuses datagrams.
    vacant: [SocketAddr; 2],
    /// Returns once every packet, and the answer to it, has arrived.
    settle: Box<dyn Fn()>,
    results: Vec<String>,
}

impl Run {
    fn note<T: Debug>(&mut self, step: impl Debug, result: io::Result<T>) {
        (self.settle)();
        let result = result.map_err(|error| Errno::from_io_error(&error).unwrap());
        self.results.push(format!("{step:?} gives {result:?}"));
    }

    fn bytes(&mut self, lengths: &[usize]) -> Vec<u8> {
        let (length, first) = (*self.random.choice(lengths).unwrap(), self.random.u8(..));
        let mut bytes = vec![first; length];
        bytes.iter_mut().take(50).enumerate().for_each(|(index, byte)| *byte ^= index as u8);
        bytes
    }
}

fn start_of(buf: &[u8], count: usize) -> (usize, Vec<u8>) {
    (count, buf[..count.min(50)].to_vec())
}

fn tcp_script(run: &mut Run) {
    let mut listener = TcpListener::bind(run.vacant[0]).wait().ok();
    let (mut streams, mut unaccepted, mut writes) = (Vec::<TcpStream>::new(), 0, 0);
    let prepare = |stream: TcpStream| {
        stream.set_read_timeout(AT_ONCE)?;
        stream.set_nodelay(true).map(|()| stream)
    };
    for _ in 0..STEPS {
        let (choice, index) = (run.random.u8(..40), run.random.usize(..streams.len().max(1)));
        let (sent, mut buf) = (run.bytes(&[0, 1, 7, 40]), run.bytes(&[1, 5, 100]));
        match (choice, streams.get(index)) {
            (0, _) => {
                let bound = TcpListener::bind(run.vacant[0]).wait();
                run.note("listen", bound.map(|bound| listener = Some(bound)));
            }
            (1, _) if run.random.bool() => {
                (listener, unaccepted) = (None, 0);
                run.note("close the listener", Ok(()));
            }
            (..20, _) if unaccepted > 0 => {
                let accepted = listener.as_ref().unwrap().accept().wait().and_then(|(end, _)| prepare(end));
                unaccepted -= 1;
                run.note("accept", accepted.map(|stream| streams.push(stream)));
            }
            (2, _) | (_, None) => {
                let connected = TcpStream::connect(run.vacant[0]).wait().and_then(prepare);
                unaccepted += usize::from(connected.is_ok());
                run.note("connect", connected.map(|stream| streams.push(stream)));
            }
            (3..6, Some(_)) => {
                streams.remove(index);
                run.note(("close", index), Ok(()));
            }
            (6, Some(stream)) => run.note(("clone", index), stream.try_clone().map(|it| streams.push(it))),
            (7..11, Some(stream)) => {
                let how = run.random.choice([Shutdown::Read, Shutdown::Write, Shutdown::Both]).unwrap();
                run.note(("shutdown", index, how), stream.shutdown(how));
            }
            (11..14, Some(stream)) => run.note(("peer_addr", index), stream.peer_addr().map(drop)),
            (14, Some(stream)) => run.note(("take_error", index), stream.take_error()),
            (15..17, Some(stream)) => {
                run.note(("peek", index), stream.peek(&mut buf).wait().map(|count| start_of(&buf, count)));
            }
            // More segments than Linux's first congestion window could have to wait for a delayed ACK.
            (17..29, Some(mut stream)) if writes < 9 => {
                let (left, right) = sent.split_at(sent.len() / 2);
                let written = match choice % 2 {
                    0 => stream.write(&sent),
                    _ => stream.write_vectored(&[IoSlice::new(left), IoSlice::new(right)]),
                };
                writes += usize::from(matches!(written, Ok(1..)));
                run.note(("write", index, sent.len()), written);
            }
            (_, Some(mut stream)) => {
                let (left, right) = buf.split_at_mut(1);
                let read = match choice % 2 {
                    0 => stream.read_vectored(&mut [IoSliceMut::new(left), IoSliceMut::new(right)]),
                    _ => stream.read(&mut buf),
                };
                run.note(("read", index), read.map(|count| start_of(&buf, count)));
            }
        }
    }
}

fn udp_script(run: &mut Run) {
    let sockets = [(); 3].map(|()| UdpSocket::bind("127.0.0.1:0").wait().unwrap());
    sockets.iter().for_each(|socket| socket.set_read_timeout(AT_ONCE).unwrap());
    let mut addresses = Vec::from_iter(sockets.iter().map(|socket| socket.local_addr().unwrap()));
    addresses.push(run.vacant[1]);
    let number = |address| addresses.iter().position(|&known| known == address);
    for _ in 0..STEPS {
        let (index, to) = (run.random.usize(..sockets.len()), run.random.usize(..addresses.len()));
        let (socket, address) = (&sockets[index], addresses[to]);
        let (sent, mut buf) = (run.bytes(&[0, 1, 30, 30, 900, 65_508]), run.bytes(&[0, 8, 2000]));
        match run.random.u8(..24) {
            0..2 => run.note(("connect", index, to), socket.connect(address).wait()),
            2 => run.note(("bind", index), UdpSocket::bind(addresses[index]).wait().map(drop)),
            3 => run.note(("peer_addr", index), socket.peer_addr().map(number)),
            4 => run.note(("take_error", index), socket.take_error()),
            5 => run.note(("send to port 0", index), socket.send_to(&sent, "127.0.0.1:0").wait()),
            6..10 => run.note(("send", index, sent.len()), socket.send(&sent).wait()),
            10..16 => run.note(("send_to", index, to, sent.len()), socket.send_to(&sent, address).wait()),
            16..18 => {
                let peeked = socket.peek_from(&mut buf).wait();
                run.note(("peek", index), peeked.map(|(count, from)| (start_of(&buf, count), number(from))));
            }
            _ => {
                let received = socket.recv_from(&mut buf).wait();
                run.note(
                    ("recv", index),
                    received.map(|(count, from)| (start_of(&buf, count), number(from))),
                );
            }
        }
    }
}

fn on_loopback(seed: u64, script: fn(&mut Run)) -> Vec<String> {
    // These keep the vacant ports from other programs. One never listens, and one hears only itself.
    let any_port = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
    let reserved = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    reserved.set_reuse_address(true).unwrap();
    reserved.bind(&any_port.into()).unwrap();
    let echo = std::net::UdpSocket::bind(any_port).unwrap();
    echo.connect(echo.local_addr().unwrap()).unwrap();
    let vacant = [reserved.local_addr().unwrap().as_socket().unwrap(), echo.local_addr().unwrap()];
    // Loopback has one queue for each core, so on one core nothing is overtaken by this datagram.
    let settle = Box::new(move || {
        for _ in 0..3 {
            echo.send(&[]).and_then(|_| echo.recv(&mut [])).unwrap();
        }
    });
    let mut run = Run { random: Rng::with_seed(seed), vacant, settle, results: Vec::new() };
    script(&mut run);
    run.results
}

/// `errors` must each come up, or the scripts would prove little.
fn compare(script: fn(&mut Run), errors: &'static [Errno]) {
    // A child process that another test starts would keep closed sockets open until its `exec`.
    alone(&[], move || {
        let (sender, simulated) = mpsc::channel();
        let outcome = networked().seeds(SEEDS).check(move || {
            let vacant = [7000, 7001].map(|port| (Ipv4Addr::LOCALHOST, port).into());
            let random = Rng::with_seed(testing::seed());
            let mut run = Run { random, vacant, settle: Box::new(|| ()), results: Vec::new() };
            script(&mut run);
            sender.send((testing::seed(), run.results)).unwrap();
        });
        outcome.unwrap();
        let mut one_core = CpuSet::new();
        one_core.set(sched_getcpu());
        sched_setaffinity(None, &one_core).unwrap();
        let mut seen = BTreeSet::new();
        for (seed, simulated) in simulated.try_iter() {
            let real = on_loopback(seed, script);
            for (step, (ours, linuxs)) in simulated.iter().zip(&real).enumerate() {
                assert_eq!(ours, linuxs, "with seed {seed}, after {:#?}", &real[..step]);
            }
            assert_eq!(simulated.len(), real.len());
            seen.extend(real);
        }
        for error in errors {
            assert!(seen.iter().any(|result| result.contains(&format!("{error:?}"))), "no {error:?}");
        }
    });
}

#[test]
fn tcp_gives_what_loopback_gives() {
    use Errno as E;
    compare(tcp_script, &[E::AGAIN, E::ADDRINUSE, E::CONNREFUSED, E::CONNRESET, E::NOTCONN, E::PIPE]);
}

#[test]
fn udp_gives_what_loopback_gives() {
    use Errno as E;
    compare(udp_script, &[E::AGAIN, E::ADDRINUSE, E::CONNREFUSED, E::DESTADDRREQ, E::INVAL, E::MSGSIZE]);
}
