//! What an HTTP/2 connection waits for from its peer.
//!
//! hyper does not tell whether a request's body is awaited, or whether the end of a response has been sent. So this
//! follows the frames in both directions. A stream waits for the client if it is in one of two states:
//!
//! | State | Unless |
//! |---|---|
//! | The request has not ended | We give no room for more, or are sending the response to a WebSocket or gRPC |
//! | The response has begun and not ended | The client gives room for more |
//!
//! One that waits for too long is reset. hyper and the client each get the frame, as if from the other.

use std::collections::BTreeMap;
use std::time::Duration;

use super::frames::{self, Frame, Scanner};
use super::server::Timeouts;
use super::socket::Verdict;
use crate::driver::Moment;

/// What every window begins as.
const FIRST_WINDOW: i64 = 65_535;
/// A client may hold back until it has room for a whole frame.
const ENOUGH_ROOM: i64 = 16_384;
/// After a GOAWAY, the time for requests that were on their way. hyper would wait for the answer to a ping, which
/// a client that is not reading never sends.
const GOAWAY_GRACE: Duration = Duration::from_secs(1);

/// Who sends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Client,
    Server,
}

const CLIENT: usize = Side::Client as usize;
const SERVER: usize = Side::Server as usize;

pub(super) struct Http2 {
    senders: [Sender; 2],
    streams: BTreeMap<u32, Stream>,
    /// The ids that may still open a stream.
    next_id: u32,
    last_id: u32,
    /// No stream has waited for the client since before this.
    earliest_wait: Moment,
    /// When the last stream ended, or the GOAWAY was sent.
    idle_since: Moment,
    is_closing: bool,
    /// It has carried a WebSocket or gRPC, whose clients may be silent for long. hyper does not say on which stream.
    pub(super) is_conversational: bool,
    /// How many bytes we have written, and how many had left the system at the last judgement.
    written: u64,
    delivered: u64,
    heard_at: Moment,
    data_sent_at: Moment,
    /// When the connection last gave the client enough room again.
    reopened_at: Moment,
}

struct Sender {
    scanner: Scanner,
    /// How much it may send on the connection, and on a new stream.
    window: i64,
    initial_window: i64,
    /// Frames that are to go out in its name.
    resets: Vec<u8>,
}

struct Stream {
    windows: [i64; 2],
    has_ended: [bool; 2],
    is_answered: bool,
    /// The connection's count, after the last frame that we wrote for this stream.
    written: u64,
    moved_at: Moment,
}

impl Http2 {
    pub(super) fn new(now: Moment) -> Self {
        let sender = || Sender {
            scanner: Scanner::default(),
            window: FIRST_WINDOW,
            initial_window: FIRST_WINDOW,
            resets: Vec::new(),
        };
        Self {
            senders: [sender(), sender()],
            streams: BTreeMap::new(),
            next_id: 1,
            last_id: u32::MAX,
            earliest_wait: now,
            idle_since: now,
            is_closing: false,
            is_conversational: false,
            written: 0,
            delivered: 0,
            heard_at: now,
            data_sent_at: now,
            reopened_at: now,
        }
    }

    /// Frames to put in now, before anything else from `side`.
    pub(super) fn resets(&mut self, side: Side) -> Option<&mut Vec<u8>> {
        let Sender { scanner, resets, .. } = &mut self.senders[side as usize];
        (!resets.is_empty() && scanner.is_between_frames()).then_some(resets)
    }

    pub(super) fn note(&mut self, side: Side, mut bytes: &[u8], now: Moment) {
        if bytes.is_empty() {
            return;
        }
        match side {
            Side::Client => self.heard_at = now,
            Side::Server => self.written += bytes.len() as u64,
        }
        while let Some(frame) = self.senders[side as usize].scanner.next(&mut bytes) {
            self.apply(side as usize, frame, now);
        }
        if let Some(id) = self.senders[side as usize].scanner.in_data() {
            self.update(id, now, |stream| stream.moved_at = now);
        }
    }

    pub(super) fn note_closing(&mut self, now: Moment) {
        (self.is_closing, self.idle_since) = (true, now);
    }

    fn apply(&mut self, sender: usize, frame: Frame, now: Moment) {
        let (receiver, written) = (1 - sender, if sender == SERVER { self.written } else { 0 });
        match frame {
            Frame::Headers { stream: id, is_last } => {
                if sender == CLIENT && (self.next_id..=self.last_id).contains(&id) {
                    self.open(id, now);
                }
                self.update(id, now, |stream| {
                    stream.is_answered |= sender == SERVER;
                    stream.has_ended[sender] |= is_last;
                    stream.moved_at = now;
                });
            }
            Frame::Data { stream: id, length, is_last } => {
                self.senders[sender].window -= i64::from(length);
                if sender == SERVER {
                    self.data_sent_at = now;
                }
                self.update(id, now, |stream| {
                    stream.windows[sender] -= i64::from(length);
                    stream.written = stream.written.max(written);
                    stream.has_ended[sender] |= is_last;
                    if length > 0 || is_last {
                        stream.moved_at = now;
                    }
                });
            }
            Frame::Reset { stream: id } => self.update(id, now, |stream| stream.has_ended = [true; 2]),
            Frame::WindowUpdate { stream: 0, increment } => {
                if receiver == CLIENT && self.senders[CLIENT].window < ENOUGH_ROOM {
                    self.reopened_at = now;
                }
                self.senders[receiver].window += i64::from(increment);
            }
            Frame::WindowUpdate { stream: id, increment } => self.update(id, now, |stream| {
                stream.windows[receiver] += i64::from(increment);
                if receiver == CLIENT {
                    stream.moved_at = now;
                }
            }),
            Frame::InitialWindow(size) => {
                let before = std::mem::replace(&mut self.senders[receiver].initial_window, size.into());
                self.streams
                    .values_mut()
                    .for_each(|stream| stream.windows[receiver] += i64::from(size) - before);
            }
            Frame::GoAway { last_stream } if sender == SERVER => {
                self.last_id = last_stream;
                self.streams.retain(|&id, _| id <= last_stream);
            }
            Frame::GoAway { .. } => {}
        }
    }

    fn open(&mut self, id: u32, now: Moment) {
        if self.streams.is_empty() {
            self.earliest_wait = now;
        }
        self.next_id = id + 1;
        let windows = self.senders.each_ref().map(|sender| sender.initial_window);
        self.streams.insert(
            id,
            Stream { windows, has_ended: [false; 2], is_answered: false, written: 0, moved_at: now },
        );
    }

    fn update(&mut self, id: u32, now: Moment, change: impl FnOnce(&mut Stream)) {
        let Some(stream) = self.streams.get_mut(&id) else { return };
        change(stream);
        if stream.has_ended == [true; 2] {
            self.streams.remove(&id);
            self.idle_since = now;
        }
    }

    fn waits_since(&self, stream: &Stream) -> Option<Moment> {
        let is_responding = stream.is_answered && !stream.has_ended[SERVER];
        let has_room = stream.windows[CLIENT].min(self.senders[CLIENT].window) >= ENOUGH_ROOM;
        if is_responding && stream.windows[SERVER] <= 0 {
            Some(stream.moved_at)
        } else if is_responding && self.senders[SERVER].window <= 0 {
            Some(stream.moved_at.max(self.data_sent_at))
        } else if stream.has_ended[CLIENT] || !has_room || (is_responding && self.is_conversational) {
            None
        } else {
            Some(stream.moved_at.max(self.reopened_at))
        }
    }

    /// The client cannot answer what has yet to reach it, and hyper may not read while a write waits.
    fn excuse_slow_link(&mut self, is_blocked: bool, queued: usize, now: Moment) {
        let delivered = self.written.saturating_sub(queued as u64);
        let is_moving = std::mem::replace(&mut self.delivered, delivered) < delivered;
        let is_excused = |stream: &&mut Stream| is_blocked || (is_moving && stream.written > delivered);
        self.streams.values_mut().filter(is_excused).for_each(|stream| stream.moved_at = now);
    }

    /// With `is_blocked`, a write waits for room. hyper may not be reading then.
    pub(super) fn deadline(&self, timeouts: Timeouts, is_blocked: bool) -> Moment {
        match (self.streams.is_empty(), is_blocked) {
            (true, true) => Moment::NEVER,
            (true, false) => self.idle_since + if self.is_closing { GOAWAY_GRACE } else { timeouts.header },
            (false, _) => self.earliest_wait + timeouts.progress,
        }
    }

    /// `queued` is how much the system has yet to deliver.
    pub(super) fn judge(
        &mut self,
        timeouts: Timeouts,
        is_blocked: bool,
        queued: usize,
        now: Moment,
    ) -> Verdict {
        if now < self.deadline(timeouts, is_blocked) {
            return Verdict::GoOn;
        }
        if self.streams.is_empty() {
            return if self.is_closing { Verdict::Close } else { Verdict::AskToClose };
        }
        // No reset can be put into a frame that never ends.
        let is_in_frame = !is_blocked && !self.senders[CLIENT].scanner.is_between_frames();
        if is_in_frame && now >= self.heard_at + timeouts.progress {
            return Verdict::Drop;
        }
        self.excuse_slow_link(is_blocked, queued, now);
        let waits = self.streams.iter().filter_map(|(&id, stream)| Some((id, self.waits_since(stream)?)));
        let (stalled, waiting): (Vec<_>, Vec<_>) =
            waits.partition(|&(_, since)| now >= since + timeouts.progress);
        for (id, _) in stalled {
            self.senders.iter_mut().for_each(|sender| sender.resets.extend(frames::reset(id)));
            self.apply(SERVER, Frame::Reset { stream: id }, now);
        }
        let others = waiting.into_iter().map(|(_, since)| since).chain(is_in_frame.then_some(self.heard_at));
        self.earliest_wait = others.fold(now, Moment::min);
        Verdict::GoOn
    }
}
