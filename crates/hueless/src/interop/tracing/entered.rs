//! The spans that a fiber has entered, so that its carrier can enter them too.
//!
//! A subscriber tells only the innermost, and filters and layers may depend on any of them.

use std::cell::RefCell;

use tracing::Id;

use super::global::Global;

thread_local!(static ENTRIES: RefCell<Vec<Entry>> = const { RefCell::new(Vec::new()) });

struct Entry {
    id: Id,
    /// A clone. It keeps the span open if its guard is leaked, or is dropped on another fiber.
    span: Id,
    /// A clone of the span that was current, if that one was entered without the forwarder.
    outer: Option<Id>,
}

/// Call it before the subscriber enters the span.
pub(super) fn push(subscriber: Global, id: &Id) {
    let outer = unlisted(subscriber).map(|outer| subscriber.clone_span(&outer));
    let entry = Entry { id: id.clone(), span: subscriber.clone_span(id), outer };
    with_entries(|entries| entries.push(entry));
}

/// Returns the clones that the caller must now close.
pub(super) fn pop(id: &Id) -> impl Iterator<Item = Id> {
    let remove = |entries: &mut Vec<Entry>| Some(entries.remove(entries.iter().rposition(|e| e.id == *id)?));
    let (span, outer) = with_entries(remove).map(|entry| (entry.span, entry.outer)).unzip();
    span.into_iter().chain(outer.flatten())
}

/// The current span, if it was entered without the forwarder.
fn unlisted(subscriber: Global) -> Option<Id> {
    let is_listed = |id: &Id| {
        with_entries(|entries| entries.iter().rev().any(|e| e.id == *id || e.outer.as_ref() == Some(id)))
    };
    subscriber.current_span().id().filter(|id| !is_listed(id)).cloned()
}

/// `body` must not call the subscriber, which may call us back.
fn with_entries<T: Default>(body: impl FnOnce(&mut Vec<Entry>) -> T) -> T {
    ENTRIES.try_with(|entries| body(&mut entries.borrow_mut())).unwrap_or_default()
}

/// A fiber's spans, outermost first. They stay open while that fiber waits for the call that enters them.
pub(super) struct Spans {
    subscriber: Global,
    ids: Vec<Id>,
}

impl Spans {
    pub(super) fn current(subscriber: Global) -> Self {
        let mut ids: Vec<Id> = with_entries(|entries| {
            entries.iter().flat_map(|e| e.outer.iter().chain([&e.id])).cloned().collect()
        });
        ids.extend(unlisted(subscriber));
        Self { subscriber, ids }
    }

    pub(super) fn enter(&self) -> Guard<'_> {
        let mut guard = Guard { spans: self, entered: 0 };
        for id in &self.ids {
            self.subscriber.enter(id);
            guard.entered += 1;
        }
        guard
    }
}

/// Exits the spans, also after a panic: the carrier's next fiber must not find them.
pub(super) struct Guard<'a> {
    spans: &'a Spans,
    entered: usize,
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.spans.ids[..self.entered].iter().rev().for_each(|id| self.spans.subscriber.exit(id));
    }
}
