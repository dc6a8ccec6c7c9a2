//! The calls that wait for descriptors, and the epoll instance that wakes them.
//!
//! The instance is nested in the poller of each runtime that has needed it. It is apart from those, since they may
//! have the same descriptors for the runtime's own sockets.
//!
//! 1. A descriptor is armed for one event, level-triggered, with all that its sleeping waiters want. It stays
//!    registered afterwards, which costs nothing and goes with its file.
//! 2. An event wakes every poller that it concerns, but only the first reader and the first writer. Whoever is woken
//!    arms the descriptor again for the rest, once it has made its attempt.
//! 3. A call on a thread keeps its file open if the descriptor is closed meanwhile. So a close gives the waiters
//!    a duplicate to go on with.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::io;
use std::ops::RangeInclusive;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::task::Waker;

use hueless::__std_calls::{Call, NestedEvent, Unhooked};

use super::errno::{self, Errno, Result, check};
use super::{descriptor, install, signals};

const SHARDS: usize = 64;
/// What an event has whether or not it was asked for.
const ALWAYS: u32 = (libc::EPOLLERR | libc::EPOLLHUP) as u32;

static EPOLL: OnceLock<OwnedFd> = OnceLock::new();
static TABLE: [Shard; SHARDS] = [const { Shard::new() }; SHARDS];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Reader,
    Writer,
    /// It only wants to know, and takes nothing away from the others.
    Poller,
}

#[repr(align(64))]
struct Shard {
    /// Lets most closes pass without the lock.
    count: AtomicUsize,
    tickets: AtomicU64,
    entries: Mutex<Entries>,
}

/// In the order of their arrival, for each descriptor and role.
type Entries = BTreeMap<Key, Entry>;
type Key = (RawFd, Role, u64);

struct Entry {
    events: u32,
    /// `None` while its task is awake.
    waker: Option<Waker>,
    duplicate: Option<Arc<OwnedFd>>,
}

impl Shard {
    const fn new() -> Self {
        Self { count: AtomicUsize::new(0), tickets: AtomicU64::new(0), entries: Mutex::new(BTreeMap::new()) }
    }

    fn of(fd: RawFd) -> &'static Self {
        &TABLE[fd.cast_unsigned() as usize % SHARDS]
    }

    /// The caller is unhooked, so no fiber parks here.
    fn lock(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn keys(fd: RawFd, roles: RangeInclusive<Role>) -> RangeInclusive<Key> {
    (fd, *roles.start(), 0)..=(fd, *roles.end(), u64::MAX)
}

/// One call's place among the waiters of one descriptor.
pub(super) struct Waiter {
    key: Key,
    events: u32,
    /// Keeps the descriptor in `key` open, if that is a duplicate of the program's.
    _duplicate: Option<Arc<OwnedFd>>,
}

impl Waiter {
    pub(super) fn new(fd: RawFd, role: Role, events: u32) -> Self {
        let shard = Shard::of(fd);
        let key = (fd, role, shard.tickets.fetch_add(1, SeqCst));
        shard.count.fetch_add(1, SeqCst);
        shard.lock().insert(key, Entry { events, waker: None, duplicate: None });
        Self { key, events, _duplicate: None }
    }

    fn with_entries<R>(&self, body: impl FnOnce(&mut Entries) -> R) -> R {
        body(&mut Shard::of(self.key.0).lock())
    }

    fn entry<'a>(&self, entries: &'a mut Entries) -> &'a mut Entry {
        entries.get_mut(&self.key).expect("only its waiter removes an entry")
    }

    /// The descriptor to use now.
    pub(super) fn fd(&mut self) -> RawFd {
        while let Some(duplicate) = self.with_entries(|entries| self.entry(entries).duplicate.clone()) {
            let mut moved = Self::new(duplicate.as_raw_fd(), self.key.1, self.events);
            moved._duplicate = Some(duplicate);
            *self = moved;
        }
        self.key.0
    }

    /// Has `waker` woken at the next event.
    pub(super) fn sleep(&self, waker: &Waker) -> Result<()> {
        let mut waker = Some(waker.clone());
        self.with_entries(|entries| {
            let entry = self.entry(entries);
            if entry.duplicate.is_some() {
                return Err(Errno(libc::EBADF));
            }
            std::mem::swap(&mut entry.waker, &mut waker);
            arm(entries, self.key.0, 0)
        })
    }

    pub(super) fn is_asleep(&self) -> bool {
        self.with_entries(|entries| self.entry(entries).waker.is_some())
    }

    /// Lets the others have the events, while this call pauses.
    pub(super) fn stand_back(&self) {
        let _dropped_unlocked = self.with_entries(|entries| {
            let waker = self.entry(entries).waker.take();
            let _ = arm(entries, self.key.0, 0);
            waker
        });
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        let _dropped_unlocked = self.with_entries(|entries| {
            let entry = entries.remove(&self.key);
            let _ = arm(entries, self.key.0, 0);
            entry
        });
        Shard::of(self.key.0).count.fetch_sub(1, SeqCst);
    }
}

/// The events that the sleeping waiters of one role want. All readers want the same, and so do all writers.
fn wanted(entries: &Entries, fd: RawFd, role: Role) -> u32 {
    let asleep = entries.range(keys(fd, role..=role)).filter(|(_, entry)| entry.waker.is_some());
    let deciding = asleep.take(if role == Role::Poller { usize::MAX } else { 1 });
    deciding.fold(0, |events, (_, entry)| events | entry.events | ALWAYS)
}

/// Arms `fd` for its sleeping waiters, but not for a role that `served` has just woken one of.
fn arm(entries: &Entries, fd: RawFd, served: u32) -> Result<()> {
    if entries.range(keys(fd, Role::Reader..=Role::Poller)).next().is_none() {
        return Ok(());
    }
    let unserved = [Role::Reader, Role::Writer].map(|role| wanted(entries, fd, role));
    let unserved = unserved.into_iter().filter(|events| events & served == 0);
    let events = unserved.fold(wanted(entries, fd, Role::Poller), |all, events| all | events);
    if events == 0 {
        return Ok(());
    }
    let mut event = libc::epoll_event { events: events | libc::EPOLLONESHOT as u32, u64: fd as u64 };
    // SAFETY: it reads one event.
    let mut control =
        |operation| check(unsafe { libc::epoll_ctl(epoll().as_raw_fd(), operation, fd, &mut event) });
    match control(libc::EPOLL_CTL_MOD) {
        Err(Errno(libc::ENOENT)) => control(libc::EPOLL_CTL_ADD).map(drop),
        outcome => outcome.map(drop),
    }
}

pub(super) fn open() -> io::Result<()> {
    if EPOLL.get().is_none() {
        // SAFETY: a new descriptor is ours.
        let opened =
            unsafe { check(libc::epoll_create1(libc::EPOLL_CLOEXEC)).map(|fd| OwnedFd::from_raw_fd(fd)) };
        let opened = opened.map_err(|Errno(code)| io::Error::from_raw_os_error(code))?;
        EPOLL.get_or_init(|| opened);
    }
    Ok(())
}

fn epoll() -> &'static OwnedFd {
    EPOLL.get().expect("`install` has opened it")
}

/// Has the caller's runtime deliver the events. Returns false if it cannot.
pub(super) fn watch(call: &Call) -> bool {
    call.watch(epoll().as_fd(), |event| {
        let _unhooked = Unhooked::begin();
        let mut woken = Vec::new();
        match event {
            NestedEvent::Readable => take_events(&mut woken),
            NestedEvent::Closed => TABLE.iter().for_each(|shard| {
                woken.extend(shard.lock().values_mut().filter_map(|entry| entry.waker.take()));
            }),
        }
        woken.into_iter().for_each(Waker::wake);
    })
    .is_ok()
}

fn take_events(woken: &mut Vec<Waker>) {
    const BATCH: usize = 128;
    let mut events = [libc::epoll_event { events: 0, u64: 0 }; BATCH];
    loop {
        // SAFETY: there is room for that many.
        let count = unsafe { libc::epoll_wait(epoll().as_raw_fd(), events.as_mut_ptr(), BATCH as c_int, 0) };
        let taken = &events[..usize::try_from(count).unwrap_or(0)];
        taken.iter().for_each(|event| deliver(event.u64 as RawFd, event.events, woken));
        if taken.len() < BATCH {
            return;
        }
    }
}

fn deliver(fd: RawFd, events: u32, woken: &mut Vec<Waker>) {
    let mut entries = Shard::of(fd).lock();
    for (role, most) in [(Role::Reader, 1), (Role::Writer, 1), (Role::Poller, usize::MAX)] {
        let of_role = entries.range_mut(keys(fd, role..=role)).map(|(_, entry)| entry);
        let concerned = |entry: &&mut Entry| (entry.events | ALWAYS) & events != 0;
        let looked_at = of_role.filter(|entry| entry.waker.is_some()).take(most);
        woken.extend(looked_at.filter(concerned).filter_map(|entry| entry.waker.take()));
    }
    let _ = arm(&entries, fd, events);
}

/// Runs a call that closes `fd`.
#[inline]
pub(super) fn around_close(fd: RawFd, close: impl FnOnce() -> c_int) -> c_int {
    let has_waiters =
        || Shard::of(fd).count.load(SeqCst) != 0 && install::is_on() && !signals::is_in_handler();
    if has_waiters() {
        rouse(fd, true);
    }
    let status = close();
    // One that has come in between would sleep on a descriptor that gives no more events.
    if has_waiters() {
        rouse(fd, false);
    }
    status
}

#[inline(never)]
fn rouse(fd: RawFd, is_open: bool) {
    let _unhooked = Unhooked::begin();
    errno::preserve(|| {
        let (mut woken, mut duplicate) = (Vec::new(), None);
        let mut entries = Shard::of(fd).lock();
        let of_descriptor = entries.range_mut(keys(fd, Role::Reader..=Role::Poller));
        for (_, entry) in of_descriptor.take_while(|_| install::is_own_process()) {
            if is_open && entry.duplicate.is_none() {
                entry
                    .duplicate
                    .clone_from(duplicate.get_or_insert_with(|| descriptor::duplicate(fd).map(Arc::new)));
            }
            woken.extend(entry.waker.take());
        }
        drop(entries);
        woken.into_iter().for_each(Waker::wake);
    });
}
