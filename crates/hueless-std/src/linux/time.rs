//! Sleeps and yields, and the clock that a task sees in a test.

use std::cell::Cell;
use std::ffi::{c_int, c_uint};
use std::sync::OnceLock;
use std::task::Poll;
use std::time::{Duration, Instant, SystemTime};

use hueless::__std_calls::{self as runtime, Call, Wait};
use hueless::report::WaitKind;
use libc::{CLOCK_MONOTONIC, CLOCK_REALTIME, clockid_t, timespec, timeval};

use super::errno::{Result, check};
use super::install;
use super::symbols::real;

/// The `Instant` at which the monotonic clock reads zero. std has no other way between the two.
static ZERO: OnceLock<Instant> = OnceLock::new();

thread_local! {
    /// The next reading of the clock is to give zero.
    static WANTS_ZERO: Cell<bool> = const { Cell::new(false) };
}

/// Returns false if `Instant::now` does not reach our hook.
pub(super) fn learn() -> bool {
    WANTS_ZERO.set(true);
    let zero = Instant::now();
    let is_caught = !WANTS_ZERO.replace(false);
    if is_caught {
        ZERO.get_or_init(|| zero);
    }
    is_caught
}

fn zero() -> Instant {
    *ZERO.get().expect("`install` has learnt it")
}

/// `None` if the kernel would refuse it.
pub(super) fn from_timespec(time: timespec) -> Option<Duration> {
    let nanos = u32::try_from(time.tv_nsec).ok().filter(|&nanos| nanos < 1_000_000_000)?;
    Some(Duration::new(time.tv_sec.try_into().ok()?, nanos))
}

pub(super) fn from_timeval(time: timeval) -> Option<Duration> {
    Duration::from_secs(time.tv_sec.try_into().ok()?)
        .checked_add(Duration::from_micros(time.tv_usec.try_into().ok()?))
}

/// When a clock will read `time`; `None` for never. A later change of the date does not move it.
pub(super) fn deadline_at(call: &Call, is_date: bool, time: Duration) -> Option<Instant> {
    match is_date {
        true => call.after(time.saturating_sub(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())),
        false => zero().checked_add(time),
    }
}

#[inline(always)]
pub(super) unsafe fn clock_gettime(clock: clockid_t, time: *mut timespec) -> c_int {
    let reading = match install::is_on() {
        true => runtime::manual_now().filter(|_| is_monotonic(clock) && !time.is_null()).map(since_zero),
        false => (install::is_probing() && WANTS_ZERO.replace(false)).then_some(Duration::ZERO),
    };
    // SAFETY: rule 1.
    unsafe {
        let Some(reading) = reading else { return real::clock_gettime(clock, time) };
        time.write(timespec {
            tv_sec: reading.as_secs().cast_signed(),
            tv_nsec: reading.subsec_nanos().into(),
        });
    }
    0
}

fn is_monotonic(clock: clockid_t) -> bool {
    matches!(clock, CLOCK_MONOTONIC | libc::CLOCK_MONOTONIC_RAW | libc::CLOCK_MONOTONIC_COARSE)
}

#[cold]
fn since_zero(now: Instant) -> Duration {
    now - zero()
}

fn sleep_until(call: &Call, deadline: Option<Instant>) -> Result<c_int> {
    call.wait(Wait::new(WaitKind::Sleep, deadline), &mut |_| Poll::Pending);
    Ok(0)
}

/// Spin loops sleep for no time, or next to none, to let others run.
fn sleep_for(call: &Call, span: Duration) -> Result<c_int> {
    let deadline = call.after(span);
    if span < Duration::from_micros(1) {
        call.yield_now();
    }
    sleep_until(call, deadline)
}

pub(super) unsafe fn nanosleep(call: &Call, span: *const timespec, left: *mut timespec) -> Result<c_int> {
    // SAFETY: rule 1.
    match unsafe { span.as_ref() }.copied().and_then(from_timespec) {
        Some(span) => sleep_for(call, span),
        // SAFETY: rule 1.
        None => check(unsafe { libc::nanosleep(span, left) }),
    }
}

pub(super) unsafe fn clock_nanosleep(
    call: &Call,
    clock: clockid_t,
    flags: c_int,
    time: *const timespec,
    left: *mut timespec,
) -> Result<c_int> {
    // SAFETY: rule 1.
    match (clock, flags, unsafe { time.as_ref() }.copied().and_then(from_timespec)) {
        (CLOCK_MONOTONIC | CLOCK_REALTIME, 0, Some(span)) => sleep_for(call, span),
        (CLOCK_MONOTONIC | CLOCK_REALTIME, libc::TIMER_ABSTIME, Some(time)) => {
            sleep_until(call, deadline_at(call, clock == CLOCK_REALTIME, time))
        }
        // SAFETY: rule 1.
        _ => Ok(unsafe { libc::clock_nanosleep(clock, flags, time, left) }),
    }
}

pub(super) fn usleep(call: &Call, micros: c_uint) -> Result<c_int> {
    sleep_for(call, Duration::from_micros(micros.into()))
}

pub(super) fn sleep(call: &Call, seconds: c_uint) -> Result<c_int> {
    sleep_for(call, Duration::from_secs(seconds.into()))
}

pub(super) fn sched_yield(call: &Call) -> Result<c_int> {
    call.yield_now();
    Ok(0)
}
