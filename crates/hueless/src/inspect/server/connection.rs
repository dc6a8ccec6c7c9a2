//! One client, from its request to the close. Nothing here blocks on it.

use std::io::{self, ErrorKind, Read};
use std::mem;
use std::net::Shutdown;
use std::sync::Arc;
use std::sync::mpsc::TryRecvError;
use std::time::{Duration, Instant};

use mio::Waker;
use socket2::Socket;

use super::request::{self, Request};
use super::response::{Delivery, Response, Status};
use super::routes::{self, Outcome};
use super::stream::{self, Pieces};
use super::{Recording, Subject};

/// For the whole of a request, so that sending a byte at a time gains nothing.
const TIME_TO_ASK: Duration = Duration::from_secs(5);
/// For the whole of an answer, which may be a large trace going through a tunnel.
const TIME_TO_TAKE: Duration = Duration::from_secs(60);
const TIME_TO_CLOSE: Duration = Duration::from_secs(2);
/// How much a client may send after the head of its request.
const MOST_IGNORED: usize = 1024 * 1024;
/// What a trace that is being sent counts as, so that there are at most two.
const TRACE_BYTES: usize = 48 * 1024 * 1024;

/// What a connection needs of its server.
pub(super) struct ServerContext<'a> {
    pub(super) subject: &'a dyn Subject,
    pub(super) waker: &'a Arc<Waker>,
    pub(super) is_tcp: bool,
    pub(super) may_record: bool,
}

pub(super) struct Connection {
    socket: Socket,
    stage: Stage,
    pub(super) deadline: Instant,
    /// When it was accepted, or last took some of its answer.
    useful_at: Instant,
    ignored: usize,
}

enum Stage {
    Asking(Vec<u8>),
    Recording {
        recording: Box<dyn Recording>,
        delivery: Delivery,
    },
    Taking {
        answer: Vec<u8>,
        sent: usize,
        more: Option<Pieces>,
    },
    /// Closing a socket with unread input resets it, and the client might lose the answer.
    Closing,
}

impl Connection {
    pub(super) fn new(socket: Socket) -> Self {
        let now = Instant::now();
        Self {
            socket,
            stage: Stage::Asking(Vec::new()),
            deadline: now + TIME_TO_ASK,
            useful_at: now,
            ignored: 0,
        }
    }

    pub(super) fn is_recording(&self) -> bool {
        matches!(self.stage, Stage::Recording { .. })
    }

    /// The size of the answer that is kept for it.
    pub(super) fn bytes_held(&self) -> usize {
        match &self.stage {
            Stage::Taking { answer, more, .. } => answer.len() + more.as_ref().map_or(0, |_| TRACE_BYTES),
            _ => 0,
        }
    }

    /// The least is the first to be dropped when there is no room.
    pub(super) fn worth(&self) -> (u8, Instant) {
        let rank = match self.stage {
            Stage::Closing => 0,
            Stage::Asking(_) => 1,
            Stage::Taking { .. } => 2,
            Stage::Recording { .. } => 3,
        };
        (rank, self.useful_at)
    }

    /// Goes as far as it can without waiting. Returns whether the connection is still needed.
    pub(super) fn advance(&mut self, server: &ServerContext<'_>) -> bool {
        loop {
            match self.step(server) {
                Ok(()) => {}
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() != ErrorKind::WouldBlock => return false,
                Err(_) if Instant::now() < self.deadline => return true,
                Err(_) => match self.stage {
                    Stage::Asking(_) => {
                        let limit = format!("a request must arrive within {} s", TIME_TO_ASK.as_secs());
                        self.answer(Response::refusal(Status::TooSlow, limit), Delivery::Plain, server);
                    }
                    Stage::Recording { .. } => self.end_recording(server),
                    Stage::Taking { .. } | Stage::Closing => return false,
                },
            }
        }
    }

    fn step(&mut self, server: &ServerContext<'_>) -> io::Result<()> {
        let mut buffer = [0; 4096];
        match &mut self.stage {
            Stage::Asking(head) => {
                let room = buffer.len().min(request::MOST_BYTES - head.len());
                match self.socket.read(&mut buffer[..room])? {
                    0 => return Err(ErrorKind::UnexpectedEof.into()),
                    count => head.extend_from_slice(&buffer[..count]),
                }
                match request::parse(head, server.is_tcp) {
                    Some(Ok(request)) => self.serve(&request, server),
                    Some(Err(refusal)) => self.answer(refusal, Delivery::Plain, server),
                    None => {}
                }
            }
            Stage::Taking { answer, sent, .. } if *sent < answer.len() => {
                // The program may not ignore SIGPIPE.
                *sent += self.socket.send_with_flags(&answer[*sent..], libc::MSG_NOSIGNAL)?;
                self.useful_at = Instant::now();
            }
            Stage::Taking { answer, sent, more } => match more.as_ref().map(Pieces::try_recv) {
                Some(Ok(piece)) => (*answer, *sent) = (piece, 0),
                Some(Err(TryRecvError::Empty)) => return Err(ErrorKind::WouldBlock.into()),
                Some(Err(TryRecvError::Disconnected)) | None => {
                    (self.stage, self.deadline) = (Stage::Closing, Instant::now() + TIME_TO_CLOSE);
                    self.socket.shutdown(Shutdown::Write)?;
                }
            },
            Stage::Recording { .. } | Stage::Closing => match self.socket.read(&mut buffer)? {
                // The client has gone, or has closed only its own half and still gets what there is.
                0 if self.is_recording() => self.end_recording(server),
                count if count > 0 && self.ignored < MOST_IGNORED => self.ignored += count,
                _ => return Err(ErrorKind::ConnectionAborted.into()),
            },
        }
        Ok(())
    }

    fn serve(&mut self, &Request { ref target, delivery }: &Request, server: &ServerContext<'_>) {
        match routes::route(target, server.subject, server.may_record) {
            Outcome::Answer(response) => self.answer(response, delivery, server),
            Outcome::Record(recording, span) => {
                (self.stage, self.deadline) =
                    (Stage::Recording { recording, delivery }, Instant::now() + span);
            }
        }
    }

    fn end_recording(&mut self, server: &ServerContext<'_>) {
        if let Stage::Recording { recording, delivery } = mem::replace(&mut self.stage, Stage::Closing) {
            self.answer(routes::finish(recording), delivery, server);
        }
    }

    fn answer(&mut self, response: Response, delivery: Delivery, server: &ServerContext<'_>) {
        let (answer, trace) = response.into_parts(delivery);
        self.stage = Stage::Taking {
            answer,
            sent: 0,
            more: trace.map(|trace| stream::start(trace, delivery == Delivery::MayBeChunked, server.waker)),
        };
        self.deadline = Instant::now() + TIME_TO_TAKE;
    }
}
