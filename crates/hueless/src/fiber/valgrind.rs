//! Tells valgrind where stacks are. Otherwise it takes a switch to a nearby stack for one large frame, and
//! marks everything in between as unused.
#![allow(unsafe_code)]

use std::ops::Range;

const STACK_REGISTER: usize = 0x1501;
const STACK_DEREGISTER: usize = 0x1502;

/// Returns valgrind's id for the stack.
pub(super) fn register_stack(addresses: Range<usize>) -> u32 {
    request([STACK_REGISTER, addresses.start, addresses.end - 1, 0, 0, 0]) as u32
}

pub(super) fn deregister_stack(id: u32) {
    request([STACK_DEREGISTER, id as usize, 0, 0, 0, 0]);
}

#[cfg(all(target_arch = "x86_64", target_pointer_width = "64"))]
fn request(words: [usize; 6]) -> usize {
    let mut answer = 0;
    // SAFETY: the rotations add up to two whole turns, so on a real processor only the flags change.
    // valgrind knows the sequence, reads the request at `rax` and answers in `rdx`.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") words.as_ptr(),
            inout("rdx") answer,
            options(nostack),
        );
    }
    answer
}

#[cfg(not(all(target_arch = "x86_64", target_pointer_width = "64")))]
fn request(_words: [usize; 6]) -> usize {
    0
}
