//! Detaching a task without losing sight of its error.

use std::fmt::Display;

use super::current;
use crate::report::Report;
use crate::scheduler::Start;
use crate::task::{JoinHandle, context};

impl<T: Send + 'static, E: Display + Send + 'static> JoinHandle<Result<T, E>> {
    /// Lets the task run on, and sends a [report](Report::UnobservedError) if it returns an error.
    ///
    /// Dropping a handle reports a panic, but cannot look into a result. An error is not reported if the
    /// task had been cancelled.
    ///
    /// ```
    /// hueless::go(|| std::fs::remove_file("/no/such/file")).report_error();
    /// ```
    pub fn report_error(mut self) {
        let site = self.task().site;
        let watch = async move {
            match (&mut self).await {
                Ok(Err(error)) if !self.task().snapshot().cancelled && !is_shutting_down() => {
                    let (task, message) = (self.task().info(), error.to_string());
                    context::report(&Report::UnobservedError { task, message });
                }
                Ok(_) => {}
                Err(panic) => panic.report_unobserved(),
            }
        };
        current::with(|runtime| runtime.future(watch, site).start(Start::Queued));
    }
}

/// Nothing else can cancel the watcher.
fn is_shutting_down() -> bool {
    context::with(context::Context::cancel_reason).is_some()
}
