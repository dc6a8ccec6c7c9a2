//! Fills a worker's page of the recording, and decides when to read the clock.
//!
//! Reading the clock costs about as much as the cheapest turn. So a worker earns one timestamp for every
//! 3 µs that pass, and while it has none to spend, a run of events goes without.

use std::sync::Arc;

use super::outside::Telemetry;
use super::page::Cursor;
use super::record::{MOST_PER_TEXT, Record};
use crate::driver::Moment;
use crate::task::{Header, context};

/// The time that earns one stamp, which takes a few hundredths of it.
const STAMP_PRICE_NANOS: u64 = 3000;
/// The most stamps that can be saved up. A burst of this many events is timed exactly.
const MOST_SAVED: u64 = 1024;
/// The records between two stamps when none is saved.
const RUN: usize = 128;
/// A stamp, a name, a label and an event, which are kept on one page.
const LONGEST_GROUP: usize = 2 * MOST_PER_TEXT + 2;

/// What a writer needs to know of its worker.
pub(crate) trait WorkerStatus {
    fn is_in_turn(&self) -> bool;
    /// Whether the monitor has asked for its upkeep during the last turn.
    fn is_overdue(&self) -> bool;
}

pub(super) struct Writer {
    /// The number of the recording that it writes for; zero for none.
    recording: u16,
    cursor: Cursor,
    /// Time that has passed and has not been spent on stamps, as of `stamped_at`.
    credit: u64,
    stamped_at: Moment,
    worker: u32,
    status: Arc<dyn WorkerStatus>,
    shared: Arc<Telemetry>,
}

impl Writer {
    pub(super) fn new(shared: Arc<Telemetry>, worker: u32, status: Arc<dyn WorkerStatus>) -> Self {
        let (recording, cursor, credit, stamped_at) = Default::default();
        Self { recording, cursor, credit, stamped_at, worker, status, shared }
    }

    #[inline(always)]
    pub(super) fn recording(&self) -> u16 {
        self.recording
    }

    pub(super) fn set_recording(&mut self, recording: u16) {
        self.recording = recording;
        self.cursor.set_page(None);
    }

    /// Returns false if the record needs a stamp or a page.
    #[inline(always)]
    pub(super) fn try_write(&self, record: Record) -> bool {
        self.cursor.try_write(record)
    }

    /// Adds a yield to the record of its turn, if that is the last. The cheapest turns are yields, and
    /// most of what a record costs is the memory that it takes.
    #[inline(always)]
    pub(super) fn try_add_yield(&self, task: &Header) -> bool {
        self.cursor.try_amend(Record::words_of_yield(task.id))
    }

    #[inline]
    pub(super) fn write(&mut self, record: Record) {
        if !self.try_write(record) && self.stamp(1) {
            self.cursor.write([record]);
        }
    }

    /// Writes an event, after the name and label of its task.
    pub(super) fn write_with_tags(&mut self, task: &Header, record: Record) {
        if !task.is_tagged() {
            return self.write(record);
        }
        let tags = task.tags();
        let needed = Record::tags(&tags).size_hint().0 + 1;
        if self.cursor.allowance() >= needed || self.stamp(needed) {
            self.cursor.write(Record::tags(&tags).chain([record]));
        }
    }

    /// What the worker does next may take any time, so the next event gets a stamp too.
    pub(super) fn end_turn(&mut self, now: Moment, is_overdue: bool) {
        if self.make_room() {
            self.cursor.allow(2);
            self.cursor.write([Record::stamp(now, is_overdue), Record::END]);
        }
    }

    /// Writes the time, and allows at least `needed` records after it. Returns false if the recording has ended.
    #[inline(never)]
    fn stamp(&mut self, needed: usize) -> bool {
        let has_room = self.make_room();
        if has_room {
            let now = Moment::now();
            let unstamped = self.pay_for_stamp(now);
            self.cursor.allow(1 + needed + unstamped);
            self.cursor.write([Record::stamp(now, self.status.is_overdue())]);
        }
        has_room
    }

    /// Returns how many records must go without a stamp after this one.
    fn pay_for_stamp(&mut self, now: Moment) -> usize {
        let passed = now.0.saturating_sub(std::mem::replace(&mut self.stamped_at, now).0);
        let credit = (self.credit + passed).min(MOST_SAVED * STAMP_PRICE_NANOS);
        self.credit = credit.saturating_sub(STAMP_PRICE_NANOS);
        // A short run that bought one exact event would cost a second stamp and tell little.
        if self.credit >= 2 * STAMP_PRICE_NANOS { 0 } else { RUN }
    }

    #[inline]
    fn make_room(&self) -> bool {
        self.cursor.room() >= LONGEST_GROUP || self.next_page()
    }

    #[inline(never)]
    fn next_page(&self) -> bool {
        let page = self.shared.recorder.next_page(self.worker, self.recording);
        let is_on = page.is_some();
        self.cursor.set_page(page);
        // The page on which the current turn began may be dropped before this one is read.
        let current = context::with(|context| {
            context.task().map(|task| (task.tags(), Record::resume(task.id, task.site)))
        });
        if let Some((tags, resume)) = current.filter(|_| is_on && self.status.is_in_turn()) {
            self.cursor.allow(LONGEST_GROUP);
            self.cursor.write(Record::tags(&tags).chain([resume]));
        }
        is_on
    }
}
