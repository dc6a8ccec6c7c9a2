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

    pub fn report(self) {
        let [peak, left] = ["VmHWM", "VmRSS"].map(|field| (status(field) - self.base_rss) / 1_048_576.0);
        let rested_at = Instant::now();
        let is_back = || (status("VmRSS") - self.base_rss) / 1_048_576.0 <= peak / 20.0;
        // It gives up after two minutes, or at once on a small crowd, whose memory an allocator may keep.
        let waited = (0..if peak > 100.0 { 1200 } else { 0 }).take_while(|_| !is_back());
        waited.for_each(|_| std::thread::sleep(Duration::from_millis(100)));
        let mut extra = vec![("peak_mib", peak), ("left_mib", left)];
        extra.extend(is_back().then(|| ("back_s", (Self::REST + rested_at.elapsed()).as_secs_f64())));
        report(self.cpu_seconds * 1e9 / self.size, "ns", &extra);
    }
}

/// Long enough for all to be pending at once, and in no order. They end at the same rate whatever their number.
pub fn crowd_sleep(task: u64, size: u64) -> Duration {
    Duration::from_micros(15 * size + scramble(task) % size)
}
