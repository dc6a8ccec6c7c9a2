//! The assembly code for x86-64. The thread pointer is the base of `fs`, and `fs:0` holds a copy of it.
//!
//! Every suspended stack ends in the same frame, so one set of unwind rules is right on both sides of a switch:
//!
//! ```text
//!  saved stack pointer -> | r15 | r14 | r13 | r12 | rbx | rbp | return address | the caller's frame
//!                           0     8     16    24    32    40    48               56
//! ```
#![allow(unsafe_code)]

use std::arch::{asm, naked_asm};
use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::fiber::record::Record;
use crate::fiber::switch::{Callback, Entry, Transfer};

/// From a new fiber's saved stack pointer up to the frame that [`clone_onto`] restores.
pub(super) const START_FRAME: usize = 64;

/// Linux before 5.9 and valgrind lack the instruction. A system call does the same, more slowly.
static HAS_WRFSBASE: AtomicBool = AtomicBool::new(false);

pub(super) fn detect_features() {
    const HWCAP2_FSGSBASE: libc::c_ulong = 1 << 1;
    // SAFETY: the call only reads the auxiliary vector.
    HAS_WRFSBASE.store(unsafe { libc::getauxval(libc::AT_HWCAP2) } & HWCAP2_FSGSBASE != 0, Relaxed);
}

pub(super) fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: the ABI puts the thread pointer in the first word that it points to.
    unsafe { asm!("mov {}, fs:0", out(reg) pointer, options(nostack, preserves_flags, readonly)) };
    pointer
}

#[inline(always)]
pub(in crate::fiber) fn prefetch(address: *const u8) {
    // SAFETY: it is only a hint, and faults at no address.
    unsafe { asm!("prefetcht0 [{}]", in(reg) address.addr(), options(nostack, preserves_flags, readonly)) };
}

macro_rules! save_registers {
    () => {
        "push rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16
         push rbx; .cfi_def_cfa_offset 24; .cfi_offset rbx, -24
         push r12; .cfi_def_cfa_offset 32; .cfi_offset r12, -32
         push r13; .cfi_def_cfa_offset 40; .cfi_offset r13, -40
         push r14; .cfi_def_cfa_offset 48; .cfi_offset r14, -48
         push r15; .cfi_def_cfa_offset 56; .cfi_offset r15, -56"
    };
}

/// Tells an unwinder where `save_registers` put them.
macro_rules! describe_registers {
    () => {
        ".cfi_offset rbp, -16; .cfi_offset rbx, -24; .cfi_offset r12, -32
         .cfi_offset r13, -40; .cfi_offset r14, -48; .cfi_offset r15, -56"
    };
}

macro_rules! restore_registers {
    () => {
        "pop r15; .cfi_def_cfa_offset 48; .cfi_restore r15
         pop r14; .cfi_def_cfa_offset 40; .cfi_restore r14
         pop r13; .cfi_def_cfa_offset 32; .cfi_restore r13
         pop r12; .cfi_def_cfa_offset 24; .cfi_restore r12
         pop rbx; .cfi_def_cfa_offset 16; .cfi_restore rbx
         pop rbp; .cfi_def_cfa_offset 8; .cfi_restore rbp"
    };
}

/// Sets the thread pointer to `rsi`. `$has_wrfsbase` is a byte register. Changes `rax`, `rcx`, `rdi` and `r11`.
macro_rules! set_thread_pointer {
    ($has_wrfsbase:literal) => {
        concat!(
            "test ",
            $has_wrfsbase,
            ", ",
            $has_wrfsbase,
            "
             jnz 2f
             mov edi, 0x1002 /* ARCH_SET_FS */
             mov eax, 158 /* arch_prctl */
             syscall
             jmp 3f
             2: wrfsbase rsi
             3:"
        )
    };
}

/// Saves the caller's state in `from`, and takes the stack and the thread pointer of `to`.
///
/// # Safety
/// `from` is the current record, and `to` is suspended and the caller's to resume.
#[inline(always)]
pub(in crate::fiber) unsafe fn switch(from: &Record, to: &Record, message: NonNull<()>) -> Transfer {
    // SAFETY: the caller's promise.
    unsafe {
        switch_stacks(
            std::ptr::from_ref(from).cast(),
            std::ptr::from_ref(to).cast(),
            message,
            HAS_WRFSBASE.load(Relaxed),
        )
    }
}

#[unsafe(naked)]
unsafe extern "C" fn switch_stacks(
    from: *const (),
    to: *const (),
    message: NonNull<()>,
    has_wrfsbase: bool,
) -> Transfer {
    naked_asm!(
        ".cfi_startproc",
        save_registers!(),
        "mov rax, fs:0",
        "mov [rdi], rsp",
        "mov [rdi + 8], rax",
        "mov r8, rdi",
        "mov rsp, [rsi]",
        "mov rsi, [rsi + 8]",
        set_thread_pointer!("cl"),
        // The message is still in `rdx`.
        "mov rax, r8",
        restore_registers!(),
        "ret",
        ".cfi_endproc",
    )
}

/// Calls `function` with another thread pointer, and below `stack` unless that is zero.
///
/// # Safety
/// No other kernel thread uses that identity, or the memory below `stack`. `function` does not unwind.
#[inline(always)]
pub(in crate::fiber) unsafe fn call_as(
    argument: *mut (),
    function: Callback,
    thread_pointer: usize,
    stack: usize,
) {
    // SAFETY: the caller's promise.
    unsafe { trampoline(argument, function, thread_pointer, stack, HAS_WRFSBASE.load(Relaxed)) }
}

#[unsafe(naked)]
unsafe extern "C" fn trampoline(
    argument: *mut (),
    function: Callback,
    thread_pointer: usize,
    stack: usize,
    has_wrfsbase: bool,
) {
    naked_asm!(
        ".cfi_startproc",
        // Otherwise gdb stops at a caller whose frame has a lower address.
        ".cfi_signal_frame",
        "push rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16",
        "mov rbp, rsp; .cfi_def_cfa_register rbp",
        "push rbx; .cfi_offset rbx, -24",
        "push r12; .cfi_offset r12, -32",
        "mov rbx, fs:0",
        "mov r12d, r8d",
        "test rcx, rcx",
        "cmovz rcx, rsp",
        "mov rsp, rcx",
        "mov r8, rdi",
        "mov r9, rsi",
        "mov rsi, rdx",
        set_thread_pointer!("r12b"),
        // Apart from the change of stacks, so that valgrind sees the stack grow.
        "and rsp, -16",
        "mov rdi, r8",
        "call r9",
        "mov rsi, rbx",
        set_thread_pointer!("r12b"),
        "lea rsp, [rbp - 16]",
        "pop r12; .cfi_restore r12",
        "pop rbx; .cfi_restore rbx",
        "pop rbp; .cfi_def_cfa rsp, 8; .cfi_restore rbp",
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
        "push rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16",
        "push rbx; .cfi_def_cfa_offset 24; .cfi_offset rbx, -24",
        "mov rbx, rsp",
        ".cfi_remember_state",
        // The saved `rbp` and the return address also form a link for those who follow frame pointers.
        "lea rbp, [rdx + 40]; .cfi_def_cfa rbp, 16",
        describe_registers!(),
        "mov rsp, rdx",
        "push rax",
        "call rsi",
        "pop rax",
        "mov rsp, rbx; .cfi_restore_state",
        "pop rbx; .cfi_def_cfa_offset 16; .cfi_restore rbx",
        "pop rbp; .cfi_def_cfa_offset 8; .cfi_restore rbp",
        "ret",
        ".cfi_endproc",
    )
}

/// The outermost frame of every fiber. The first switch returns to its second instruction, with the entry in `rbx`.
#[unsafe(naked)]
unsafe extern "C" fn fiber_start() -> ! {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_undefined rip",
        // An unwinder looks up the byte before a return address.
        "nop",
        "mov rdi, rax",
        "mov rsi, rdx",
        "call rbx",
        "ud2",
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
    unsafe { save_and_exit(std::ptr::from_ref(record).cast(), entry, fiber_start as *const () as usize + 1) }
}

#[unsafe(naked)]
unsafe extern "C" fn save_and_exit(record: *const (), entry: Entry, start: usize) {
    naked_asm!(
        ".cfi_startproc",
        save_registers!(),
        // The frame that the first switch restores. It leaves the stack aligned for a call.
        "sub rsp, {START_FRAME}; .cfi_adjust_cfa_offset {START_FRAME}",
        "mov [rsp + 48], rdx",
        "mov qword ptr [rsp + 40], 0",
        "mov [rsp + 32], rsi",
        "mov rax, fs:0",
        "mov [rdi], rsp",
        "mov [rdi + 8], rax",
        "xor edi, edi",
        "mov eax, {EXIT}",
        "syscall",
        "ud2",
        ".cfi_endproc",
        START_FRAME = const START_FRAME,
        EXIT = const libc::SYS_exit,
    )
}

/// Starts a kernel thread that returns from [`exit_until_retired`]. Gives its id, or a negated error number.
/// Unlike glibc's `clone` it writes nothing on the stack, so after a failure the fiber is as it was.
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
        "mov r10, r8",
        "mov r8, rcx",
        "mov eax, {CLONE}",
        "syscall",
        "test rax, rax",
        "jz 2f",
        "ret",
        "2: .cfi_def_cfa_offset 56",
        describe_registers!(),
        restore_registers!(),
        "ret",
        ".cfi_endproc",
        CLONE = const libc::SYS_clone,
    )
}
