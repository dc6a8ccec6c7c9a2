//! Loopback connections that each carry one request at a time.

use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};
use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Write};
use std::net::Ipv4Addr;
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};
use yardstick::millis;
use yardstick::request::ECHO;

pub struct Sample {
    pub request: u8,
    pub hot: bool,
    /// From the planned start to the reply.
    pub millis: f64,
}

struct Connection {
    stream: TcpStream,
    in_flight: Option<(Instant, u8)>,
}

pub struct Pool {
    poll: Poll,
    /// The first `hot` send again as soon as they are answered. The others follow the plan.
    connections: Vec<Connection>,
    hot: usize,
    /// The planned connections that carry no request. The one that has been free longest is first.
    free: VecDeque<usize>,
}

impl Pool {
    pub fn connect(port: u16, planned: usize, hot: usize) -> Self {
        let poll = Poll::new().unwrap();
        let open = |i| {
            let mut stream = std::net::TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
            stream.set_nodelay(true).unwrap();
            // Closing with a reset leaves no ports in TIME_WAIT to slow the next run.
            socket2::SockRef::from(&stream).set_linger(Some(Duration::ZERO)).unwrap();
            // Waiting for a reply keeps a small listen backlog from overflowing.
            stream.write_all(&[ECHO]).unwrap();
            stream.read_exact(&mut [0]).unwrap();
            stream.set_nonblocking(true).unwrap();
            let mut stream = TcpStream::from_std(stream);
            poll.registry().register(&mut stream, Token(i), Interest::READABLE).unwrap();
            Connection { stream, in_flight: None }
        };
        let connections = (0..hot + planned).map(open).collect();
        Self { poll, connections, hot, free: (hot..hot + planned).collect() }
    }

    /// Sends each request at its time on the connection that has been free longest, so that none waits
    /// behind another on the wire. If none is free it goes out late, and the delay counts.
    pub fn run(&mut self, mut plan: &[(Duration, u8)]) -> Vec<Sample> {
        let (mut free, mut busy_hot) = (std::mem::take(&mut self.free), self.hot);
        let (mut samples, mut events) = (Vec::with_capacity(plan.len()), Events::with_capacity(1024));
        let start = Instant::now();
        for i in 0..self.hot {
            self.connections[i].send(start, ECHO);
        }
        while !plan.is_empty() || busy_hot > 0 || free.len() < self.connections.len() - self.hot {
            while let [(at, request), rest @ ..] = plan
                && *at <= start.elapsed()
                && let Some(i) = free.pop_front()
            {
                self.connections[i].send(start + *at, *request);
                plan = rest;
            }
            self.wait(&mut events, plan.first().filter(|_| !free.is_empty()).map(|(at, _)| start + *at));
            for Token(i) in events.iter().map(|event| event.token()) {
                let Some((planned, request)) = self.connections[i].receive() else { continue };
                let hot = i < self.hot;
                samples.push(Sample { request, hot, millis: millis(planned) });
                if hot && !plan.is_empty() {
                    self.connections[i].send(Instant::now(), ECHO);
                } else if hot {
                    busy_hot -= 1;
                } else {
                    free.push_back(i);
                }
            }
        }
        self.free = free;
        samples
    }

    fn wait(&mut self, events: &mut Events, until: Option<Instant>) {
        let Some(until) = until else { return self.poll.poll(events, None).unwrap() };
        self.poll.poll(events, Some(Duration::ZERO)).unwrap();
        if events.is_empty() {
            // mio rounds a timeout up to a millisecond, so sleep on its descriptor instead.
            let left = until.saturating_duration_since(Instant::now());
            let left = libc::timespec { tv_sec: left.as_secs() as _, tv_nsec: left.subsec_nanos().into() };
            let mut fd = libc::pollfd { fd: self.poll.as_raw_fd(), events: libc::POLLIN, revents: 0 };
            // SAFETY: one live `pollfd`, a live `timespec`, and a null mask, which is allowed.
            unsafe { libc::ppoll(&mut fd, 1, &left, std::ptr::null()) };
        }
    }
}

impl Connection {
    fn send(&mut self, planned: Instant, request: u8) {
        self.stream.write_all(&[request]).unwrap();
        self.in_flight = Some((planned, request));
    }

    fn receive(&mut self) -> Option<(Instant, u8)> {
        let mut reply = [0; 2];
        let n = match self.stream.read(&mut reply) {
            Err(e) if e.kind() == ErrorKind::WouldBlock => return None,
            read => read.unwrap(),
        };
        let (planned, request) = self.in_flight.take().expect("a reply or a close with no request");
        assert_eq!(reply[..n], [request], "wrong reply");
        Some((planned, request))
    }
}
