//! The scenarios. Each must end, and its assertions hold, whichever of its clients die and whenever.

mod channels;
mod coordination;
mod devices;
mod locks;
mod loops;
mod sockets;
mod tasks;
mod threads;
mod timers;

use std::fmt;

use crate::harness::Harness;

#[derive(Clone, Copy)]
pub struct Scenario {
    pub name: &'static str,
    pub run: fn(&Harness),
}

impl Scenario {
    /// Whether its tasks block their threads until other tasks have run.
    pub fn needs_threads(&self) -> bool {
        self.name.starts_with("threads")
    }
}

impl fmt::Debug for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

macro_rules! scenarios {
    ($($run:path),* $(,)?) => { &[$(Scenario { name: stringify!($run), run: $run }),*] };
}

pub const SCENARIOS: &[Scenario] = scenarios![
    channels::queues,
    channels::requests,
    channels::broadcast,
    channels::watch,
    locks::mutexes,
    locks::rw_lock,
    locks::semaphore,
    coordination::condvar,
    coordination::barrier,
    coordination::wait_group,
    coordination::once_cell,
    tasks::scopes,
    tasks::groups,
    tasks::maps,
    threads::std_locks,
    threads::std_sockets,
    threads::unwinding,
    timers::timers,
    loops::callbacks,
    sockets::conversations,
    devices::shared_pipe,
    devices::files,
];
