//! Which fibers may take one of the registry's shards.
//!
//! A fiber with a shard calls the subscriber exactly as a thread does. In most programs every fiber has one.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::fiber;

/// A quarter of the registry's shards. The rest are for threads, and for spans that bypass the forwarder.
const MOST: usize = 1024;

static TAKEN: AtomicUsize = AtomicUsize::new(0);

/// Lasts as long as the fiber's thread-locals, as its shard does.
struct Permit;

impl Permit {
    fn take() -> Option<Self> {
        TAKEN.fetch_update(Relaxed, Relaxed, |taken| (taken < MOST).then_some(taken + 1)).ok().map(|_| Self)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        TAKEN.fetch_sub(1, Relaxed);
    }
}

/// A fiber always gets the same answer, so a span is filtered and made under one identity.
#[inline]
pub(super) fn is_allowed() -> bool {
    thread_local!(static PERMIT: Option<Permit> = Permit::take());
    !fiber::is_fiber() || PERMIT.try_with(Option::is_some).unwrap_or(false)
}
