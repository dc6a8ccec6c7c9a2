//! How often the monitor looks at workers that are awake.
//!
//! On a busy machine each look takes a core from a worker. In a virtual machine, one look a millisecond has cost a
//! server 8% of its requests. So a busy runtime that has not stalled lately is looked at less often.

use std::time::Duration;

use crate::driver::Moment;

/// A thread that blocks keeps its permit for one or two periods.
pub(super) const PERIOD: Duration = Duration::from_millis(1);
const BUSY_PERIOD: Duration = Duration::from_millis(4);
/// The load is measured over this long, so that a short burst does not count.
const WINDOW: Duration = Duration::from_millis(10);
/// How long a handoff keeps the period short. A program that has blocked will probably do so again.
const AFTER_HANDOFF: Duration = Duration::from_secs(1);

/// Totals since the start.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    /// Of the whole process.
    pub(super) cpu: Duration,
    pub(super) handoffs: u64,
}

#[derive(Default)]
pub(super) struct Pace {
    usage: Usage,
    measured_at: Moment,
    expects_stalls_until: Moment,
    is_busy: bool,
}

impl Pace {
    /// The time to the next look. The process is busy if it uses a third of its `cores`.
    pub(super) fn period(&mut self, now: Moment, cores: usize, measure: impl FnOnce() -> Usage) -> Duration {
        let window = now - self.measured_at;
        if window >= WINDOW {
            let before = std::mem::replace(&mut self.usage, measure());
            if self.usage.handoffs != before.handoffs {
                self.expects_stalls_until = now + AFTER_HANDOFF;
            }
            self.is_busy = self.usage.cpu.saturating_sub(before.cpu) / cores as u32 >= window / 3;
            self.measured_at = now;
        }
        if self.is_busy && now >= self.expects_stalls_until { BUSY_PERIOD } else { PERIOD }
    }
}

#[cfg(all(test, not(hueless_loom)))]
mod tests {
    use super::*;

    /// The period after each of `windows`, which give the cores in use and the handoffs made, out of six cores.
    fn periods(windows: impl IntoIterator<Item = (u32, u64)>) -> Vec<Duration> {
        let (mut pace, mut usage, mut now) = (Pace::default(), Usage::default(), Moment::default());
        let pass = |(cores, handoffs)| {
            now = now + WINDOW;
            usage = Usage { cpu: usage.cpu + WINDOW * cores, handoffs: usage.handoffs + handoffs };
            pace.period(now, 6, || usage)
        };
        windows.into_iter().map(pass).collect()
    }

    #[test]
    fn the_period_is_long_only_while_the_process_is_busy() {
        assert_eq!(periods([(1, 0), (2, 0), (6, 0), (1, 0)]), [PERIOD, BUSY_PERIOD, BUSY_PERIOD, PERIOD]);
    }

    #[test]
    fn a_handoff_keeps_the_period_short_for_a_second() {
        let periods = periods([(6, 0), (6, 1)].into_iter().chain([(6, 0); 100]));
        assert_eq!(periods, [&[BUSY_PERIOD][..], &[PERIOD; 100], &[BUSY_PERIOD]].concat());
    }
}
