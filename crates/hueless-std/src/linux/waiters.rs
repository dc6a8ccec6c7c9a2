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

use std::collections::VecDeque;
use std::ffi::c_int;
use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::task::Waker;

use hueless::__std_calls::{Call, NestedEvent, Unhooked};

use super::errno::{self, Errno, Result, check};
use super::{descriptor, install, signals};

const SHARDS: usize = 64;
/// The room that an empty queue keeps.
const USUAL_WAITERS: usize = 4;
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

impl Role {
    const ALL: [Self; 3] = [Self::Reader, Self::Writer, Self::Poller];
}

#[repr(align(64))]
struct Shard {
    /// Lets most closes pass without the lock.
    count: AtomicUsize,
    state: Mutex<State>,
}

struct State {
    arrivals: u64,
    /// One for each of the shard's descriptor numbers.
    queues: Vec<Queue>,
}

/// One descriptor's waiters, in the order of their tickets. There is seldom more than one.
#[derive(Default)]
struct Queue(VecDeque<Entry>);

/// The role, and the order of arrival.
type Ticket = (Role, u64);

struct Entry {
    ticket: Ticket,
    events: u32,
    /// `None` while its task is awake.
    waker: Option<Waker>,
    duplicate: Option<Arc<OwnedFd>>,
}

impl Shard {
    const fn new() -> Self {
        Self { count: AtomicUsize::new(0), state: Mutex::new(State { arrivals: 0, queues: Vec::new() }) }
    }

    fn of(fd: RawFd) -> &'static Self {
        &TABLE[fd.cast_unsigned() as usize % SHARDS]
    }

    /// The caller is unhooked, so no fiber parks here.
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// `None` if nothing has ever waited for so high a number.
fn with_queue<R>(fd: RawFd, body: impl FnOnce(&mut Queue) -> R) -> Option<R> {
    Shard::of(fd).lock().queues.get_mut(fd.cast_unsigned() as usize / SHARDS).map(body)
}

impl Queue {
    fn place(&self, ticket: Ticket) -> usize {
        self.0.partition_point(|entry| entry.ticket < ticket)
    }

    /// Those of a role that an event may wake: any poller, but only the first reader or writer.
    fn sleepers(&mut self, role: Role) -> impl Iterator<Item = &mut Entry> {
        let of_role =
            self.0.range_mut(self.place((role, 0))..).take_while(move |entry| entry.ticket.0 == role);
        of_role.filter(|entry| entry.waker.is_some()).take(if role == Role::Poller { usize::MAX } else { 1 })
    }

    /// Arms `fd` for its sleepers, but not for those behind one that the events in `served` have just woken.
    fn arm(&mut self, fd: RawFd, served: u32) -> Result<()> {
        let mut events = 0;
        for role in Role::ALL {
            let wanted = self.sleepers(role).map(|entry| entry.events | ALWAYS);
            events = wanted.filter(|wanted| wanted & served == 0).fold(events, |all, wanted| all | wanted);
        }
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

    fn deliver(&mut self, fd: RawFd, events: u32, woken: &mut Vec<Waker>) {
        for role in Role::ALL {
            let concerned = self.sleepers(role).filter(|entry| (entry.events | ALWAYS) & events != 0);
            woken.extend(concerned.filter_map(|entry| entry.waker.take()));
        }
        let _ = self.arm(fd, events);
    }
}

/// One call's place among the waiters of one descriptor.
pub(super) struct Waiter {
    fd: RawFd,
    ticket: Ticket,
    events: u32,
    /// Keeps `fd` open, if that is a duplicate of the program's.
    _duplicate: Option<Arc<OwnedFd>>,
}

impl Waiter {
    /// The descriptor has just been found open, so its number is within the process's limit.
    pub(super) fn new(fd: RawFd, role: Role, events: u32) -> Self {
        let (shard, index) = (Shard::of(fd), fd.cast_unsigned() as usize / SHARDS);
        shard.count.fetch_add(1, SeqCst);
        let State { arrivals, queues } = &mut *shard.lock();
        *arrivals += 1;
        queues.resize_with(queues.len().max(index + 1), Queue::default);
        let (queue, ticket) = (&mut queues[index], (role, *arrivals));
        queue.0.insert(queue.place(ticket), Entry { ticket, events, waker: None, duplicate: None });
        Self { fd, ticket, events, _duplicate: None }
    }

    /// Lends the queue, and this waiter's place in it.
    fn with_place<R>(&self, body: impl FnOnce(&mut Queue, usize) -> R) -> R {
        with_queue(self.fd, |queue| body(queue, queue.place(self.ticket))).expect("`new` has made the queue")
    }

    /// The descriptor to use now.
    pub(super) fn fd(&mut self) -> RawFd {
        while let Some(duplicate) = self.with_place(|queue, place| queue.0[place].duplicate.clone()) {
            let mut moved = Self::new(duplicate.as_raw_fd(), self.ticket.0, self.events);
            moved._duplicate = Some(duplicate);
            *self = moved;
        }
        self.fd
    }

    /// Has `waker` woken at the next event. With `None` the other waiters have the events.
    pub(super) fn sleep(&self, waker: Option<&Waker>) -> Result<()> {
        let mut waker = waker.cloned();
        self.with_place(|queue, place| {
            if queue.0[place].duplicate.is_some() {
                return Err(Errno(libc::EBADF));
            }
            std::mem::swap(&mut queue.0[place].waker, &mut waker);
            queue.arm(self.fd, 0)
        })
    }

    pub(super) fn is_asleep(&self) -> bool {
        self.with_place(|queue, place| queue.0[place].waker.is_some())
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        let _dropped_unlocked = self.with_place(|queue, place| {
            let entry = queue.0.remove(place);
            if queue.0.is_empty() {
                queue.0.shrink_to(USUAL_WAITERS);
            } else {
                let _ = queue.arm(self.fd, 0);
            }
            entry
        });
        Shard::of(self.fd).count.fetch_sub(1, SeqCst);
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
                let queues = &mut shard.lock().queues;
                woken.extend(
                    queues.iter_mut().flat_map(|queue| &mut queue.0).filter_map(|entry| entry.waker.take()),
                );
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
        for event in taken {
            let fd = event.u64 as RawFd;
            with_queue(fd, |queue| queue.deliver(fd, event.events, woken));
        }
        if taken.len() < BATCH {
            return;
        }
    }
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
        with_queue(fd, |queue| {
            for entry in queue.0.iter_mut().take_while(|_| install::is_own_process()) {
                if is_open && entry.duplicate.is_none() {
                    entry
                        .duplicate
                        .clone_from(duplicate.get_or_insert_with(|| descriptor::duplicate(fd).map(Arc::new)));
                }
                woken.extend(entry.waker.take());
            }
        });
        woken.into_iter().for_each(Waker::wake);
    });
}
