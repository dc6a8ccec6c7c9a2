//! Times the chosen tasks from ready to running.
//!
//! A header has no room for a time, so that waits in a table here.

use std::collections::BTreeMap;

use crate::driver::Moment;
use crate::report::TaskId;
use crate::sys::Lock;
use crate::task::Runnable;

/// 1, 2.5 and 5 in each decade, from a microsecond to ten seconds.
const BUCKETS: usize = 22;

pub(crate) fn bound(bucket: usize) -> u64 {
    [1000, 2500, 5000][bucket % 3] * 10u64.pow(bucket as u32 / 3)
}

#[derive(Default)]
pub(crate) struct Delays(Lock<State>);

#[derive(Default)]
struct State {
    pending: BTreeMap<TaskId, Sample>,
    totals: Totals,
}

struct Sample {
    ready_at: Moment,
    weight: u64,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    pub(crate) buckets: [u64; BUCKETS],
    pub(crate) count: u64,
    pub(crate) nanos: u128,
    pub(crate) samples: u64,
}

impl Delays {
    /// Begins to time a task that stands for `weight` tasks.
    pub(crate) fn start(&self, task: &Runnable, ready_at: Moment, weight: u64) {
        task.runner().is_timed.set(true);
        self.0.lock().pending.insert(task.id, Sample { ready_at, weight });
    }

    #[inline(always)]
    pub(crate) fn is_timing(task: &Runnable) -> bool {
        task.runner().is_timed.get()
    }

    /// Ends the timing of a task, if it is being timed.
    pub(crate) fn stop(&self, task: &Runnable) {
        if !task.runner().is_timed.take() {
            return;
        }
        let now = Moment::now();
        let mut state = self.0.lock();
        let Some(Sample { ready_at, weight }) = state.pending.remove(&task.id) else { return };
        let (totals, nanos) = (&mut state.totals, now.0.saturating_sub(ready_at.0));
        if let Some(bucket) = (0..BUCKETS).find(|&bucket| nanos <= bound(bucket)) {
            totals.buckets[bucket] += weight;
        }
        totals.count += weight;
        totals.nanos += u128::from(nanos) * u128::from(weight);
        totals.samples += 1;
    }

    pub(crate) fn totals(&self) -> Totals {
        self.0.lock().totals
    }
}
