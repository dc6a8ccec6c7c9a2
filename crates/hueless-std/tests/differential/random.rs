//! Random calls, with random events before them and while they are blocked.

use std::ffi::c_int;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::fd::AsRawFd;

use fastrand::Rng;
use libc::{MSG_DONTWAIT, MSG_PEEK, MSG_WAITALL, POLLIN, POLLOUT};

use crate::Log;
use crate::calls::{Call, Form, Outcome};
use crate::link::{self, Kind, Link};
use crate::running::{Mode, Running};

const STEPS: usize = 14;
/// More than any of the buffers holds.
const LARGE: usize = 600_000;

const KINDS: [Kind; 9] = [
    Kind::Socket(libc::SOCK_STREAM),
    Kind::Socket(libc::SOCK_STREAM),
    Kind::Socket(libc::SOCK_DGRAM),
    Kind::Socket(libc::SOCK_SEQPACKET),
    Kind::Pipe { is_named: false, reads: true },
    Kind::Pipe { is_named: false, reads: false },
    Kind::Pipe { is_named: true, reads: true },
    Kind::Pipe { is_named: true, reads: false },
    Kind::Counter,
];

#[derive(Clone, Copy, Debug)]
enum Event {
    Send(usize),
    Drain,
    /// The descriptor's number goes to another file, and later calls use a duplicate.
    Replace,
    Signal,
    Fork,
    Shutdown(c_int),
    PeerShutdown,
    PeerClose,
}

pub fn handle_signals() {
    extern "C" fn nap(_: c_int) {
        unsafe { libc::usleep(1) };
    }
    unsafe { libc::signal(libc::SIGUSR1, nap as *const () as usize) };
}

fn digest(bytes: &[u8]) -> String {
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    if bytes.len() <= 8 {
        format!("{bytes:?}")
    } else {
        format!("{} bytes, {:x}", bytes.len(), hasher.finish())
    }
}

struct Script {
    random: Rng,
    link: Link,
    has_timeouts: bool,
    /// Numbers that have been given to another file.
    replaced: Vec<std::os::fd::OwnedFd>,
    received: Vec<u8>,
    log: Log,
}

pub fn script(seed: u64, mode: Mode) -> Log {
    let link = Link::new(KINDS[seed as usize % KINDS.len()]);
    let (log, replaced, received) = (vec![format!("{:?}", link.kind)], Vec::new(), Vec::new());
    let mut script =
        Script { random: Rng::with_seed(seed), link, has_timeouts: false, replaced, received, log };
    (0..STEPS).for_each(|_| script.step(mode));
    script.happen(Event::Drain);
    script.log.push(format!("the peer has got {}", digest(&script.received)));
    script.log
}

impl Script {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn step(&mut self, mode: Mode) {
        // Settings are made through a duplicate, of which a table by descriptor would know nothing.
        let duplicate = self.link.ours.try_clone().unwrap();
        match self.random.u8(..20) {
            0 => link::set_nonblocking(&duplicate, self.random.u8(..3) == 0),
            1 | 2 if matches!(self.link.kind, Kind::Socket(_)) => {
                self.has_timeouts = !self.has_timeouts;
                link::set_timeouts(&duplicate, self.has_timeouts.into());
            }
            3 | 4 if self.link.kind != Kind::Counter => {
                self.happen(Event::Drain);
                self.log.push(format!("filled with {}", self.link.fill()));
            }
            5 | 6 => {
                let event = self.event();
                self.happen(event);
            }
            _ => self.call(mode),
        }
    }

    fn event(&mut self) -> Event {
        match self.random.u8(..30) {
            0 => Event::Shutdown(self.pick(&[libc::SHUT_RD, libc::SHUT_WR, libc::SHUT_RDWR])),
            1 => Event::PeerShutdown,
            2 if self.link.kind != Kind::Counter => Event::PeerClose,
            3 => Event::Fork,
            4..7 => Event::Signal,
            7..12 => Event::Replace,
            12..17 => Event::Drain,
            _ => Event::Send(self.pick(&[1, 10, 100, 3000])),
        }
    }

    fn happen(&mut self, event: Event) {
        let (ours, peer) =
            (self.link.ours.as_raw_fd(), self.link.peer.as_ref().map_or(-1, AsRawFd::as_raw_fd));
        let result = match event {
            Event::Send(size) => self.link.send(size) as c_int,
            Event::Drain => return self.received.extend(self.link.drain()),
            Event::Replace => {
                let (duplicate, other) =
                    (self.link.ours.try_clone().unwrap(), std::fs::File::open("/dev/zero").unwrap());
                self.replaced.push(std::mem::replace(&mut self.link.ours, duplicate));
                unsafe { libc::dup2(other.as_raw_fd(), ours) - ours }
            }
            Event::Signal => unsafe { libc::raise(libc::SIGUSR1) },
            Event::Fork => fork_and_wait(ours),
            Event::Shutdown(how) => unsafe { libc::shutdown(ours, how) },
            Event::PeerShutdown => unsafe { libc::shutdown(peer, libc::SHUT_WR) },
            Event::PeerClose => self.link.peer.take().map_or(-1, |_| 0),
        };
        self.log.push(format!("{event:?}: {result}"));
    }

    fn choose_call(&mut self) -> Call {
        let (millis, events) =
            (self.pick(&[-1, -1, -1, 0, 1]), self.pick(&[POLLIN, POLLIN, POLLOUT, POLLIN | POLLOUT]));
        let (reads, is_wrong_end) = (self.random.bool(), self.random.u8(..10) == 0);
        let reads = if let Kind::Pipe { reads, .. } = self.link.kind { reads != is_wrong_end } else { reads };
        let flags = if reads {
            self.pick(&[0, MSG_PEEK, MSG_WAITALL, MSG_WAITALL, MSG_DONTWAIT])
        } else {
            self.pick(&[0, 0, MSG_DONTWAIT])
        };
        let forms = [Form::Plain, Form::Vectored, Form::Socket(flags), Form::Message(flags)];
        let form = self.pick(if matches!(self.link.kind, Kind::Socket(_)) || is_wrong_end {
            &forms
        } else {
            &forms[..2]
        });
        match self.random.u8(..10) {
            0 => Call::Poll { events, millis },
            1 => Call::Select { writes: events & POLLOUT != 0, millis },
            2 => Call::Epoll { events, millis },
            _ if reads || self.link.kind == Kind::Counter => {
                Call::Read(form, self.pick(&[0, 1, 8, 50, 5000]))
            }
            _ => Call::Write(form, self.pick(&[0, 1, 4096, LARGE, LARGE])),
        }
    }

    fn call(&mut self, mode: Mode) {
        let (call, fd) = (self.choose_call(), self.link.ours.as_raw_fd());
        let ends_by_itself = match call {
            Call::Read(..) | Call::Write(..) => self.has_timeouts,
            Call::Poll { millis, .. } | Call::Select { millis, .. } | Call::Epoll { millis, .. } => {
                millis >= 0
            }
        };
        // How much of a write fits depends on how the bytes before it lie in pages.
        if let Call::Write(_, LARGE) = call {
            self.happen(Event::Drain);
        }
        self.log.push(format!("{call:?}"));
        let was_nonblocking = link::is_nonblocking(&self.link.ours);
        let running = mode.start(move || call.make(fd));
        if !ends_by_itself {
            self.unblock(&running, call);
        }
        let Outcome { returned, errno, seen } = running.finish();
        self.log.push(format!("gives {returned}, errno {errno}, {}", digest(&seen)));
        assert_eq!(link::is_nonblocking(&self.link.ours), was_nonblocking);
        if let Call::Write(_, LARGE) = call {
            self.happen(Event::Drain);
        }
    }

    /// Some random events, and then what ends any call.
    fn unblock(&mut self, running: &Running<Outcome>, call: Call) {
        let chosen: Vec<_> = (0..self.random.usize(..4)).map(|_| self.event()).collect();
        let last = [
            Event::Drain,
            Event::Send(3000),
            Event::Send(3000),
            Event::Shutdown(libc::SHUT_RDWR),
            Event::PeerClose,
        ];
        for event in chosen.into_iter().chain(last) {
            if !running.is_blocked() {
                return;
            }
            self.log.push("blocked".to_owned());
            match event {
                // What a poll says of a number that has been given away is undefined.
                Event::Replace if !matches!(call, Call::Read(..) | Call::Write(..)) => {}
                Event::Drain => self.drain_beside(running),
                // No event tells a writer of this, so a fiber finds it a little later.
                Event::Shutdown(libc::SHUT_WR)
                    if matches!(call, Call::Write(..)) && matches!(self.link.kind, Kind::Socket(_)) =>
                {
                    return self.happen(event);
                }
                _ => self.happen(event),
            }
        }
    }

    /// A writer goes on as soon as there is room, so only the total is the same each time.
    fn drain_beside(&mut self, running: &Running<Outcome>) {
        loop {
            let before = self.received.len();
            self.happen(Event::Drain);
            if !running.is_blocked() || self.received.len() == before {
                return self.happen(Event::Drain);
            }
        }
    }
}

/// The child's calls must block its one thread, and leave the parent's waiters alone.
fn fork_and_wait(fd: c_int) -> c_int {
    let mut status = -1;
    unsafe {
        match libc::fork() {
            0 => libc::_exit(7 + libc::usleep(1) + libc::poll(std::ptr::null_mut(), 0, 1) + libc::close(fd)),
            child => assert_eq!(libc::waitpid(child, &mut status, 0), child),
        }
    }
    status
}
