//! The subscriber that stands in front of the global one.
#![allow(unsafe_code)]

use std::any::TypeId;

use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Record};
use tracing::subscriber::Interest;
use tracing::{Event, Id, Metadata, Subscriber};
use tracing_core::span::Current;

use super::entered::{self, Spans};
use super::fields::NewSpan;
use super::global::Global;
use super::shard;
use crate::fiber;
use crate::task::context::without_switching;

pub(super) struct Forwarder(pub(super) Global);

impl Forwarder {
    /// Runs `body` as the carrier, inside the fiber's spans.
    ///
    /// Naming the parent outright would be cheaper. But a filter's span directives would then miss, and a layer
    /// that filters that parent out would see a root.
    fn as_carrier<T: Send>(&self, body: impl FnOnce() -> T + Send) -> T {
        let spans = Spans::current(self.0);
        fiber::as_carrier(|| {
            let _entered = spans.enter();
            body()
        })
    }
}

impl Subscriber for Forwarder {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        // Per-layer filters leave their answers in a thread-local, for `new_span` to pick up.
        if metadata.is_span() && !shard::is_allowed() {
            return self.as_carrier(|| self.0.enabled(metadata));
        }
        self.0.enabled(metadata)
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        if shard::is_allowed() {
            return self.0.new_span(span);
        }
        // A `Debug` that waits must not take us away from the carrier that has the filters' answers.
        let span = without_switching(|| NewSpan::copy(span));
        self.as_carrier(|| span.with_attributes(|span| self.0.new_span(span)))
    }

    fn try_close(&self, id: Id) -> bool {
        if shard::is_allowed() { self.0.try_close(id) } else { fiber::as_carrier(|| self.0.try_close(id)) }
    }

    fn drop_span(&self, id: Id) {
        self.try_close(id);
    }

    fn enter(&self, id: &Id) {
        if fiber::is_fiber() {
            entered::push(self.0, id);
        }
        self.0.enter(id);
    }

    fn exit(&self, id: &Id) {
        let clones = entered::pop(id);
        self.0.exit(id);
        clones.for_each(|clone| _ = self.try_close(clone));
    }

    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        self.0.register_callsite(metadata)
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        self.0.max_level_hint()
    }

    fn record(&self, id: &Id, values: &Record<'_>) {
        self.0.record(id, values);
    }

    fn record_follows_from(&self, id: &Id, follows: &Id) {
        self.0.record_follows_from(id, follows);
    }

    fn event_enabled(&self, event: &Event<'_>) -> bool {
        self.0.event_enabled(event)
    }

    fn event(&self, event: &Event<'_>) {
        self.0.event(event);
    }

    fn clone_span(&self, id: &Id) -> Id {
        self.0.clone_span(id)
    }

    fn current_span(&self) -> Current {
        self.0.current_span()
    }

    unsafe fn downcast_raw(&self, id: TypeId) -> Option<*const ()> {
        if id == TypeId::of::<Self>() {
            return Some(std::ptr::from_ref(self).cast());
        }
        // SAFETY: the contract is the same, and the global subscriber is never dropped.
        unsafe { self.0.downcast_raw(id) }
    }
}
