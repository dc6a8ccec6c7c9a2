//! `poll`, `select` and `epoll_wait`. Each attempt is the real call with no time to wait, so it gives the results.
//!
//! A call that changes the signal mask is passed on, since only a thread can be interrupted.

use std::ffi::{c_int, c_short, c_ulong};
use std::os::fd::RawFd;
use std::time::Duration;
use std::{ptr, slice};

use hueless::__std_calls::{Call, Outcome};
use hueless::report::WaitKind;
use libc::{epoll_event, fd_set, nfds_t, pollfd, sigset_t, timespec, timeval};

use super::errno::{Result, check};
use super::retry::Retry;
use super::waiters::Role;
use super::{cancel, time};

/// Makes attempts until one finds something, or the time is up. `asked` is called only if the first has not failed.
fn until_any(
    call: &Call,
    limit: Option<Duration>,
    asked: impl FnOnce() -> Vec<(RawFd, c_short)>,
    members: fn(RawFd) -> Vec<RawFd>,
    mut attempt: impl FnMut(Option<&mut Retry<'_>>) -> Result<c_int>,
) -> Result<c_int> {
    let deadline = limit.and_then(|limit| call.after(limit));
    if limit != Some(Duration::ZERO) && call.is_worker_wanted() {
        call.yield_now();
    }
    match attempt(None)? {
        0 if limit != Some(Duration::ZERO) => {}
        found => return Ok(found),
    }
    let asked = asked();
    let kind = match asked.iter().any(|(_, events)| events & libc::POLLOUT != 0) {
        _ if asked.is_empty() => WaitKind::Sleep,
        true => WaitKind::Write,
        false => WaitKind::Read,
    };
    let mut retry = Retry::new(call, kind, deadline);
    asked.into_iter().for_each(|(fd, events)| retry.add(fd, Role::Poller, events.cast_unsigned().into()));
    retry.set_cancellable(cancel::is_wanted());
    loop {
        let outcome = retry.wait();
        retry.fds().for_each(drop);
        let mut found = attempt(Some(&mut retry))?;
        if let (0, Outcome::Cancelled(cancel)) = (found, outcome) {
            cancel::abort_connections(retry.fds().flat_map(members), cancel);
            retry.set_cancellable(false);
            found = attempt(Some(&mut retry))?;
        }
        if found > 0 || outcome == Outcome::TimedOut {
            return Ok(found);
        }
    }
}

fn itself(fd: RawFd) -> Vec<RawFd> {
    vec![fd]
}

fn from_millis(millis: c_int) -> Option<Duration> {
    millis.try_into().ok().map(Duration::from_millis)
}

/// The limit of a call that takes a signal mask, or `None` if it is to be passed on.
unsafe fn limit_without_mask(limit: *const timespec, mask: *const sigset_t) -> Option<Option<Duration>> {
    // SAFETY: rule 1.
    let limit = unsafe { limit.as_ref() }.map_or(Some(None), |&limit| time::from_timespec(limit).map(Some));
    limit.filter(|_| mask.is_null())
}

pub(super) unsafe fn poll(call: &Call, asked: *mut pollfd, count: nfds_t, millis: c_int) -> Result<c_int> {
    // SAFETY: rule 1.
    unsafe { poll_for(call, asked, count, from_millis(millis)) }
}

pub(super) unsafe fn ppoll(
    call: &Call,
    asked: *mut pollfd,
    count: nfds_t,
    limit: *const timespec,
    mask: *const sigset_t,
) -> Result<c_int> {
    // SAFETY: rule 1.
    unsafe {
        match limit_without_mask(limit, mask) {
            Some(limit) => poll_for(call, asked, count, limit),
            None => check(libc::ppoll(asked, count, limit, mask)),
        }
    }
}

unsafe fn poll_for(call: &Call, asked: *mut pollfd, count: nfds_t, limit: Option<Duration>) -> Result<c_int> {
    // SAFETY: rule 1.
    let entries = || (0..count as usize).map(|index| unsafe { asked.add(index).read() });
    let list = || entries().filter(|entry| entry.fd >= 0).map(|entry| (entry.fd, entry.events)).collect();
    // SAFETY: rule 1.
    until_any(call, limit, list, itself, |_| check(unsafe { libc::poll(asked, count, 0) }))
}

pub(super) unsafe fn epoll_wait(
    call: &Call,
    fd: RawFd,
    events: *mut epoll_event,
    room: c_int,
    millis: c_int,
) -> Result<c_int> {
    until_any(
        call,
        from_millis(millis),
        || vec![(fd, libc::POLLIN)],
        cancel::members,
        |retry| {
            // SAFETY: rule 1.
            check(unsafe { libc::epoll_wait(retry.map_or(fd, Retry::fd), events, room, 0) })
        },
    )
}

pub(super) unsafe fn epoll_pwait(
    call: &Call,
    fd: RawFd,
    events: *mut epoll_event,
    room: c_int,
    millis: c_int,
    mask: *const sigset_t,
) -> Result<c_int> {
    // SAFETY: rule 1.
    unsafe {
        match mask.is_null() {
            true => epoll_wait(call, fd, events, room, millis),
            false => check(libc::epoll_pwait(fd, events, room, millis, mask)),
        }
    }
}

pub(super) unsafe fn select(
    call: &Call,
    bound: c_int,
    reads: *mut fd_set,
    writes: *mut fd_set,
    urgent: *mut fd_set,
    limit: *mut timeval,
) -> Result<c_int> {
    // SAFETY: rule 1.
    unsafe {
        let span = limit.as_ref().map(|&limit| time::from_timeval(limit));
        if span == Some(None) || !is_usual(bound) {
            return check(libc::select(bound, reads, writes, urgent, limit));
        }
        let start = call.after(Duration::ZERO);
        let outcome = select_for(call, bound, [reads, writes, urgent], span.flatten());
        // Linux leaves the time that was not slept.
        if let (Some(Some(span)), Some(start), Some(now)) = (span, start, call.after(Duration::ZERO)) {
            let left = span.saturating_sub(now - start);
            limit.write(timeval {
                tv_sec: left.as_secs().cast_signed(),
                tv_usec: left.subsec_micros().into(),
            });
        }
        outcome
    }
}

pub(super) unsafe fn pselect(
    call: &Call,
    bound: c_int,
    reads: *mut fd_set,
    writes: *mut fd_set,
    urgent: *mut fd_set,
    limit: *const timespec,
    mask: *const sigset_t,
) -> Result<c_int> {
    // SAFETY: rule 1.
    unsafe {
        match limit_without_mask(limit, mask).filter(|_| is_usual(bound)) {
            Some(limit) => select_for(call, bound, [reads, writes, urgent], limit),
            None => check(libc::pselect(bound, reads, writes, urgent, limit, mask)),
        }
    }
}

/// Some programs give a bound beyond their sets, and count on the kernel to stop at the highest open descriptor.
fn is_usual(bound: c_int) -> bool {
    usize::try_from(bound).is_ok_and(|bound| bound <= libc::FD_SETSIZE)
}

unsafe fn select_for(
    call: &Call,
    bound: c_int,
    sets: [*mut fd_set; 3],
    limit: Option<Duration>,
) -> Result<c_int> {
    const BITS: usize = c_ulong::BITS as usize;
    let words = (bound as usize).div_ceil(BITS);
    // SAFETY: rule 1. A set has at least the words that the bound covers.
    let copy = |set: *mut fd_set| unsafe { slice::from_raw_parts(set.cast::<c_ulong>(), words) }.to_vec();
    // An attempt that finds nothing clears the sets.
    let copies = sets.map(|set| if set.is_null() { Vec::new() } else { copy(set) });
    let events_of = |fd: usize| {
        let has = |set: &Vec<c_ulong>| set.get(fd / BITS).is_some_and(|word| word >> (fd % BITS) & 1 != 0);
        let kinds = copies.iter().zip([libc::POLLIN, libc::POLLOUT, libc::POLLPRI]);
        kinds.filter(|(set, _)| has(set)).fold(0, |all, (_, events)| all | events)
    };
    let list =
        || (0..bound).map(|fd| (fd, events_of(fd as usize))).filter(|&(_, events)| events != 0).collect();
    until_any(call, limit, list, itself, |_| {
        // SAFETY: as above. The copy of a null set is empty.
        unsafe {
            for (copy, set) in copies.iter().zip(sets).filter(|(copy, _)| !copy.is_empty()) {
                ptr::copy_nonoverlapping(copy.as_ptr(), set.cast(), copy.len());
            }
            check(libc::select(bound, sets[0], sets[1], sets[2], &mut timeval { tv_sec: 0, tv_usec: 0 }))
        }
    })
}
