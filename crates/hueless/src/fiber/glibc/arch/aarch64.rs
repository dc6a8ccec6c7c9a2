//! The assembly code for aarch64. The thread pointer is `tpidr_el0`.
//!
//! Every suspended stack ends in the same frame, so one set of unwind rules is right on both sides of a switch:
//!
//! ```text
//!  saved stack pointer -> | x29 | x30 | x19 ... x28 | d8 ... d15 | the caller's frame
//!                           0     8     16            96           160
//! ```
#![allow(unsafe_code)]

use std::arch::{asm, naked_asm};
use std::ptr::{self, NonNull};

use crate::fiber::record::Record;
use crate::fiber::switch::{Callback, Entry, Transfer};

/// From a new fiber's saved stack pointer up to the frame that [`clone_onto`] restores.
pub(super) const START_FRAME: usize = 160;

pub(super) fn detect_features() {}

pub(super) fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: any program may read the register.
    unsafe { asm!("mrs {}, tpidr_el0", out(reg) pointer, options(nostack, preserves_flags, nomem)) };
    pointer
}

/// Stores (`stp`) or loads (`ldp`) the registers that a call must preserve.
macro_rules! each_pair {
    ($op:literal) => {
        concat!(
            $op,
            " x29, x30, [sp]\n",
            $op,
            " x19, x20, [sp, 16]\n",
            $op,
            " x21, x22, [sp, 32]\n",
            $op,
            " x23, x24, [sp, 48]\n",
            $op,
            " x25, x26, [sp, 64]\n",
            $op,
            " x27, x28, [sp, 80]\n",
            $op,
            " d8, d9, [sp, 96]\n",
            $op,
            " d10, d11, [sp, 112]\n",
            $op,
            " d12, d13, [sp, 128]\n",
            $op,
            " d14, d15, [sp, 144]\n",
        )
    };
}

/// Tells an unwinder where the saved registers are.
macro_rules! describe_registers {
    () => {
        ".cfi_offset x29, -160; .cfi_offset x30, -152; .cfi_offset x19, -144; .cfi_offset x20, -136
         .cfi_offset x21, -128; .cfi_offset x22, -120; .cfi_offset x23, -112; .cfi_offset x24, -104
         .cfi_offset x25, -96; .cfi_offset x26, -88; .cfi_offset x27, -80; .cfi_offset x28, -72
         .cfi_offset d8, -64; .cfi_offset d9, -56; .cfi_offset d10, -48; .cfi_offset d11, -40
         .cfi_offset d12, -32; .cfi_offset d13, -24; .cfi_offset d14, -16; .cfi_offset d15, -8"
    };
}

#[inline(always)]
pub(in crate::fiber) fn prefetch(address: *const u8) {
    // SAFETY: it is only a hint, and faults at no address.
    unsafe {
        asm!("prfm pldl1keep, [{}]", in(reg) address.addr(), options(nostack, preserves_flags, readonly))
    };
}

macro_rules! save_registers {
    () => {
        concat!(
            ".cfi_remember_state; sub sp, sp, 160; .cfi_def_cfa_offset 160\n",
            each_pair!("stp"),
            describe_registers!()
        )
    };
}

/// Goes back to the unwind rules that were last remembered.
macro_rules! restore_registers {
    () => {
        concat!(each_pair!("ldp"), "add sp, sp, 160; .cfi_restore_state; .cfi_def_cfa_offset 0")
    };
}

/// Saves the caller's state in `from`, and takes the stack and the thread pointer of `to`.
///
/// # Safety
/// `from` is the current record, and `to` is suspended and the caller's to resume.
#[inline(always)]
pub(in crate::fiber) unsafe fn switch(from: &Record, to: &Record, message: NonNull<()>) -> Transfer {
    // SAFETY: the caller's promise.
    unsafe { switch_stacks(ptr::from_ref(from).cast(), message, ptr::from_ref(to).cast()) }
}

/// The first two arguments stay in their registers, and so become the result on the other side.
#[unsafe(naked)]
unsafe extern "C" fn switch_stacks(from: *const (), message: NonNull<()>, to: *const ()) -> Transfer {
    naked_asm!(
        ".cfi_startproc",
        save_registers!(),
        "mov x9, sp",
        "mrs x10, tpidr_el0",
        "stp x9, x10, [x0]",
        "ldp x9, x10, [x2]",
        "mov sp, x9",
        "msr tpidr_el0, x10",
        restore_registers!(),
        "ret",
        ".cfi_endproc",
    )
}

/// Calls `function` with another thread pointer, and below `stack` unless that is zero.
///
/// # Safety
/// No other kernel thread uses that identity, or the memory below `stack`. `function` does not unwind.
#[unsafe(naked)]
pub(in crate::fiber) unsafe extern "C" fn call_as(
    argument: *mut (),
    function: Callback,
    thread_pointer: usize,
    stack: usize,
) {
    naked_asm!(
        ".cfi_startproc",
        // Otherwise gdb stops at a caller whose frame has a lower address.
        ".cfi_signal_frame",
        "stp x29, x30, [sp, -32]!; .cfi_def_cfa_offset 32; .cfi_offset x29, -32; .cfi_offset x30, -24",
        "mov x29, sp; .cfi_def_cfa_register x29",
        "mrs x9, tpidr_el0",
        "str x9, [x29, 16]",
        "cmp x3, 0",
        "csel x3, x29, x3, eq",
        "mov sp, x3",
        "msr tpidr_el0, x2",
        "blr x1",
        "ldr x9, [x29, 16]",
        "msr tpidr_el0, x9",
        "mov sp, x29",
        "ldp x29, x30, [sp], 32; .cfi_def_cfa sp, 0; .cfi_restore x29; .cfi_restore x30",
        "ret",
        ".cfi_endproc",
    )
}

/// Calls `function` on a suspended stack, as if the switch that saved its registers at `saved` had called it.
///
/// # Safety
/// The stack is the caller's, and has room. `function` does not unwind.
#[unsafe(naked)]
pub(in crate::fiber) unsafe extern "C" fn call_below(argument: *mut (), function: Callback, saved: usize) {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, -32]!; .cfi_def_cfa_offset 32; .cfi_offset x29, -32; .cfi_offset x30, -24",
        "str x19, [sp, 16]; .cfi_offset x19, -16",
        "mov x19, sp",
        ".cfi_remember_state",
        // The saved `x29` and `x30` also form a link for those who follow frame pointers.
        "mov x29, x2; .cfi_def_cfa x29, 160",
        describe_registers!(),
        "mov sp, x2",
        "blr x1",
        "mov sp, x19; .cfi_restore_state; .cfi_def_cfa sp, 32",
        "ldr x19, [sp, 16]; .cfi_restore x19",
        "ldp x29, x30, [sp], 32; .cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30",
        "ret",
        ".cfi_endproc",
    )
}

/// The outermost frame of every fiber. The first switch returns to its second instruction, with the entry in `x19`.
#[unsafe(naked)]
unsafe extern "C" fn fiber_start() -> ! {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_undefined x30",
        // An unwinder looks up the byte before a return address.
        "nop",
        "blr x19",
        "brk 1",
        ".cfi_endproc",
    )
}

/// Ends the kernel thread, and leaves `record` suspended at the start of `entry`. Returns on the kernel thread that
/// [`clone_onto`] starts.
///
/// # Safety
/// `record` is the current one, and no signal handler can run.
pub(super) unsafe fn exit_until_retired(record: &Record, entry: Entry) {
    // SAFETY: the caller's promise.
    unsafe { save_and_exit(ptr::from_ref(record).cast(), entry, fiber_start as *const () as usize + 4) }
}

#[unsafe(naked)]
unsafe extern "C" fn save_and_exit(record: *const (), entry: Entry, start: usize) {
    naked_asm!(
        ".cfi_startproc",
        save_registers!(),
        // The frame that the first switch restores.
        "sub sp, sp, {START_FRAME}; .cfi_adjust_cfa_offset {START_FRAME}",
        "stp xzr, x2, [sp]",
        "str x1, [sp, 16]",
        "mov x9, sp",
        "mrs x10, tpidr_el0",
        "stp x9, x10, [x0]",
        "mov x0, 0",
        "mov x8, {EXIT}",
        "svc 0",
        "brk 1",
        ".cfi_endproc",
        START_FRAME = const START_FRAME,
        EXIT = const libc::SYS_exit,
    )
}

/// Starts a kernel thread that returns from [`exit_until_retired`]. Gives its id, or a negated error number.
/// It writes nothing on the stack, so after a failure the fiber is as it was.
///
/// # Safety
/// `frame` and `thread_pointer` are those of one suspended fiber. The two words outlive the thread.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn clone_onto(
    flags: usize,
    frame: usize,
    id: *mut u32,
    thread_pointer: usize,
    running: *mut u32,
) -> isize {
    naked_asm!(
        ".cfi_startproc",
        "mov x8, {CLONE}",
        "svc 0",
        "cbz x0, 2f",
        "ret",
        "2: .cfi_remember_state; .cfi_def_cfa_offset 160",
        describe_registers!(),
        restore_registers!(),
        "ret",
        ".cfi_endproc",
        CLONE = const libc::SYS_clone,
    )
}
