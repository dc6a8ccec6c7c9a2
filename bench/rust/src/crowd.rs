//! What a crowd of tasks costs, and what it leaves behind.

use crate::{cpu_seconds, report, scramble, status};
use std::time::{Duration, Instant};

pub struct Crowd {
    size: f64,
    base_rss: f64,
    cpu_seconds: f64,
}

impl Crowd {
    /// The time that a runtime gets to give memory back.
    pub const REST: Duration = Duration::from_secs(3);

    pub fn begin(size: u64) -> Self {
        Self { size: size as f64, base_rss: status("VmRSS"), cpu_seconds: cpu_seconds(0) }
    }

    pub fn end(self) -> Self {
        Self { cpu_seconds: cpu_seconds(0) - self.cpu_seconds, ..self }
    }

    pub fn report_cost(self) {
        report(self.cpu_seconds * 1e9 / self.size, "ns", &[]);
    }

    /// The runtime may wait to be idle before it gives memory back, so the caller sleeps between looks.
    pub fn watch_memory(self) -> Leftover {
        let [peak, left] = ["VmHWM", "VmRSS"].map(|field| self.mebibytes(field));
        Leftover { crowd: self, peak, left, rested_at: Instant::now() }
    }

    fn mebibytes(&self, field: &str) -> f64 {
        (status(field) - self.base_rss) / 1_048_576.0
    }
}

/// A crowd's memory, in MiB: at its peak, and after the rest.
pub struct Leftover {
    crowd: Crowd,
    peak: f64,
    left: f64,
    rested_at: Instant,
}

impl Leftover {
    pub const BETWEEN_LOOKS: Duration = Duration::from_millis(500);

    fn is_back(&self) -> bool {
        self.crowd.mebibytes("VmRSS") <= self.peak / 20.0
    }

    /// It gives up after two minutes, or at once on a small crowd, whose memory an allocator may keep.
    pub fn may_yet_fall(&self) -> bool {
        self.peak > 100.0 && self.rested_at.elapsed().as_secs() < 120 && !self.is_back()
    }

    pub fn report(self) {
        let mut extra = vec![("peak_mib", self.peak), ("left_mib", self.left)];
        extra.extend(
            self.is_back().then(|| ("back_s", (Crowd::REST + self.rested_at.elapsed()).as_secs_f64())),
        );
        report(self.crowd.cpu_seconds * 1e9 / self.crowd.size, "ns", &extra);
    }
}

/// Long enough for all to be pending at once, and in no order. They end at the same rate whatever their number.
pub fn crowd_sleep(task: u64, size: u64) -> Duration {
    Duration::from_micros(15 * size + scramble(task) % size)
}
