//! Why a scope was cancelled, in full.

use std::error::Error;
use std::fmt;
use std::panic::{AssertUnwindSafe, RefUnwindSafe, UnwindSafe, catch_unwind};
use std::sync::Arc;

use super::{Cancelled, Reason};
use crate::task::context;

/// The first cancel to reach a scope: its [`Reason`], and the error given to
/// [`Source::cancel_with`](super::Source::cancel_with) if there was one.
#[derive(Clone)]
pub struct Cause {
    reason: Reason,
    detail: Option<Arc<Detail>>,
}

impl UnwindSafe for Cause {}
impl RefUnwindSafe for Cause {}

impl Cause {
    #[inline]
    pub(crate) fn bare(reason: Reason) -> Self {
        Self { reason, detail: None }
    }

    pub(crate) fn requested(error: Box<dyn Error + Send + Sync>) -> Self {
        Self { reason: Reason::Requested, detail: Some(Arc::new(Detail(Some(error)))) }
    }

    /// The kind of cancel.
    #[inline]
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The error that the canceller gave. It can be downcast.
    #[inline]
    pub fn error(&self) -> Option<&(dyn Error + Send + Sync + 'static)> {
        self.detail.as_ref()?.0.as_deref()
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Cancelled(self.reason).fmt(f)?;
        self.error().map_or(Ok(()), |error| write!(f, ": {error}"))
    }
}

impl fmt::Debug for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cause").field("reason", &self.reason).field("error", &self.error()).finish()
    }
}

impl Error for Cause {}

impl From<Cause> for Cancelled {
    fn from(cause: Cause) -> Self {
        Self(cause.reason)
    }
}

impl From<Cause> for std::io::Error {
    fn from(cause: Cause) -> Self {
        Cancelled::from(cause).into()
    }
}

struct Detail(Option<Box<dyn Error + Send + Sync>>);

impl Drop for Detail {
    fn drop(&mut self) {
        // The last holder may be a task's header, which the runtime frees where it can neither switch
        // stacks nor unwind.
        let destructor = AssertUnwindSafe(|| context::without_switching(|| self.0 = None));
        std::mem::forget(catch_unwind(destructor));
    }
}
