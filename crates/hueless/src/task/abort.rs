//! The right to stop a task, apart from the right to its result.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};

use super::{JoinHandle, TaskRef};
use crate::cancel::Reason;
use crate::report::TaskId;

/// Stops a task while another waits for its [`JoinHandle`]. Dropping it does nothing.
///
/// ```
/// use hueless::prelude::*;
///
/// let task = hueless::spawn(std::future::pending::<()>());
/// task.abort_handle().abort();
/// assert!(task.wait().unwrap_err().is_cancelled());
/// ```
#[derive(Clone)]
pub struct AbortHandle(TaskRef);

impl UnwindSafe for AbortHandle {}
impl RefUnwindSafe for AbortHandle {}

impl<T> JoinHandle<T> {
    /// A handle that can stop the task, and can be cloned.
    pub fn abort_handle(&self) -> AbortHandle {
        AbortHandle(self.task().clone())
    }
}

impl AbortHandle {
    /// As [`JoinHandle::cancel`].
    pub fn cancel(&self) {
        self.0.cancel(Reason::Requested);
    }

    /// As [`JoinHandle::abort`].
    pub fn abort(&self) {
        self.0.abort(Reason::Requested);
    }

    /// Whether the task has ended.
    pub fn is_finished(&self) -> bool {
        self.0.state.load().is_complete()
    }

    /// The task's identity, as reports give it.
    pub fn id(&self) -> TaskId {
        self.0.id
    }
}

impl fmt::Debug for AbortHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AbortHandle").field("id", &self.id()).finish()
    }
}
