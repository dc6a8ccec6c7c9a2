//! Finds the global subscriber inside a `Dispatch`.
//!
//! A forwarder has to pass on `downcast_raw`, or tracing-opentelemetry and tracing-error silently find nothing.
//! `Dispatch` has no such method, and does not say whether it is the global one. So we read its private enum:
//!
//! ```text
//!  | tag: global or scoped | the subscriber's address | its vtable |
//! ```
//!
//! Rust does not promise that layout. It is checked at run time, and if the check fails nothing is found. The
//! check cannot show that the tag fills its word or that the vtable is a `Subscriber`'s. Both hold in
//! tracing-core 0.1.37.
#![allow(unsafe_code)]

use std::ptr;
use std::sync::LazyLock;

use tracing::subscriber::NoSubscriber;
use tracing::{Dispatch, Subscriber};

pub(super) type Global = &'static (dyn Subscriber + Send + Sync);

type Pointer = [*const (); 2];

#[repr(C)]
#[derive(Clone, Copy)]
struct Words {
    tag: usize,
    pointer: Pointer,
}

/// The subscriber, if `dispatch` is the global default.
#[inline]
pub(super) fn subscriber(dispatch: &Dispatch) -> Option<Global> {
    static GLOBAL_TAG: LazyLock<Option<usize>> = LazyLock::new(check_layout);
    let tag = (*GLOBAL_TAG)?;
    // `Dispatch::none` is the only other value with that tag.
    let words = words(dispatch).filter(|words| words.tag == tag && !dispatch.is::<NoSubscriber>())?;
    // SAFETY: the layout has been checked, and this variant holds a `&'static` to the subscriber.
    Some(unsafe { std::mem::transmute::<Pointer, Global>(words.pointer) })
}

/// Returns the tag of a global `Dispatch`, if one whose subscriber we know looks as expected.
fn check_layout() -> Option<usize> {
    let none = Dispatch::none();
    let known = none.downcast_ref::<NoSubscriber>()?;
    let address = ptr::from_ref(known).cast::<()>();
    // SAFETY: a reference to a trait object is two pointers, in some order.
    let expected = unsafe { std::mem::transmute::<&(dyn Subscriber + Send + Sync), Pointer>(known) };
    let Words { tag, pointer } = words(&none)?;
    // One type may have several vtables, so those cannot be compared.
    (tag <= 1 && expected[0] == address && pointer[0] == address && !pointer[1].is_null()).then_some(tag)
}

#[inline]
fn words(dispatch: &Dispatch) -> Option<Words> {
    let fits = size_of::<Dispatch>() == size_of::<Words>() && align_of::<Dispatch>() == align_of::<Words>();
    // SAFETY: the size and alignment match. We rely on the compiler widening a tag to the alignment of the
    // field after it, which leaves no padding.
    fits.then(|| unsafe { ptr::from_ref(dispatch).cast::<Words>().read() })
}
