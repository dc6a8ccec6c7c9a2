//! A response's body as it comes from the connection.
//!
//! hyper frees a connection only at the body's end, and holds one piece. So a short body in several pieces is read
//! ahead, or each response that a script keeps unread would keep a descriptor too.

use std::cell::RefCell;
use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use hyper::body::{Body, Incoming};

use super::super::charge::Charge;
use super::abandoned::Unfinished;
use super::{Outcome, explain};
use crate::host::{self, Task};

/// Reading ahead stops at this many bytes, as in Node.
const AHEAD: usize = 16 * 1024;
/// A shorter body nearly always comes in one piece.
const ONE_PACKET: u64 = 1024;

struct State {
    body: Incoming,
    ahead: Vec<u8>,
    charge: Charge,
    /// The end or the failure that follows what was read ahead.
    ending: Option<Outcome<()>>,
}

impl State {
    fn poll_piece(&mut self, cx: &mut Context<'_>) -> Poll<Outcome<Option<Bytes>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx)).transpose().map_err(explain)?;
        // Only trailers are not data, and nothing follows them.
        Poll::Ready(Ok(frame.and_then(|frame| frame.into_data().ok())))
    }

    fn poll_ahead(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        while self.ahead.len() < AHEAD && self.ending.is_none() {
            match ready!(self.poll_piece(cx)) {
                Ok(Some(piece)) => {
                    self.ahead.extend_from_slice(&piece);
                    if !self.charge.try_add(piece.len()) {
                        break;
                    }
                }
                ending => self.ending = Some(ending.map(drop)),
            }
        }
        Poll::Ready(())
    }
}

pub(super) struct Inflow {
    state: Rc<RefCell<State>>,
    /// It reads ahead until the script's first read.
    reader: Option<Task>,
    _counted: Unfinished,
}

impl Inflow {
    pub(super) fn new(body: Incoming) -> Self {
        let length = body.size_hint().exact();
        let is_worth_a_task = length.is_none_or(|length| (ONE_PACKET..=AHEAD as u64).contains(&length));
        let state = State { body, ahead: Vec::new(), charge: Charge::default(), ending: None };
        let state = Rc::new(RefCell::new(state));
        let reader = is_worth_a_task.then(|| {
            let state = Rc::downgrade(&state);
            let reader = host::spawn(poll_fn(move |cx| match state.upgrade() {
                Some(state) => state.borrow_mut().poll_ahead(cx),
                None => Poll::Ready(()),
            }));
            reader.set_ref(false);
            reader
        });
        Self { state, reader, _counted: Unfinished::count() }
    }

    /// `None` at the end.
    pub(super) async fn next(&mut self) -> Outcome<Option<Bytes>> {
        self.stop_reading_ahead();
        poll_fn(|cx| {
            let mut state = self.state.borrow_mut();
            if !state.ahead.is_empty() {
                state.charge = Charge::default();
                return Poll::Ready(Ok(Some(mem::take(&mut state.ahead).into())));
            }
            match state.ending.take() {
                Some(ending) => Poll::Ready(ending.map(|()| None)),
                None => state.poll_piece(cx),
            }
        })
        .await
    }

    fn stop_reading_ahead(&mut self) {
        self.reader.take().iter().for_each(Task::abort);
    }
}

impl Drop for Inflow {
    fn drop(&mut self) {
        self.stop_reading_ahead();
    }
}
