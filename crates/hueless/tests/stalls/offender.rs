//! Code that keeps its thread until it is let go.

use hueless::report::{Report, StallKind};

use crate::support::eventually;
use crate::support::tasks::{Count, Flag, Gate};

pub const KINDS: [StallKind; 2] = [StallKind::Blocked, StallKind::Computing];

#[derive(Clone)]
pub struct Offence {
    kind: StallKind,
    begun: Count,
    released: (Gate, Flag),
}

impl Offence {
    pub fn new(kind: StallKind) -> Self {
        Self { kind, begun: Count::default(), released: (Gate::new(), Flag::default()) }
    }

    pub fn blocking() -> Self {
        Self::new(StallKind::Blocked)
    }

    pub fn commit(&self) {
        self.begun.add();
        match self.kind {
            StallKind::Blocked => self.released.0.block_until_open(),
            _ => self.released.1.spin_until_set(),
        }
    }

    /// A closure that commits it.
    pub fn job(&self) -> impl FnOnce() + Send + use<> {
        let offence = self.clone();
        move || offence.commit()
    }

    pub fn offenders(&self) -> usize {
        self.begun.get()
    }

    #[track_caller]
    pub fn wait_for_offenders(&self, count: usize) {
        eventually(|| self.offenders() >= count);
    }

    pub fn release(&self) {
        self.released.0.open();
        self.released.1.set();
    }
}

/// Picks the report of a stall by the task `id`.
pub fn stall_of(id: hueless::report::TaskId) -> impl Fn(&Report) -> bool {
    move |report| matches!(report, Report::Stall { task, .. } if task.id == id)
}
