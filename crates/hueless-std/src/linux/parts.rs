//! The buffers of a vectored call.

use std::{mem, slice};

use libc::{iovec, msghdr};

/// The caller's array of buffers. Its unsafe methods need that to be readable.
#[derive(Clone, Copy)]
pub(super) struct Parts(pub(super) *const iovec, pub(super) usize);

impl From<&Vec<iovec>> for Parts {
    fn from(parts: &Vec<iovec>) -> Self {
        Self(parts.as_ptr(), parts.len())
    }
}

impl Parts {
    pub(super) fn of(message: &msghdr) -> Self {
        Self(message.msg_iov, message.msg_iovlen)
    }

    pub(super) fn message(self) -> msghdr {
        // SAFETY: all zeroes is a message with no address and no control data.
        msghdr { msg_iov: self.0.cast_mut(), msg_iovlen: self.1, ..unsafe { mem::zeroed() } }
    }

    unsafe fn as_slice<'a>(self) -> &'a [iovec] {
        // SAFETY: the caller's promise.
        if self.1 == 0 { &[] } else { unsafe { slice::from_raw_parts(self.0, self.1) } }
    }

    pub(super) unsafe fn size(self) -> usize {
        // SAFETY: the caller's promise.
        unsafe { self.as_slice() }.iter().fold(0, |size, part| size.saturating_add(part.iov_len))
    }

    pub(super) unsafe fn after(self, done: usize) -> Vec<iovec> {
        // SAFETY: the caller's promise.
        unsafe { self.between(done, usize::MAX) }
    }

    /// The parts that hold the bytes from `start` to `end`.
    pub(super) unsafe fn between(self, start: usize, end: usize) -> Vec<iovec> {
        let mut passed = 0;
        let cut = |part: &iovec| {
            let [from, to] = [start, end].map(|bound| bound.saturating_sub(passed).min(part.iov_len));
            passed += part.iov_len;
            (from < to).then(|| iovec { iov_base: part.iov_base.wrapping_byte_add(from), iov_len: to - from })
        };
        // SAFETY: the caller's promise.
        unsafe { self.as_slice() }.iter().filter_map(cut).collect()
    }
}
