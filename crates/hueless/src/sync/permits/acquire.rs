//! The future of every wait for permits.

use std::ops::Deref;
use std::pin::Pin;
use std::ptr;
use std::sync::atomic::AtomicU64;
use std::task::{Context, Poll, ready};

use super::{Permits, RESERVED, Slot};
use crate::park::{Op, Place};
use crate::report::WaitKind;
use crate::sync::AcquireError;
use crate::task::claim::Claim;

pub(in crate::sync) trait HasPermits {
    /// The count and the kind of every request, if they are all alike. It saves their polls some tests.
    const EVERY_REQUEST: Option<(usize, WaitKind)> = None;

    type Readers: AsRef<[AtomicU64]>;

    fn permits(&self) -> &Permits<Self::Readers>;
}

/// Takes permits from what `P` points to, and gives the pointer and a reader's slot to `F`, which makes the guard.
pub(in crate::sync) struct Acquire<P: Deref<Target: HasPermits>, F> {
    /// `None` once it has finished.
    source: Option<P>,
    wanted: usize,
    kind: WaitKind,
    place: Place,
    op: Op,
    finish: F,
}

impl<P: Deref<Target: HasPermits>, F> Acquire<P, F> {
    #[inline]
    #[track_caller]
    pub(in crate::sync) fn new<R>(source: P, wanted: usize, kind: WaitKind, finish: F) -> Self
    where
        F: Fn(Result<P, AcquireError>, Slot) -> R,
    {
        Self { source: Some(source), wanted, kind, place: Place::default(), op: Op::new(), finish }
    }

    /// Lets a finished wait be used again, with the site that it has.
    pub(in crate::sync) fn restart(&mut self, source: P) {
        debug_assert!(!self.place.is_taken());
        self.source = Some(source);
    }
}

impl<P: Deref<Target: HasPermits>, F> Unpin for Acquire<P, F> {}

impl<P: Deref<Target: HasPermits>, F: Fn(Result<P, AcquireError>, Slot) -> R, R> Future for Acquire<P, F> {
    type Output = R;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<R> {
        const FINISHED: &str = "a wait for a lock or a permit was polled after it had finished";
        let Self { source, wanted, kind, place, op, finish } = self.get_mut();
        let (wanted, kind) = P::Target::EVERY_REQUEST.unwrap_or((*wanted, *kind));
        let owner = source.as_deref().expect(FINISHED);
        let permits = owner.permits();
        let taken = ready!(op.poll(
            cx,
            kind,
            ptr::from_ref(owner).addr(),
            #[inline(always)]
            |cx| {
                let at_once = !place.is_taken()
                    && match kind {
                        WaitKind::Mutex | WaitKind::WriteLock => permits.take_all(wanted),
                        _ => permits.take(wanted, RESERVED).is_ok(),
                    };
                // A pointer that has a destructor is an `Arc`, which makes an owned guard.
                let claim = match kind {
                    WaitKind::Mutex | WaitKind::WriteLock => Some(Claim::new(std::mem::needs_drop::<P>())),
                    WaitKind::ReadLock | WaitKind::Once => Some(Claim::new(true)),
                    _ => None,
                };
                if at_once {
                    return Poll::Ready(Some(claim.map_or(Slot::NONE, |claim| permits.stake(wanted, claim))));
                }
                permits.poll_take(wanted, claim, place, cx.waker())
            }
        ));
        if taken.is_err() {
            permits.leave(place);
        }
        let source = source.take().expect(FINISHED);
        let (taken, slot) = match taken {
            Ok(Some(slot)) => (Ok(source), slot),
            Ok(None) => (Err(AcquireError::Closed), Slot::NONE),
            Err(cancelled) => (Err(cancelled.into()), Slot::NONE),
        };
        Poll::Ready(finish(taken, slot))
    }
}

impl<P: Deref<Target: HasPermits>, F> Drop for Acquire<P, F> {
    #[inline]
    fn drop(&mut self) {
        if let Some(source) = &self.source {
            source.permits().leave(&mut self.place);
        }
    }
}
