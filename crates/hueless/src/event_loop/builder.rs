//! Configuring and building a loop.

use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::mailbox::Mailbox;
use super::state::{LoopShared, LoopState};
use super::{EventLoop, tasks};
use crate::driver::Poller;
use crate::runtime::current;
use crate::scheduler::worker::core::on_worker;
use crate::scheduler::{Scheduler, on_blocking_thread};
use crate::task::Owner;

/// The settings of an [`EventLoop`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder {
    name: Option<Arc<str>>,
    stall_threshold: Option<Option<Duration>>,
}

impl Builder {
    /// What reports and dumps call the loop. The default is its thread's name.
    pub fn name(mut self, name: impl Into<Arc<str>>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// How long one callback, or the microtasks after it, may keep the thread before that is reported.
    ///
    /// The default is the runtime's [stall threshold](crate::Builder::stall_threshold). `None` turns these
    /// reports off.
    pub fn stall_threshold(mut self, threshold: impl Into<Option<Duration>>) -> Self {
        self.stall_threshold = Some(threshold.into());
        self
    }

    /// Makes the loop, on this thread and in the current runtime.
    ///
    /// # Errors
    /// If this thread has a loop already, if other tasks share it, or if the system has no descriptor
    /// to spare.
    pub fn build(self) -> io::Result<EventLoop> {
        if let Some(state) = LoopState::current() {
            let message = format!("this thread already has event loop {:?}", state.shared.name);
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, message));
        }
        if on_worker() && !on_blocking_thread() {
            return Err(io::Error::other(
                "an event loop needs a thread of its own, and this is a worker's: use `hueless::spawn_thread`",
            ));
        }
        let runtime = current::with(Scheduler::to_arc);
        let threshold = self.stall_threshold.unwrap_or(Some(runtime.config.stall_threshold));
        let poller = Poller::new()?;
        let shared = Arc::new(LoopShared {
            owner: Owner::new(
                tasks::schedule,
                crate::scheduler::ParkWatch::for_task,
                runtime.owner.reporter.clone(),
                1,
            ),
            name: self.name.unwrap_or_else(|| std::thread::current().name().unwrap_or("unnamed").into()),
            runtime,
            mailbox: Arc::new(Mailbox::new(poller.clone())),
            status: Arc::default(),
        });
        Ok(EventLoop::install(Rc::new(LoopState::new(shared, poller)), threshold))
    }
}
