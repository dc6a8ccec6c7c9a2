//! Where glibc keeps the few things that we need of a thread. It is all found at run time, since it is private.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ops::Range;
use std::{io, ptr};

use super::{Failure, arch, thread};
use crate::fiber::stack::no_address_space;
use crate::sys::memory::{self, Mapping};

/// How much of a descriptor is searched. All known ones are longer, and have the id in this part.
const SEARCHED: usize = 1024;
/// Stack room for our own frames at birth.
const MARGIN: usize = 1024;

const UNKNOWN: Failure = Failure::Unsupported("this C library does not lay out its threads as glibc does");

/// The same for every thread of the process. Offsets are from the thread pointer.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// What the descriptor, the thread-locals and the first frames take from the top of a stack.
    reserve: usize,
    /// glibc refuses a smaller stack. On aarch64 it is 128 KiB.
    least_stack: usize,
    id_offset: isize,
    rseq_offset: Option<isize>,
}

impl Layout {
    /// Looks at two threads on the same stack. Only the id's word can match the id in both.
    pub(super) fn find() -> Result<Self, Failure> {
        let (first, second) = sample_twice()?;
        if first.id == second.id {
            return Err(io::Error::other("two threads in a row got the same id").into());
        }
        let mut common = (0..SEARCHED / 4).filter(|&word| first.matches[word] && second.matches[word]);
        let (Some(word), None) = (common.next(), common.next()) else { return Err(UNKNOWN) };
        Ok(Self {
            reserve: first.stack.end - first.frame + MARGIN,
            // SAFETY: the call only reads a setting.
            least_stack: unsafe { libc::sysconf(libc::_SC_THREAD_STACK_MIN) }.max(0) as usize,
            id_offset: (first.descriptor + word * 4).wrapping_sub(first.thread_pointer) as isize,
            rseq_offset: rseq_offset(),
        })
    }

    /// What to add to a stack so that `size` bytes are left for frames, and glibc accepts it.
    pub(super) fn reserve_for(self, size: usize) -> usize {
        self.reserve.max(self.least_stack.saturating_sub(size))
    }

    /// The pages of a stack that ends at `top` which a new thread is sure to write.
    pub(super) fn first_pages(self, top: usize) -> Range<usize> {
        top - (self.reserve - MARGIN).next_multiple_of(memory::page_size())..top
    }

    /// The word that holds the id of the identity with this thread pointer.
    pub(super) fn id_word(self, thread_pointer: usize) -> *mut u32 {
        ptr::with_exposed_provenance_mut(thread_pointer.wrapping_add_signed(self.id_offset))
    }

    /// Marks the identity's rseq area as not registered. The kernel no longer updates it, so `sched_getcpu` would
    /// give the same core for ever. Unlike the call that unregisters, this need not know the area's size.
    ///
    /// # Safety
    /// The identity is the caller's, and its kernel thread is gone.
    pub(super) unsafe fn disable_rseq(self, thread_pointer: usize) {
        const REGISTRATION_FAILED: i32 = -2;
        let Some(offset) = self.rseq_offset else { return };
        let area = ptr::with_exposed_provenance_mut::<[i32; 2]>(thread_pointer.wrapping_add_signed(offset));
        // SAFETY: the area starts with `cpu_id_start` and `cpu_id`, and exists even if rseq is turned off.
        unsafe { area.write([0, REGISTRATION_FAILED]) };
    }
}

/// glibc has registered rseq, and told where, since 2.35.
fn rseq_offset() -> Option<isize> {
    // SAFETY: the symbol is a constant `ptrdiff_t`.
    unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"__rseq_offset".as_ptr()).cast::<isize>().as_ref().copied() }
}

/// What one thread saw of itself.
struct Sample {
    stack: Range<usize>,
    id: i32,
    descriptor: usize,
    thread_pointer: usize,
    /// An address in the thread's first frame.
    frame: usize,
    /// Which words of the descriptor held the id.
    matches: [bool; SEARCHED / 4],
}

fn sample_twice() -> Result<(Sample, Sample), Failure> {
    /// glibc accepts a stack that its thread-locals nearly fill, so there is more below than it is told of.
    const SPARE: usize = 256 * 1024;
    for size in (18..32).map(|bits| 1 << bits) {
        let mapping = Mapping::new(SPARE + size).map_err(no_address_space)?;
        let stack = mapping.start() + SPARE..mapping.start() + SPARE + size;
        match thread::with_signals_blocked(|| io::Result::Ok((sample(&stack)?, sample(&stack)?))) {
            // The thread-locals do not fit.
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => {}
            samples => return Ok(samples?),
        }
    }
    Err(UNKNOWN)
}

fn sample(stack: &Range<usize>) -> io::Result<Sample> {
    let matches = [false; SEARCHED / 4];
    let mut sample =
        Sample { stack: stack.clone(), id: 0, descriptor: 0, thread_pointer: 0, frame: 0, matches };
    // SAFETY: the thread is joined before the stack or the sample is used again.
    unsafe {
        let argument = (&raw mut sample).cast();
        let thread = thread::start(stack.clone(), libc::PTHREAD_CREATE_JOINABLE, look_at_self, argument)?;
        libc::pthread_join(thread, ptr::null_mut());
    }
    Ok(sample)
}

extern "C" fn look_at_self(argument: *mut c_void) -> *mut c_void {
    // SAFETY: `sample` lends it until this thread has ended. `pthread_self` cannot fail.
    let (sample, descriptor) = unsafe { (&mut *argument.cast::<Sample>(), libc::pthread_self() as usize) };
    sample.id = rustix::thread::gettid().as_raw_nonzero().get();
    sample.descriptor = descriptor;
    sample.thread_pointer = arch::thread_pointer();
    sample.frame = (&raw const argument).addr();
    let inside = |address| sample.stack.contains(&address);
    if [descriptor, descriptor.wrapping_add(SEARCHED), sample.thread_pointer].into_iter().all(inside)
        && descriptor.is_multiple_of(4)
        && sample.frame < descriptor
    {
        let words = ptr::with_exposed_provenance::<i32>(descriptor);
        // SAFETY: the words are aligned, and in our own mapping.
        sample.matches = std::array::from_fn(|word| unsafe { words.add(word).read_volatile() } == sample.id);
    }
    ptr::null_mut()
}
