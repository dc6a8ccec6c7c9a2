//! Ends a sleep in the poller on time. `epoll_wait` counts whole milliseconds, so Linux needs a timerfd.

use std::io;
use std::time::Duration;

pub(crate) struct Alarm {
    #[cfg(target_os = "linux")]
    timer: std::os::fd::OwnedFd,
    #[cfg(target_os = "linux")]
    armed: bool,
}

#[cfg(target_os = "linux")]
impl Alarm {
    pub(crate) fn new(registry: &mio::Registry, token: mio::Token) -> io::Result<Self> {
        use rustix::time::{TimerfdClockId, TimerfdFlags, timerfd_create};
        use std::os::fd::AsRawFd;

        let timer =
            timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK)?;
        registry.register(&mut mio::unix::SourceFd(&timer.as_raw_fd()), token, mio::Interest::READABLE)?;
        Ok(Self { timer, armed: false })
    }

    /// Arranges for the next sleep to end after `limit`, and returns the timeout to give the poller.
    pub(crate) fn limit(&mut self, limit: Option<Duration>) -> Option<Duration> {
        use rustix::time::{Itimerspec, TimerfdTimerFlags, Timespec, timerfd_settime};

        /// The poller's own timeout saves a system call. It rounds up by 1 ms and has a slack of up to
        /// 0.5%, so it is asked to end this much early and the timerfd does the rest.
        fn early(limit: Duration) -> Duration {
            limit.saturating_sub(limit / 128 + Duration::from_millis(2))
        }
        let exact = limit.filter(|&limit| !limit.is_zero() && early(limit).is_zero());
        if exact.is_some() || (self.armed && limit != Some(Duration::ZERO)) {
            // Setting the timer also clears its last expiry, so it is never read. Zero disarms it.
            let after = |nanos: u32| Timespec { tv_sec: 0, tv_nsec: nanos.into() };
            let it_value = after(exact.map_or(0, |limit| limit.subsec_nanos()));
            let setting = Itimerspec { it_interval: after(0), it_value };
            if timerfd_settime(&self.timer, TimerfdTimerFlags::empty(), &setting).is_err() {
                return limit;
            }
            self.armed = exact.is_some();
        }
        if exact.is_some() { None } else { limit.map(early) }
    }
}

/// kqueue takes its timeout in nanoseconds.
#[cfg(not(target_os = "linux"))]
impl Alarm {
    pub(crate) fn new(_registry: &mio::Registry, _token: mio::Token) -> io::Result<Self> {
        Ok(Self {})
    }

    pub(crate) fn limit(&mut self, limit: Option<Duration>) -> Option<Duration> {
        limit
    }
}
