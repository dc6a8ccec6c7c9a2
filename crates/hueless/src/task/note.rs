//! What a task or a thread is waiting for. Its own code writes it, and any thread may read it.
#![allow(unsafe_code)]

use std::panic::Location;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU32, AtomicUsize};

use crate::report::{Site, WaitKind};
use crate::sys::Stamp;

/// The operation has left the waiter's own waker with a cancel scope.
const WATCHES_SCOPE: u8 = 1;
/// That scope has a deadline.
const TIMED: u8 = 2;

/// Marks a wait as having no site, where one that merely lacked it would be given that of its `.wait()`.
pub(crate) static NO_SITE: Site = Location::caller();

/// It tells of the last operation that was pending, which need not be the only one.
pub(crate) struct WaitNote {
    site: AtomicPtr<Location<'static>>,
    resource: AtomicUsize,
    since: AtomicU32,
    kind: AtomicU8,
    flags: AtomicU8,
    /// Levels that the task has woken itself, one bit each. It saves a yield two atomic operations.
    self_woken: AtomicU8,
}

/// A copy of a [`WaitNote`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Noted {
    pub(crate) kind: WaitKind,
    /// An address or a task's id; zero if there is none.
    pub(crate) resource: usize,
    pub(crate) site: Option<Site>,
    pub(crate) since: Stamp,
    pub(crate) watches_scope: bool,
    pub(crate) timed: bool,
    pub(super) self_woken: u8,
}

impl WaitNote {
    #[inline]
    pub(super) const fn new() -> Self {
        Self {
            site: AtomicPtr::new(ptr::null_mut()),
            resource: AtomicUsize::new(0),
            since: AtomicU32::new(0),
            kind: AtomicU8::new(WaitKind::Foreign as u8),
            flags: AtomicU8::new(0),
            self_woken: AtomicU8::new(0),
        }
    }

    #[inline]
    pub(crate) fn write(&self, kind: WaitKind, resource: usize, site: Option<Site>) {
        self.kind.store(kind as u8, Relaxed);
        self.flags.store(0, Relaxed);
        self.resource.store(resource, Relaxed);
        self.site.store(site.map_or(ptr::null_mut(), |site| ptr::from_ref(site).cast_mut()), Relaxed);
    }

    /// Adds that the operation has left a waker with a cancel scope: the waiter's own, or some other.
    pub(crate) fn watches_scope(&self, with_own_waker: bool, timed: bool) {
        self.flags
            .store(if with_own_waker { WATCHES_SCOPE } else { 0 } | if timed { TIMED } else { 0 }, Relaxed);
    }

    /// True for the waits that a cancel does not end, and for a few of ours.
    #[inline]
    pub(crate) fn lacks_site(&self) -> bool {
        self.site.load(Relaxed).is_null() && self.self_woken.load(Relaxed) == 0
    }

    /// Gives the wait the site of its `.wait()`, unless its operation knows better. A join knows only
    /// where it was polled.
    #[inline]
    pub(crate) fn suggest_site(&self, site: Site) {
        if self.site.load(Relaxed).is_null() || self.kind.load(Relaxed) == WaitKind::Join as u8 {
            self.site.store(ptr::from_ref(site).cast_mut(), Relaxed);
        }
    }

    #[inline]
    pub(crate) fn begin(&self, since: Stamp) {
        self.since.store(since.0, Relaxed);
    }

    /// When the latest wait began.
    pub(crate) fn since(&self) -> Stamp {
        Stamp(self.since.load(Relaxed))
    }

    #[inline]
    pub(super) fn add_self_wake(&self, level: u8) {
        self.self_woken.store(self.self_woken.load(Relaxed) | (1 << level), Relaxed);
    }

    #[inline]
    pub(crate) fn self_woken(&self) -> u8 {
        self.self_woken.load(Relaxed)
    }

    /// Forgets, and returns, whether the task has woken `level` itself.
    #[inline]
    pub(crate) fn take_self_wake(&self, level: u8) -> bool {
        let woken = self.self_woken.load(Relaxed);
        self.self_woken.store(woken & !(1 << level), Relaxed);
        woken & (1 << level) != 0
    }

    #[inline]
    pub(crate) fn clear(&self) {
        self.kind.store(WaitKind::Foreign as u8, Relaxed);
        self.site.store(ptr::null_mut(), Relaxed);
    }

    pub(crate) fn read(&self) -> Noted {
        let kind = WaitKind::from_code(self.kind.load(Relaxed));
        // `clear` is on every task's path, and leaves these as they were.
        let (resource, flags) = match kind {
            WaitKind::Foreign => (0, 0),
            _ => (self.resource.load(Relaxed), self.flags.load(Relaxed)),
        };
        // SAFETY: only `&'static Location`s are stored.
        let site: Option<Site> = unsafe { self.site.load(Relaxed).as_ref() };
        Noted {
            kind,
            resource,
            // The second is a join that was polled through one of std's wrappers.
            site: site.filter(|&site| !ptr::eq(site, NO_SITE) && !site.file().contains("library/core/src/")),
            since: self.since(),
            watches_scope: flags & WATCHES_SCOPE != 0,
            timed: flags & TIMED != 0,
            self_woken: self.self_woken.load(Relaxed),
        }
    }
}
