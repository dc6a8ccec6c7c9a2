//! The inspector's loop, and its limits on all clients together.

use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token, Waker};
use socket2::Socket;

use super::Subject;
use super::connection::{Connection, ServerContext};
use super::listener::Listener;

const MOST_CLIENTS: usize = 32;
/// Clients that are taking an answer outrank those that are asking, so they must leave them room.
const MOST_ANSWERS_HELD: usize = MOST_CLIENTS / 2;
/// Of answers that clients have yet to take. A single answer may be larger.
const MOST_BYTES_HELD: usize = 128 * 1024 * 1024;
/// No event tells when a descriptor becomes free.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// There are so few sockets that every one is tried after any event.
const ANY: Token = Token(0);

pub(super) struct EventLoop {
    poll: Poll,
    /// Has `run` look at everything again.
    pub(super) waker: Arc<Waker>,
    listener: Listener,
    subject: Box<dyn Subject>,
    clients: Vec<Connection>,
}

impl EventLoop {
    pub(super) fn new(listener: Listener, subject: Box<dyn Subject>) -> io::Result<Self> {
        let poll = Poll::new()?;
        poll.registry().register(&mut SourceFd(&listener.socket.as_raw_fd()), ANY, Interest::READABLE)?;
        let waker = Arc::new(Waker::new(poll.registry(), ANY)?);
        Ok(Self { poll, waker, listener, subject, clients: Vec::new() })
    }

    pub(super) fn run(mut self, stopping: &AtomicBool) {
        let mut events = Events::with_capacity(2 * MOST_CLIENTS);
        let mut accept_at = None;
        loop {
            let due = self.clients.iter().map(|client| client.deadline).chain(accept_at).min();
            match self.poll.poll(&mut events, due.map(|due| due.saturating_duration_since(Instant::now()))) {
                Err(error) if error.kind() != ErrorKind::Interrupted => return,
                _ if stopping.load(SeqCst) => return,
                _ => {}
            }
            for _ in 0..self.clients.len() {
                // Making room may have shortened the list.
                if !self.clients.is_empty() {
                    let client = self.clients.remove(0);
                    self.attend(client);
                }
            }
            // One at a time, so that a flood of new clients cannot starve the others, or the stop.
            accept_at = match self.listener.accept() {
                Ok(Some(socket)) => {
                    self.admit(socket);
                    Some(Instant::now())
                }
                Ok(None) => None,
                Err(_) => Some(Instant::now() + ACCEPT_PAUSE),
            };
            self.listener.restore_reserve();
        }
    }

    fn admit(&mut self, socket: Socket) {
        let both = Interest::READABLE | Interest::WRITABLE;
        if self.poll.registry().register(&mut SourceFd(&socket.as_raw_fd()), ANY, both).is_ok() {
            self.attend(Connection::new(socket));
        }
    }

    /// Puts `client` at the end of the list, if it is still needed.
    fn attend(&mut self, mut client: Connection) {
        let may_record = !self.clients.iter().any(Connection::is_recording);
        let server = ServerContext {
            subject: &*self.subject,
            waker: &self.waker,
            is_tcp: self.listener.is_tcp,
            may_record,
        };
        if client.advance(&server) {
            self.make_room(client.bytes_held());
            self.clients.push(client);
        }
    }

    /// Drops those that have stood still for longest. Refusing the newcomer would let them shut it out.
    fn make_room(&mut self, bytes: usize) {
        let is_taking = |client: &Connection| client.bytes_held() > 0;
        if bytes > 0 && self.clients.iter().filter(|client| is_taking(client)).count() == MOST_ANSWERS_HELD {
            self.drop_least(is_taking);
        }
        if self.clients.len() == MOST_CLIENTS {
            self.drop_least(|_| true);
        }
        while bytes > 0
            && bytes + self.clients.iter().map(Connection::bytes_held).sum::<usize>() > MOST_BYTES_HELD
            && self.drop_least(is_taking)
        {}
    }

    /// Returns whether there was one.
    fn drop_least(&mut self, among: impl Fn(&Connection) -> bool) -> bool {
        let candidates = self.clients.iter().enumerate().filter(|(_, client)| among(client));
        let least = candidates.min_by_key(|(_, client)| client.worth()).map(|(index, _)| index);
        least.map(|index| self.clients.remove(index)).is_some()
    }
}
