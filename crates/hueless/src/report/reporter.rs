//! Delivers reports.

#[cfg(feature = "tracing")]
mod event;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::Report;

pub(crate) type Hook = Arc<dyn Fn(&Report) + Send + Sync>;

/// What follows the report of a panic that nobody joined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PanicPolicy {
    /// The program goes on.
    #[default]
    Report,
    /// The process exits with code 101, as when `main` panics.
    Exit,
}

#[derive(Clone, Default)]
pub(crate) struct Reporter {
    pub(crate) hook: Option<Hook>,
    pub(crate) panic_policy: PanicPolicy,
}

impl Reporter {
    /// Never unwinds. A report whose hook or subscriber panics goes to standard error instead.
    pub(crate) fn deliver(&self, report: &Report) {
        let exits =
            self.panic_policy == PanicPolicy::Exit && matches!(report, Report::UnobservedPanic { .. });
        let is_taken =
            catch_unwind(AssertUnwindSafe(|| self.offer(report))).map_err(std::mem::forget) == Ok(true);
        // A subscriber may keep the event in a buffer, which the exit would lose.
        if !is_taken || (exits && self.hook.is_none()) {
            print(&format!("hueless: {report}\n"));
        }
        if exits {
            std::process::exit(101);
        }
    }

    /// Returns whether anybody took the report.
    fn offer(&self, report: &Report) -> bool {
        #[cfg(feature = "tracing")]
        if self.hook.is_none() {
            return event::emit(report);
        }
        self.hook.as_ref().map(|hook| hook(report)).is_some()
    }
}

/// Does without std's lock, which a parked fiber may hold. One write keeps the lines together.
fn print(text: &str) {
    let mut left = text.as_bytes();
    // With standard error closed there is nobody to tell.
    while let Ok(written @ 1..) = rustix::io::retry_on_intr(|| rustix::io::write(std::io::stderr(), left))
        && written < left.len()
    {
        left = &left[written..];
    }
}

pub(crate) fn panic_message(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<&str>().copied().or_else(|| Some(payload.downcast_ref::<String>()?));
    text.unwrap_or("a value that is not text").to_owned()
}
