//! A page of records, which one thread fills while any other reads it.
//!
//! 1. Slots are written in order, and a word is zero until then. Only the last word can be amended.
//! 2. The word is stored last, with `Release`. Whoever loads it with `Acquire` sees all that came before.
//! 3. A page is wiped only by the holder of its last reference. So a reader is never overtaken.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::panic::Location;
use std::ptr;
use std::sync::Arc;

use super::record::Record;
use crate::sys::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sys::sync::atomic::{AtomicPtr, AtomicU64};

/// A new page takes a shared lock, and each thread holds one that is partly empty.
const SLOTS: usize = if cfg!(hueless_loom) { 3 } else { 1024 };

struct Slot {
    word: AtomicU64,
    site: AtomicPtr<Location<'static>>,
}

impl Slot {
    fn blank() -> Self {
        Self { word: AtomicU64::new(0), site: AtomicPtr::new(ptr::null_mut()) }
    }
}

#[derive(Clone)]
pub(crate) struct Page(Arc<[Slot]>);

impl Page {
    pub(crate) const BYTES: usize = SLOTS * size_of::<Slot>();

    /// An empty page, in the memory of `old` if nobody is reading that.
    pub(crate) fn blank(mut old: Option<Self>) -> Self {
        let wiped =
            old.take_if(|old| Arc::get_mut(&mut old.0).map(|old| old.fill_with(Slot::blank)).is_some());
        wiped.unwrap_or_else(|| Self((0..SLOTS).map(|_| Slot::blank()).collect()))
    }

    /// What has been written so far.
    pub(crate) fn written(&self) -> Written {
        Written { page: self.clone(), len: self.0.partition_point(|slot| slot.word.load(Acquire) != 0) }
    }
}

/// The first records of a page.
#[derive(Clone)]
pub(crate) struct Written {
    page: Page,
    len: usize,
}

impl Written {
    pub(crate) fn records(&self) -> impl Iterator<Item = Record> {
        self.page.0[..self.len].iter().map(|slot| {
            // SAFETY: only null and `&'static Location`s are stored.
            let site = unsafe { slot.site.load(Relaxed).as_ref() };
            Record { word: slot.word.load(Relaxed), site }
        })
    }

    pub(crate) fn into_page(self) -> Page {
        self.page
    }
}

/// Writes on one page. `start <= next <= stop <= end`, and all four are in that page, or null without one.
#[derive(Default)]
pub(crate) struct Cursor {
    page: Cell<Option<Page>>,
    start: Cell<*const Slot>,
    next: Cell<*const Slot>,
    /// Where the allowance ends.
    stop: Cell<*const Slot>,
    end: Cell<*const Slot>,
}

// SAFETY: the pointers are into the page, which moves with them and may be shared.
unsafe impl Send for Cursor {}

impl Cursor {
    /// Moves to the start of a blank page, or to none, with no allowance.
    pub(crate) fn set_page(&self, page: Option<Page>) {
        let slots = page.as_ref().map_or(ptr::null()..ptr::null(), |page| page.0.as_ptr_range());
        self.start.set(slots.start);
        self.next.set(slots.start);
        self.stop.set(slots.start);
        self.end.set(slots.end);
        self.page.set(page);
    }

    pub(crate) fn room(&self) -> usize {
        (self.end.get().addr() - self.next.get().addr()) / size_of::<Slot>()
    }

    pub(crate) fn allowance(&self) -> usize {
        (self.stop.get().addr() - self.next.get().addr()) / size_of::<Slot>()
    }

    /// Lets this many records be written from now, or as many as there is room for.
    pub(crate) fn allow(&self, records: usize) {
        self.stop.set(self.next.get().wrapping_add(records.min(self.room())));
    }

    /// Returns false if the allowance is spent.
    #[inline(always)]
    pub(crate) fn try_write(&self, record: Record) -> bool {
        let next = self.next.get();
        if next == self.stop.get() {
            return false;
        }
        // SAFETY: it is before `stop`, and so is a slot of the page that we hold.
        let slot = unsafe { &*next };
        self.next.set(next.wrapping_add(1));
        if let Some(site) = record.site {
            slot.site.store(ptr::from_ref(site).cast_mut(), Relaxed);
        }
        slot.word.store(record.word, Release);
        true
    }

    /// Replaces the last word, if it is `old` and the allowance is not spent. Readers may see either.
    #[inline(always)]
    pub(crate) fn try_amend(&self, (old, new): (u64, u64)) -> bool {
        let next = self.next.get();
        if next == self.stop.get() || next == self.start.get() {
            return false;
        }
        // SAFETY: it is from `start` on and before `stop`, and so is a slot of the page that we hold.
        let word = unsafe { &(*next.wrapping_sub(1)).word };
        let is_old = word.load(Relaxed) == old;
        if is_old {
            word.store(new, Release);
        }
        is_old
    }

    /// Writes records for which the caller has made sure of an allowance.
    pub(crate) fn write(&self, records: impl IntoIterator<Item = Record>) {
        for record in records {
            let is_written = self.try_write(record);
            debug_assert!(is_written, "there was no allowance for {record:?}");
        }
    }
}
