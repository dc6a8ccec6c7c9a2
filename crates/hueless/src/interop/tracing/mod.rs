//! Lets `tracing` work with any number of fibers.
//!
//! tracing-subscriber's registry gives a shard to each thread that makes or closes a span. It panics when its
//! 4,096 are gone, and every fiber counts. So a [`Forwarder`] goes in front of the global subscriber, as the
//! thread-local default of each fiber and of each thread that spawns. A span remembers the default that made it,
//! so it is closed through the forwarder too.
//!
//! | Call | Made as |
//! |---|---|
//! | Filter, make or close a span, on a fiber with no [`shard`] | The carrier |
//! | Everything else | The caller |
//!
//! So the subscriber keeps each fiber's entered spans as it does a thread's, and a switch has nothing to do.
//!
//! The price is that once any thread has a default of its own, tracing ignores nested calls on every thread.

mod entered;
mod fields;
mod forwarder;
mod global;
mod shard;

use std::sync::OnceLock;

use tracing::dispatcher::{self, Dispatch};
use tracing::level_filters::LevelFilter;

use self::forwarder::Forwarder;
use crate::fiber;
use crate::task::context::without_switching;

static FORWARDER: OnceLock<Dispatch> = OnceLock::new();

/// Makes the forwarder the caller's default, if its default is now the global subscriber.
///
/// It never does so sooner, since setting any default turns off tracing's fallback to `log` for good.
#[inline(always)]
pub(crate) fn install() {
    if LevelFilter::current() != LevelFilter::OFF {
        replace_global();
    }
}

/// For the start of every turn, since a subscriber may be set at any time.
#[inline(always)]
pub(crate) fn install_on_fiber() {
    if LevelFilter::current() != LevelFilter::OFF && fiber::is_fiber() {
        replace_global();
    }
}

/// Asks afresh each time: the end of a user's scoped default puts back whatever came before it.
#[inline(never)]
fn replace_global() {
    if let Some(subscriber) = dispatcher::get_default(global::subscriber) {
        // A new `Dispatch` calls the subscriber while it holds a lock.
        let make = || without_switching(|| Dispatch::new(Forwarder(subscriber)));
        std::mem::forget(dispatcher::set_default(FORWARDER.get_or_init(make)));
    }
}

/// Wraps a closure so that it runs in the calling fiber's spans, on whichever thread. The fiber must wait for it.
#[inline]
pub(crate) fn in_current_spans<T>(closure: impl FnOnce() -> T + Send) -> impl FnOnce() -> T + Send {
    let forwarder = FORWARDER.get().filter(|_| fiber::is_fiber()).and_then(Dispatch::downcast_ref);
    let spans = forwarder.map(|&Forwarder(subscriber)| entered::Spans::current(subscriber));
    move || {
        let _entered = spans.as_ref().map(|spans| {
            install();
            spans.enter()
        });
        closure()
    }
}

/// Wraps a future so that it is polled in the caller's span.
pub(crate) fn in_current_span<F: Future>(future: F) -> impl Future<Output = F::Output> {
    tracing::Instrument::in_current_span(future)
}
