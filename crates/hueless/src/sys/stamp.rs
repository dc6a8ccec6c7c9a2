//! A coarse time that costs one load to read, for the ages in a dump.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

use super::unhooked;

static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
static RECENT: CachePadded<AtomicU32> = CachePadded::new(AtomicU32::new(0));

/// A count of ticks. It wraps, so an age of over 248 days reads as none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp(pub(crate) u32);

impl Stamp {
    pub(crate) const TICK: Duration = Duration::from_millis(10);

    /// Reads the clock, and brings [`recent`](Self::recent) up to it.
    #[inline(never)]
    pub(crate) fn now() -> Self {
        let elapsed = unhooked::run(|| ORIGIN.elapsed());
        let now =
            Self((elapsed.as_secs() as u32).wrapping_mul(100).wrapping_add(elapsed.subsec_millis() / 10));
        let advance = |recent| (!now.since(Self(recent)).is_zero()).then_some(now.0);
        let _ = RECENT.fetch_update(SeqCst, Relaxed, advance);
        now
    }

    /// Right to a tick on a worker, since the monitor reads the clock whenever any worker is awake.
    #[inline]
    pub(crate) fn recent() -> Self {
        Self(RECENT.load(Relaxed))
    }

    pub(crate) fn earlier_by(self, span: Duration) -> Self {
        Self(self.0.wrapping_sub(span.div_duration_f32(Self::TICK) as u32))
    }

    /// The time since `earlier`, or zero if that is later.
    pub(crate) fn since(self, earlier: Self) -> Duration {
        Self::TICK * self.0.wrapping_sub(earlier.0).cast_signed().max(0).cast_unsigned()
    }
}
