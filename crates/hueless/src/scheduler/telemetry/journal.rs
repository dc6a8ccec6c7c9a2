//! A worker's side of the recorder: it writes its own page, and decides when to read the clock.
//!
//! A look at the clock costs about as much as the cheapest turn. So time that passes earns stamps, and
//! an event gets one while there is any to spend. Otherwise a run of events goes without.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use super::page::Pen;
use super::record::{MOST_PER_TEXT, Record};
use crate::driver::Moment;
use crate::scheduler::local::Local;
use crate::scheduler::worker::attention;
use crate::task::{Header, context};

/// The time that earns one stamp, which takes a few hundredths of it.
const STAMP_PRICE_NANOS: u64 = 3000;
/// The most stamps that can be saved up. A burst of this many events is timed exactly.
const MOST_SAVED: u64 = 1024;
/// The records between two stamps when none is saved.
const RUN: usize = 128;
/// A stamp, a name, a label and an event, which are kept on one page.
const LONGEST_GROUP: usize = 2 * MOST_PER_TEXT + 2;

#[derive(Default)]
pub(super) struct Journal {
    /// The number of the tape that it writes for; zero for none.
    tape: Cell<u16>,
    pen: Pen,
    /// Time that has passed and has not been spent on stamps, as of `stamped_at`.
    credit: Cell<u64>,
    stamped_at: Cell<Moment>,
}

impl Journal {
    #[inline(always)]
    pub(super) fn tape(&self) -> u16 {
        self.tape.get()
    }

    /// Returns false if the record needs a stamp or a page.
    #[inline(always)]
    pub(super) fn try_write(&self, record: Record) -> bool {
        self.pen.try_write(record)
    }

    /// Adds a yield to the record of its turn, if that is the last. The cheapest turns are yields, and
    /// most of what a record costs is the memory that it streams through.
    #[inline(always)]
    pub(super) fn try_add_yield(&self, task: &Header) -> bool {
        self.pen.try_amend(Record::words_of_yield(task.id))
    }

    /// Pays for a stamp, and returns how many records must go without one after it.
    fn spend(&self, now: Moment) -> usize {
        let passed = now.0.saturating_sub(self.stamped_at.replace(now).0);
        let credit = (self.credit.get() + passed).min(MOST_SAVED * STAMP_PRICE_NANOS);
        let left = credit.saturating_sub(STAMP_PRICE_NANOS);
        self.credit.set(left);
        // A short run that bought one exact event would cost a second stamp and tell little.
        if left >= 2 * STAMP_PRICE_NANOS { 0 } else { RUN }
    }
}

impl Local<'_> {
    /// Catches up with any start or stop of the recorder, and returns whether it is on.
    #[inline]
    pub(in crate::scheduler) fn follow_recorder(&self) -> bool {
        let (journal, tape) = (&self.notes.journal, self.worker.hints.tape.load(Relaxed));
        if journal.tape.replace(tape) != tape {
            journal.pen.turn_to(None);
            self.notes.draw_gap();
        }
        tape != 0
    }

    #[inline]
    pub(super) fn record(&self, record: Record) {
        if self.follow_recorder() && !self.notes.journal.try_write(record) && self.stamp(1) {
            self.notes.journal.pen.write([record]);
        }
    }

    /// Records an event that names a task.
    pub(super) fn record_task(&self, task: &Header, record: Record) {
        if !task.is_tagged() {
            return self.record(record);
        }
        if self.follow_recorder() {
            let (pen, tags) = (&self.notes.journal.pen, task.tags());
            let needed = Record::tags(&tags).size_hint().0 + 1;
            if pen.allowance() >= needed || self.stamp(needed) {
                pen.write(Record::tags(&tags).chain([record]));
            }
        }
    }

    /// Ends the last turn's piece, since the worker has other things to do. They may take any time, so
    /// the next event gets a stamp too.
    #[inline]
    pub(in crate::scheduler) fn record_pause(&self, now: impl FnOnce() -> Moment, overdue: bool) {
        if self.follow_recorder() && self.make_room() {
            let pen = &self.notes.journal.pen;
            pen.allow(2);
            pen.write([Record::stamp(now(), overdue), Record::END]);
        }
    }

    /// Writes the time, and allows at least `needed` records after it. Returns false if the tape has ended.
    #[inline(never)]
    fn stamp(&self, needed: usize) -> bool {
        let (journal, has_room) = (&self.notes.journal, self.make_room());
        if has_room {
            let now = Moment::now();
            journal.pen.allow(1 + needed + journal.spend(now));
            journal.pen.write([Record::stamp(now, self.worker.attention() & attention::TIME != 0)]);
        }
        has_room
    }

    #[inline]
    fn make_room(&self) -> bool {
        self.notes.journal.pen.room() >= LONGEST_GROUP || self.turn_page()
    }

    #[inline(never)]
    fn turn_page(&self) -> bool {
        let journal = &self.notes.journal;
        let page = self.shared.telemetry.recorder.next_page(self.worker.index, journal.tape());
        let is_on = page.is_some();
        journal.pen.turn_to(page);
        // The page on which the current turn began may be dropped before this one is read.
        let current = context::with(|context| {
            context.task().map(|task| (task.tags(), Record::resume(task.id, task.site)))
        });
        if let Some((tags, resume)) = current.filter(|_| is_on) {
            journal.pen.allow(LONGEST_GROUP);
            journal.pen.write(Record::tags(&tags).chain([resume]));
        }
        is_on
    }
}
