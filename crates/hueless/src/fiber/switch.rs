//! Symmetric switching: any stack may resume any other, and is handed to it.
#![allow(unsafe_code)]

use std::ops::Range;
use std::ptr::{self, NonNull};

use super::platform::arch;
use super::record::Record;
use crate::sys::{abort_on_unwind, memory};

/// Enough for an unwinder, and for a signal that arrives meanwhile.
const ROOM_TO_INSPECT: usize = 32 * 1024;

/// Where a fiber starts. It gets what [`switch`] would have returned.
pub(crate) type Entry = unsafe extern "C" fn(from: Suspended, message: NonNull<()>) -> !;

/// The unique right to resume a stack that is not running: a fiber's, or a carrier's own. Dropping it leaks.
#[must_use]
#[repr(transparent)]
#[derive(Debug)]
pub(crate) struct Suspended(NonNull<Record>);

// SAFETY: a fiber takes its thread-locals along. A carrier's record is only asked whether it is a fiber's, until
// it is resumed, which the caller of `switch` does on the right thread.
unsafe impl Send for Suspended {}

impl Suspended {
    #[cfg(all(test, not(hueless_loom)))]
    pub(crate) fn into_raw(self) -> NonNull<()> {
        self.0.cast()
    }

    /// # Safety
    /// `raw` is the record of a suspended identity, to which there is no other right.
    #[inline(always)]
    pub(crate) unsafe fn from_raw(raw: NonNull<()>) -> Self {
        Self(raw.cast())
    }

    #[inline(always)]
    pub(super) fn record(&self) -> &Record {
        // SAFETY: an identity cannot end while it is suspended.
        unsafe { self.0.as_ref() }
    }

    /// Whether this is a kernel thread's own stack.
    #[inline]
    pub(crate) fn is_carrier(&self) -> bool {
        self.record().fiber().is_none()
    }

    /// Starts to load the two pages that a switch to it will touch: that of its thread-locals, and that of its first
    /// frames. With hundreds of fibers both miss the TLB, and the misses of a batch can overlap.
    #[inline]
    pub(crate) fn prefetch(&self) {
        const SMALLEST_PAGE: usize = 4096;
        let record = self.0.as_ptr().cast::<u8>();
        arch::prefetch(record);
        arch::prefetch(record.wrapping_sub(SMALLEST_PAGE));
    }

    /// Gives back the whole pages below the saved frames.
    pub(crate) fn trim(&mut self) {
        let Some((stack, saved)) = self.saved_in_own_stack() else { return };
        let end = saved - saved % memory::page_size();
        // A stack is used from the top down, and asking about one page is cheaper than walking them all.
        if stack.start < end && memory::is_resident(end - memory::page_size()) {
            // SAFETY: the stack is ours and is not running. It stopped in a call, so it has no red zone.
            unsafe { memory::discard(stack.start..end) };
        }
    }

    /// Runs `body` below the saved frames, under the caller's identity. To an unwinder, the suspended frames
    /// called it. It gets the stack's addresses, and the process ends if it unwinds.
    ///
    /// `None` if this is a carrier, the fiber is on another stack, or little room is left.
    pub(crate) fn inspect<R>(&mut self, body: impl FnOnce(Range<usize>) -> R) -> Option<R> {
        let (stack, saved) = self.saved_in_own_stack()?;
        if saved - stack.start < ROOM_TO_INSPECT {
            return None;
        }
        let mut call = Call::new(|| abort_on_unwind(|| body(stack)));
        let (function, argument) = call.erased();
        // SAFETY: the stack is ours, a switch saved its registers at `saved`, and the call does not unwind.
        unsafe { arch::call_below(argument, function, saved) };
        Some(call.result())
    }

    /// The fiber's stack and its saved stack pointer, unless user code has moved it to a stack of its own.
    fn saved_in_own_stack(&self) -> Option<(Range<usize>, usize)> {
        let stack = self.record().fiber()?.stack.bounds().addresses();
        let saved = self.record().stack_pointer.get();
        stack.contains(&saved).then_some((stack, saved))
    }
}

/// What a resumed stack receives, in two registers.
#[repr(C)]
pub(super) struct Transfer {
    from: Suspended,
    message: NonNull<()>,
}

/// Suspends the caller and resumes `to`. Returns the stack that later resumes the caller, and its message.
///
/// # Safety
/// A carrier's stack is resumed only on its own kernel thread, and not from inside a call that a fiber makes as
/// that carrier. `message` is what `to` expects.
#[inline(always)]
pub(crate) unsafe fn switch(to: Suspended, message: NonNull<()>) -> (Suspended, NonNull<()>) {
    let (own, target) = (Record::current(), to.record());
    let carrier = Record::current_carrier().unwrap_or(own);
    // Before the thread pointer changes, since a signal handler may need the carrier at once.
    target.carrier.set(if ptr::eq(target, carrier) { ptr::null() } else { carrier });
    // SAFETY: `to` is the only right to resume the target. When this returns, the thread pointer is ours again,
    // so the addresses of thread-locals that the compiler kept are still right.
    let Transfer { from, message } = unsafe { arch::switch(own, target, message) };
    (from, message)
}

/// A closure and its result, for assembly code to call through a plain function.
pub(super) struct Call<F, T> {
    body: Option<F>,
    result: Option<T>,
}

/// The function that runs a [`Call`], given its address.
pub(super) type Callback = unsafe extern "C" fn(*mut ());

impl<F: FnOnce() -> T, T> Call<F, T> {
    #[inline(always)]
    pub(super) fn new(body: F) -> Self {
        Self { body: Some(body), result: None }
    }

    #[inline(always)]
    pub(super) fn erased(&mut self) -> (Callback, *mut ()) {
        (Self::run, ptr::from_mut(self).cast())
    }

    unsafe extern "C" fn run(call: *mut ()) {
        // SAFETY: the address came from `erased`, and the owner waits for this to return.
        let call = unsafe { &mut *call.cast::<Self>() };
        call.result = call.body.take().map(|body| body());
    }

    #[inline(always)]
    pub(super) fn result(self) -> T {
        self.result.expect("the call has run")
    }
}
