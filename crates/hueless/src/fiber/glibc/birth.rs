//! Makes identities. Each is a pthread whose kernel thread leaves at once.
//!
//! 1. The new thread takes its made-up id, and waits out any `setuid` that may have read the real one.
//! 2. It saves its registers and makes the raw exit call, which glibc does not see.
//! 3. The kernel clears a word of ours. Only then does the maker touch the identity.
//!
//! Nothing here allocates under the new identity, which would give every fiber an allocator cache.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU32};
use std::{io, iter};

use super::descriptor::Layout;
use super::thread::{self, Running};
use super::{arch, ids, set_id};
use crate::fiber::record::{Fiber, Record};
use crate::fiber::stack::{self, Stack};
use crate::fiber::{Entry, Stacks, Suspended};
use crate::sys::{abort_on_unwind, memory};

/// What the maker shares with one new thread.
struct Birth {
    layout: Layout,
    entry: Entry,
    stack: Stack,
    id: u32,
    /// The maker's, which a thread would have inherited.
    signal_mask: u64,
    record: AtomicPtr<Record>,
    running: Running,
}

pub(super) fn make(
    layout: Layout,
    stacks: &Arc<Stacks>,
    count: usize,
    entry: Entry,
) -> io::Result<Vec<Suspended>> {
    let (reserve, mut failure) = (layout.reserve_for(stacks.size()), None);
    let signal_mask = thread::signal_mask();
    // All stacks come first: changing the address space is dearer while other threads run in it.
    let births: Vec<Birth> = iter::repeat_with(|| stacks.take(reserve))
        .take(count)
        .map_while(|stack| stack.map_err(|error| failure = Some(error)).ok())
        .inspect(|stack| memory::populate(layout.first_pages(stack.bounds().addresses().end)))
        .map(|stack| Birth {
            layout,
            entry,
            stack,
            id: ids::take(),
            signal_mask,
            record: AtomicPtr::default(),
            running: Running::new(),
        })
        .collect();
    // The threads use `births` until they are gone.
    let (started, no_thread) = abort_on_unwind(|| {
        // SAFETY: `births` stays in place until the wait is over.
        thread::run_batch(&births, |birth| unsafe { birth.start() }, |birth| &birth.running)
    });
    let mut births = births.into_iter();
    let fibers: Vec<_> = births.by_ref().take(started).map(Birth::finish).collect();
    // SAFETY: no thread was started on these.
    unsafe { stack::free(births.map(Birth::abandon).collect()) };
    match no_thread.or(failure) {
        Some(error) if fibers.is_empty() => Err(error),
        _ => Ok(fibers),
    }
}

impl Birth {
    /// # Safety
    /// After a success, `self` stays in place until `running` is cleared.
    unsafe fn start(&self) -> io::Result<()> {
        let (stack, argument) = (self.stack.bounds().addresses(), ptr::from_ref(self).cast_mut().cast());
        // SAFETY: the stack is unused, and is freed only after retirement.
        unsafe { thread::start(stack, libc::PTHREAD_CREATE_DETACHED, live, argument) }.map(drop)
    }

    /// Step 3.
    fn finish(self) -> Suspended {
        let record = NonNull::new(self.record.load(Acquire)).expect("the thread has run");
        // SAFETY: the kernel thread is gone, and left the identity suspended. Nobody else knows of it.
        unsafe {
            let fiber = Suspended::from_raw(record.cast());
            let record = fiber.record();
            // Again, since qemu clears this word as well when a thread exits.
            self.layout.id_word(record.thread_pointer.get()).write_volatile(self.id);
            self.layout.disable_rseq(record.thread_pointer.get());
            let exit_frame = record.stack_pointer.get() + arch::START_FRAME;
            record.replace_fiber(Some(Fiber { stack: self.stack, exit_frame, id: self.id }));
            fiber
        }
    }

    fn abandon(self) -> Stack {
        ids::release(self.id);
        self.stack
    }
}

/// The pthread's start routine. Its frame stays on the fiber's stack, so the work is in other functions.
extern "C" fn live(birth: *mut c_void) -> *mut c_void {
    // SAFETY: the maker keeps the birth in place until this kernel thread is gone.
    let birth = unsafe { &*birth.cast::<Birth>() };
    let (entry, signal_mask, robust_list) = (birth.entry, birth.signal_mask, prepare_to_exit(birth));
    // SAFETY: signals are blocked, and `setuid` can no longer name this thread.
    unsafe { arch::exit_until_retired(Record::current(), entry) };
    register_robust_list(robust_list);
    // A thread or a process that a destructor starts inherits this.
    thread::set_signal_mask(signal_mask);
    ptr::null_mut()
}

/// Step 1. Returns the head of the identity's list of robust mutexes.
#[inline(never)]
fn prepare_to_exit(birth: &Birth) -> usize {
    birth.record.store(ptr::from_ref(Record::current()).cast_mut(), Release);
    let (mut robust_list, mut size) = (0usize, 0usize);
    // SAFETY: `running` outlives the kernel thread, and the other words are this thread's to write.
    unsafe {
        libc::syscall(libc::SYS_set_tid_address, birth.running.as_ptr());
        libc::syscall(libc::SYS_get_robust_list, 0, &raw mut robust_list, &raw mut size);
        AtomicU32::from_ptr(birth.layout.id_word(arch::thread_pointer())).store(birth.id, SeqCst);
    }
    set_id::wait_for_any_in_progress();
    robust_list
}

/// The kernel keeps the list's address for each kernel thread, and the one that retires a fiber is new.
#[inline(never)]
fn register_robust_list(head: usize) {
    if head != 0 {
        // SAFETY: the head is three words in this thread's own descriptor.
        unsafe { libc::syscall(libc::SYS_set_robust_list, head, 3 * size_of::<usize>()) };
    }
}
