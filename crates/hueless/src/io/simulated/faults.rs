//! How badly the network behaves, and the draws that decide each case.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::HostId;

/// Between two hosts. It varies, so that seeds try different orders of arrival.
const LATENCY: RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_millis(5);
/// About what Linux gives a new socket.
const BUFFER_SIZE: usize = 256 << 10;

/// Each rate is a probability.
pub(crate) struct Faults {
    random: fastrand::Rng,
    pub(crate) latency: Option<RangeInclusive<Duration>>,
    /// By sender and receiver.
    pub(crate) link_latencies: BTreeMap<(HostId, HostId), RangeInclusive<Duration>>,
    pub(crate) buffer_size: usize,
    pub(crate) loss_rate: f64,
    pub(crate) duplicate_rate: f64,
    pub(crate) reset_rate: f64,
    pub(crate) short_io_rate: f64,
    /// A rate, and how long each lasts.
    pub(crate) partitions: Option<(f64, RangeInclusive<Duration>)>,
}

impl Faults {
    pub(super) fn new(seed: u64) -> Self {
        Self {
            // The schedule and the test draw from the same seed, and should not get the same numbers.
            random: fastrand::Rng::with_seed(seed).fork(),
            latency: None,
            link_latencies: BTreeMap::new(),
            buffer_size: BUFFER_SIZE,
            loss_rate: 0.0,
            duplicate_rate: 0.0,
            reset_rate: 0.0,
            short_io_rate: 0.0,
            partitions: None,
        }
    }

    pub(super) fn draw_latency(&mut self, from: HostId, to: HostId) -> Duration {
        let chosen = self.link_latencies.get(&(from, to)).or(self.latency.as_ref()).cloned();
        chosen.or((from != to).then_some(LATENCY)).map_or(Duration::ZERO, |range| self.draw_time(range))
    }

    /// How many copies of a datagram arrive.
    pub(super) fn draw_copies(&mut self) -> usize {
        if self.happens(self.loss_rate) { 0 } else { 1 + usize::from(self.happens(self.duplicate_rate)) }
    }

    pub(super) fn draw_reset(&mut self) -> bool {
        self.happens(self.reset_rate)
    }

    /// How much a read or a write moves, if it could move `most`.
    pub(super) fn draw_length(&mut self, most: usize) -> usize {
        let is_short = most > 1 && self.happens(self.short_io_rate);
        if is_short { self.random.u64(1..most as u64) as usize } else { most }
    }

    /// The length of a partition, if one begins now.
    pub(super) fn draw_partition(&mut self) -> Option<Duration> {
        let (rate, lengths) = self.partitions.clone()?;
        self.happens(rate).then(|| self.draw_time(lengths))
    }

    fn happens(&mut self, rate: f64) -> bool {
        rate > 0.0 && self.random.f64() < rate
    }

    fn draw_time(&mut self, range: RangeInclusive<Duration>) -> Duration {
        let spread = (*range.end() - *range.start()).as_micros().try_into().unwrap_or(u64::MAX);
        *range.start() + Duration::from_micros(self.random.u64(..=spread))
    }
}
