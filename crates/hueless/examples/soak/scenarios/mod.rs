//! The scenes. Each must end, and its assertions hold, whichever of its actors die and whenever.

mod channels;
mod devices;
mod locks;
mod loops;
mod meetings;
mod sockets;
mod tasks;
mod timers;

use std::fmt;

use crate::stage::Stage;

#[derive(Clone, Copy)]
pub struct Scene {
    pub name: &'static str,
    pub play: fn(&Stage),
}

impl fmt::Debug for Scene {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

macro_rules! scenes {
    ($($play:path),* $(,)?) => { &[$(Scene { name: stringify!($play), play: $play }),*] };
}

pub const SCENES: &[Scene] = scenes![
    channels::queues,
    channels::requests,
    channels::broadcast,
    channels::watch,
    locks::mutexes,
    locks::rw_lock,
    locks::semaphore,
    meetings::condvar,
    meetings::barrier,
    meetings::wait_group,
    meetings::once_cell,
    tasks::scopes,
    tasks::groups,
    tasks::maps,
    timers::timers,
    loops::callbacks,
    sockets::conversations,
    devices::shared_pipe,
    devices::files,
];
