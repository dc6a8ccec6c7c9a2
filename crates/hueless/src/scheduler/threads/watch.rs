//! Tells a thread that is blocked from one that computes, and both from one that only lacks a core.

use std::time::Duration;

use crate::driver::Moment;
use crate::scheduler::worker::activity::Tick;
use crate::sys::probe::Probe;

/// Without `/proc`, a thread whose clock has stood this long counts as blocked. A wait for a core is
/// usually shorter.
const BLIND_PATIENCE: Duration = Duration::from_millis(5);
/// Several times the monitor's longest period. After a longer gap the whole process may have been stopped,
/// which is no task's fault, so the gap is not counted.
const LONGEST_GAP: Duration = Duration::from_millis(50);

/// The monitor's notes on one worker's current turn.
#[derive(Default)]
pub(super) struct Watch {
    tick: Tick,
    began: Sample,
    previous: Sample,
    latest: Sample,
    /// When the thread's clock was last seen to move.
    moved_at: Moment,
    looked_at: Moment,
    pub(super) reported: bool,
    /// The worker's count of entries to and exits from `blocking`, at the last look.
    blocking_edges: u64,
    /// When the turn was last seen to begin, or to use `blocking`.
    announced_at: Moment,
}

#[derive(Clone, Copy, Default)]
struct Sample {
    at: Moment,
    cpu: Duration,
}

impl Watch {
    /// Notes the worker's tick, and returns whether it is in the same task as at the last look.
    pub(super) fn is_same_turn(&mut self, tick: Tick, probe: Probe, now: Moment) -> bool {
        let same = tick == self.tick && tick.is_in_task();
        let gap = now - self.looked_at;
        if !same {
            self.sample(probe, now);
            *self = Self {
                tick,
                began: self.latest,
                previous: self.previous,
                latest: self.latest,
                moved_at: now,
                blocking_edges: self.blocking_edges,
                announced_at: now,
                ..Self::default()
            };
        } else if gap > LONGEST_GAP {
            (self.announced_at, self.moved_at) = (self.announced_at + gap, self.moved_at + gap);
        }
        self.looked_at = now;
        same
    }

    pub(super) fn sample(&mut self, probe: Probe, now: Moment) {
        let cpu = probe.cpu_time().unwrap_or_default();
        self.previous = std::mem::replace(&mut self.latest, Sample { at: now, cpu });
        if cpu != self.previous.cpu {
            self.moved_at = now;
        }
    }

    /// Notes the worker's count, and returns whether it is in the same call of `blocking` as at the last look.
    pub(super) fn is_same_blocking_call(&mut self, edges: u64, now: Moment) -> bool {
        let (is_same, is_inside) =
            (std::mem::replace(&mut self.blocking_edges, edges) == edges, edges % 2 == 1);
        if is_inside || !is_same {
            self.announced_at = now;
        }
        is_inside && is_same
    }

    /// How long the turn has been seen to last outside `blocking`.
    pub(super) fn unannounced_for(&self, now: Moment) -> Duration {
        now - self.announced_at
    }

    /// The processor time that the turn has been seen to use, at the last sample.
    pub(super) fn computed(&self) -> Duration {
        self.latest.cpu.saturating_sub(self.began.cpu)
    }

    /// Asks `/proc` only if the thread has been off its core since the sample before, as that is slow.
    pub(super) fn is_blocked(&self, probe: Probe) -> bool {
        let (wall, cpu) = self.last_interval();
        cpu < wall - wall / 8
            && probe.is_blocked().unwrap_or(self.latest.at - self.moved_at >= BLIND_PATIENCE)
    }

    /// A busy server's short sleeps would otherwise have `/proc` read at every look. A thread that
    /// fails this has been blocked for at most half an interval.
    pub(super) fn was_mostly_off_core(&self) -> bool {
        let (wall, cpu) = self.last_interval();
        cpu < wall / 2
    }

    /// The wall and processor time between the last two samples.
    fn last_interval(&self) -> (Duration, Duration) {
        (self.latest.at - self.previous.at, self.latest.cpu.saturating_sub(self.previous.cpu))
    }
}
