//! Gives our threads and fibers a tokio context. Each enters it once, below all its tasks.

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Mutex;
use std::task::{Context, Poll};

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::coop::unconstrained;

use crate::sys::sync::unpoisoned;

/// Which tokio runtime a runtime's threads enter.
#[derive(Clone, Default)]
pub(crate) enum Choice {
    #[default]
    Background,
    Given(Handle),
    None,
}

impl Choice {
    pub(crate) fn resolve(&self) -> io::Result<Option<Handle>> {
        match self {
            Self::Background => background().map(Some),
            Self::Given(handle) => Ok(Some(handle.clone())),
            Self::None => Ok(None),
        }
    }
}

/// One for the process, never shut down: a client kept in a static may outlive any runtime of ours.
fn background() -> io::Result<Handle> {
    static RUNTIME: Mutex<Option<Runtime>> = Mutex::new(None);
    let start =
        || Builder::new_multi_thread().worker_threads(1).thread_name("tokio-bridge").enable_all().build();
    let mut slot = unpoisoned(RUNTIME.lock());
    let runtime = match slot.take() {
        Some(runtime) => runtime,
        None => start()?,
    };
    Ok(slot.insert(runtime).handle().clone())
}

/// Polls outside the budget of any tokio task that this thread is in.
///
/// Once that budget is spent, tokio's operations hold back their wake-ups until the task yields, which
/// it cannot do under a wait.
pub(crate) fn poll_unbudgeted(
    poll: &mut dyn FnMut(&mut Context<'_>) -> Poll<()>,
    cx: &mut Context<'_>,
) -> Poll<()> {
    pin!(unconstrained(poll_fn(poll))).poll(cx)
}
