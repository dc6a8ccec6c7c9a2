//! Await chains: what a backtrace is to a fiber, for async code that asks for it.

use std::borrow::Cow;
use std::fmt;
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::report::Site;
use crate::sys::Lock;
use crate::task::{Awaits, context};

/// Lets a future show in its task's await chain.
pub trait Traced: IntoFuture + Sized {
    /// While the future is pending, a dump gives `name` and this line, under the traced futures that await it.
    ///
    /// ```
    /// use hueless::{Handle, inspect::Traced, prelude::*};
    ///
    /// async fn query() -> String {
    ///     hueless::yield_now().await;
    ///     Handle::current().dump().to_string()
    /// }
    ///
    /// let request = async { query().traced("query").await };
    /// let dump = hueless::spawn(request.traced("request")).wait()?;
    /// assert!(dump.contains(r#"awaits "request""#) && dump.contains(r#"awaits "query""#));
    /// # Ok::<(), hueless::JoinError>(())
    /// ```
    #[track_caller]
    fn traced(self, name: impl Into<Cow<'static, str>>) -> TracedFuture<Self::IntoFuture> {
        TracedFuture { future: self.into_future(), name: name.into(), site: Location::caller(), entry: None }
    }
}

impl<F: IntoFuture> Traced for F {}

pin_project! {
    /// The future of [`Traced::traced`].
    #[must_use = "a future does nothing until `.await` or `.wait()`"]
    pub struct TracedFuture<F> {
        #[pin]
        future: F,
        name: Cow<'static, str>,
        site: Site,
        entry: Option<Entry>,
    }
}

/// A place in one task's tree, until this is dropped.
struct Entry {
    awaits: Arc<Lock<Awaits>>,
    key: usize,
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.awaits.lock().remove(self.key);
    }
}

impl<F: Future> Future for TracedFuture<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        // A future can be moved to another task between polls.
        context::with(|context| {
            let task = context.task();
            let awaits = task.as_ref().map(|task| task.awaits_or_new());
            if awaits.map(Arc::as_ptr) != this.entry.as_ref().map(|entry| Arc::as_ptr(&entry.awaits)) {
                *this.entry = awaits.map(|awaits| {
                    let key = awaits.lock().add(this.name.clone(), this.site);
                    Entry { awaits: awaits.clone(), key }
                });
            }
        });
        let Some(entry) = this.entry else { return this.future.poll(cx) };
        let outer = entry.awaits.lock().polling.replace(entry.key);
        let polled = this.future.poll(cx);
        entry.awaits.lock().polling = outer;
        if polled.is_ready() {
            *this.entry = None;
        }
        polled
    }
}

impl<F> fmt::Debug for TracedFuture<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TracedFuture").field("name", &self.name).finish_non_exhaustive()
    }
}
