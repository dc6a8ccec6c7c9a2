//! One recording: the pages that threads are writing, and the latest of those that they have filled.

use std::collections::{BTreeMap, VecDeque};
use std::time::SystemTime;

use super::page::{Cursor, Page, Written};
use super::record::{MOST_PER_TEXT, Record};
use crate::driver::Moment;
use crate::report::{Tags, TaskInfo};

/// A worker's index, or `None` for all other threads, which take turns on one page.
pub(crate) type PageOwner = Option<u32>;

/// The tasks that workers were in, by worker.
pub(crate) type Running = BTreeMap<u32, TaskInfo>;

pub(crate) struct Buffer {
    most_full: usize,
    /// Oldest first, each with the time at which it was filled.
    full: VecDeque<(PageOwner, Written, Moment)>,
    /// Never dropped, so a worker that is wedged keeps the record of how it got there.
    open: BTreeMap<PageOwner, Page>,
    /// Nothing since this has been dropped.
    since: Moment,
    began: Moment,
    at_start: Running,
    common_cursor: Cursor,
    /// The thread that last wrote with it on this page.
    last_thread: Option<u32>,
}

/// A buffer as it was at one moment. It shares the pages.
#[derive(Clone)]
pub(crate) struct Excerpt {
    /// Each writer's are in order, with no gap.
    pub(crate) pages: Vec<(PageOwner, Written)>,
    pub(crate) began: Moment,
    pub(crate) since: Moment,
    pub(crate) until: Moment,
    pub(crate) taken_at: SystemTime,
    /// Turns that began before the buffer, and so have no record.
    pub(crate) at_start: Running,
}

impl Buffer {
    pub(crate) fn new(bytes: usize) -> Self {
        let (full, open, at_start, common_cursor) = Default::default();
        let (most_full, began) = (bytes / Page::BYTES, Moment::now());
        Self { most_full, full, open, since: began, began, at_start, common_cursor, last_thread: None }
    }

    pub(crate) fn found_running(&mut self, running: Running) {
        self.at_start = running;
    }

    /// Drops the oldest page if one more would be too many, and returns it for reuse.
    pub(crate) fn make_room(&mut self) -> Option<Page> {
        let is_full = self.full.len() >= self.most_full;
        let (writer, written, filled_at) = self.full.pop_front_if(|_| is_full)?;
        self.since = filled_at;
        writer.and_then(|worker| self.at_start.remove(&worker));
        Some(written.into_page())
    }

    /// Makes `blank` the writer's page.
    pub(crate) fn set_page(&mut self, writer: PageOwner, blank: Page) {
        if let Some(filled) = self.open.insert(writer, blank) {
            // Another thread may have taken the room that this one made.
            self.make_room();
            self.full.push_back((writer, filled.written(), Moment::now()));
        }
    }

    /// Records an event of a thread that is not a worker. Those always have a stamp.
    pub(crate) fn write(&mut self, thread: u32, thread_name: &str, tags: &Tags, record: Record) {
        const LONGEST_GROUP: usize = 3 * MOST_PER_TEXT + 3;
        if self.common_cursor.room() < LONGEST_GROUP {
            let blank = Page::blank(self.make_room());
            self.set_page(None, blank.clone());
            self.common_cursor.set_page(Some(blank));
            self.last_thread = None;
        }
        let cursor = &self.common_cursor;
        cursor.allow(LONGEST_GROUP);
        if self.last_thread.replace(thread) != Some(thread) {
            cursor.write(Record::name(thread_name).chain([Record::thread(thread)]));
        }
        cursor.write([Record::stamp(Moment::now(), false)]);
        cursor.write(Record::tags(tags).chain([record]));
    }

    /// `running` is called before the pages are read, so a turn that it finds is in them unless it began
    /// before the buffer.
    pub(crate) fn excerpt(&self, running: impl FnOnce() -> Running) -> Excerpt {
        let (until, taken_at, mut at_start) = (Moment::now(), SystemTime::now(), running());
        let open: Vec<_> = self.open.iter().map(|(&writer, page)| (writer, page.written())).collect();
        // A turn that began in the same instant as the buffer has escaped both the look and the record.
        at_start.retain(|&worker, _| !self.open.contains_key(&Some(worker)));
        at_start.extend(self.at_start.clone());
        let full = self.full.iter().map(|(writer, written, _)| (*writer, written.clone()));
        let (pages, began, since) = (full.chain(open).collect(), self.began, self.since);
        Excerpt { pages, began, since, until, taken_at, at_start }
    }
}
