//! Reaps children that were dropped while they ran.
//!
//! They may outlive every runtime, so one thread of the process looks after them all. It exists only
//! while there are any, and needs no descriptor, which a destructor could not do without.

use std::process::Child;
use std::time::Duration;

use crate::sys::sync::unpoisoned;
use crate::sys::unhooked::{Condvar, Mutex};

/// The pause doubles from the first to the second: a killed child goes at once, and a daemon costs little.
const PAUSES: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(500));

static ORPHANS: Mutex<Orphans> = Mutex::new(Orphans { newcomers: Vec::new(), tended: false });
static ARRIVAL: Condvar = Condvar::new();

struct Orphans {
    newcomers: Vec<Child>,
    tended: bool,
}

pub(super) fn adopt(mut child: Child) {
    if !is_running(&mut child) {
        return;
    }
    let mut orphans = unpoisoned(ORPHANS.lock());
    orphans.newcomers.push(child);
    ARRIVAL.notify_one();
    if !orphans.tended {
        // If no thread can be had, the next orphan asks again.
        let thread =
            std::thread::Builder::new().name("hueless-reaper".into()).stack_size(super::THREAD_STACK);
        orphans.tended = thread.spawn(tend).is_ok();
    }
}

fn tend() {
    let (mut running, mut pause) = (Vec::new(), PAUSES.0);
    loop {
        running.retain_mut(is_running);
        let mut orphans = unpoisoned(ORPHANS.lock());
        if running.is_empty() && orphans.newcomers.is_empty() {
            orphans.tended = false;
            return;
        }
        orphans =
            unpoisoned(ARRIVAL.wait_timeout_while(orphans, pause, |orphans| orphans.newcomers.is_empty())).0;
        pause = if orphans.newcomers.is_empty() { PAUSES.1.min(pause * 2) } else { PAUSES.0 };
        running.append(&mut orphans.newcomers);
    }
}

fn is_running(child: &mut Child) -> bool {
    matches!(child.try_wait(), Ok(None))
}
