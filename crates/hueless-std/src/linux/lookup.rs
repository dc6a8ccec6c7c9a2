//! Name look-ups. glibc's resolver waits in calls that no hook can catch, so a thread of the blocking pool runs it.

use std::ffi::{c_char, c_int};
use std::pin::Pin;
use std::task::Context;

use hueless::__std_calls::{Call, Wait};
use hueless::report::WaitKind;
use libc::{addrinfo, sockaddr, socklen_t};

use super::errno::{Errno, Result};

/// A call whose pointers stay valid, and are left alone, until it has returned.
#[derive(Clone, Copy)]
struct Lent<F>(F);

// SAFETY: they point to plain data, and the task that owns it is parked meanwhile.
unsafe impl<F> Send for Lent<F> {}

impl<F: FnOnce() -> c_int> Lent<F> {
    fn run(self) -> (c_int, Errno) {
        (self.0(), Errno::last())
    }
}

fn on_pool(call: &Call, look_up: impl FnOnce() -> c_int + Copy + 'static) -> Result<c_int> {
    let lent = Lent(look_up);
    let (mut job, mut joined) = (hueless::spawn_blocking(move || lent.run()), None);
    // Nothing ends this wait but the end of the job.
    call.wait(Wait::new(WaitKind::Lookup, None), &mut |waker| {
        Pin::new(&mut job).poll(&mut Context::from_waker(waker)).map(|output| joined = output.ok())
    });
    // A runtime that is shutting down drops the job before it begins.
    let (code, errno) = joined.unwrap_or_else(|| lent.run());
    errno.set();
    Ok(code)
}

pub(super) unsafe fn getaddrinfo(
    call: &Call,
    host: *const c_char,
    service: *const c_char,
    hints: *const addrinfo,
    found: *mut *mut addrinfo,
) -> Result<c_int> {
    // SAFETY: rule 1.
    on_pool(call, move || unsafe { libc::getaddrinfo(host, service, hints, found) })
}

#[allow(clippy::too_many_arguments, reason = "the C library's signature")]
pub(super) unsafe fn getnameinfo(
    call: &Call,
    address: *const sockaddr,
    length: socklen_t,
    host: *mut c_char,
    host_room: socklen_t,
    service: *mut c_char,
    service_room: socklen_t,
    flags: c_int,
) -> Result<c_int> {
    // SAFETY: rule 1.
    let look_up =
        move || unsafe { libc::getnameinfo(address, length, host, host_room, service, service_room, flags) };
    if flags & libc::NI_NUMERICHOST != 0 { Ok(look_up()) } else { on_pool(call, look_up) }
}
