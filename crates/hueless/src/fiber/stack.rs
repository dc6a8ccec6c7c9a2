//! Guarded stacks, carved from large mappings.
//!
//! ```text
//!  a slab:  | guard | stack 0 <- | guard | stack 1 <- | ... | guard | stack 63 <- |
//! ```
#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use slab::Slab;

use super::valgrind;
use crate::sys::memory::{self, Mapping};
use crate::sys::sync::unpoisoned;
use crate::sys::unhooked::Mutex;

/// C code may skip a guard of one page with a single large frame.
const GUARD: usize = 64 * 1024;
const STACKS_PER_SLAB: usize = u64::BITS as usize;

static HAS_GUARD_ADVICE: LazyLock<bool> = LazyLock::new(memory::has_guard_advice);

/// Guards made with `mprotect`, in the whole process.
static PROTECTED: AtomicUsize = AtomicUsize::new(0);
/// Each takes two mappings. An eighth of the limit is left for the allocator and for threads.
static MOST_PROTECTED: LazyLock<usize> =
    LazyLock::new(|| memory::mapping_limit().map_or(usize::MAX, |limit| (limit - limit / 8) / 2));

/// The source of one runtime's stacks.
pub(crate) struct Stacks {
    size: usize,
    slabs: Mutex<Slabs>,
    /// Outside the lock, which is held while a slab is mapped, since the monitor reads it.
    taken: AtomicUsize,
}

#[derive(Default)]
struct Slabs {
    all: Slab<StackSlab>,
    /// Slabs with a free stack. The lowest is used first, so that the others can empty.
    with_room: BTreeSet<usize>,
}

struct StackSlab {
    mapping: Mapping,
    /// The length of a stack with its guard.
    stride: usize,
    /// One bit a stack, as in the fields below.
    in_use: u64,
    guarded: u64,
    protected: u64,
}

impl Drop for StackSlab {
    fn drop(&mut self) {
        PROTECTED.fetch_sub(self.protected.count_ones() as usize, Relaxed);
    }
}

impl Stacks {
    pub(crate) fn new(size: usize) -> Arc<Self> {
        let size = size.next_multiple_of(memory::page_size());
        Arc::new(Self { size, slabs: Mutex::default(), taken: AtomicUsize::new(0) })
    }

    /// The room that each stack has for frames.
    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// How many stacks exist.
    pub(crate) fn taken(&self) -> usize {
        self.taken.load(Relaxed)
    }

    /// A stack with no resident pages, and `reserve` more bytes for the C library. Every call on one source
    /// gives the same `reserve`. The error says which limit was met.
    pub(super) fn take(self: &Arc<Self>, reserve: usize) -> io::Result<Stack> {
        let (stack, is_guarded) = self.take_place(reserve)?;
        if !is_guarded {
            // Outside the lock, so that workers which make fibers do not wait for each other's system calls.
            // SAFETY: the range is in a mapping that our place keeps, below a stack that nobody has had yet.
            let by_protection = unsafe { install_guard(stack.floor - GUARD..stack.floor) }
                .inspect_err(|_| self.put_back(std::slice::from_ref(&stack)))?;
            let slab = &mut unpoisoned(self.slabs.lock()).all[stack.slab()];
            slab.guarded |= 1 << stack.place();
            slab.protected |= u64::from(by_protection) << stack.place();
        }
        Ok(stack)
    }

    /// A free place in a slab, and whether it has its guard already.
    fn take_place(self: &Arc<Self>, reserve: usize) -> io::Result<(Stack, bool)> {
        let mut slabs = unpoisoned(self.slabs.lock());
        let key = match slabs.with_room.first() {
            Some(&key) => key,
            None => {
                let stride = self.size.saturating_add(GUARD + reserve.next_multiple_of(memory::page_size()));
                let mapping =
                    Mapping::new(stride.saturating_mul(STACKS_PER_SLAB)).map_err(no_address_space)?;
                let key =
                    slabs.all.insert(StackSlab { mapping, stride, in_use: 0, guarded: 0, protected: 0 });
                slabs.with_room.insert(key);
                key
            }
        };
        let slab = &mut slabs.all[key];
        let place = slab.in_use.trailing_ones() as usize;
        let bit = 1 << place;
        let start = slab.mapping.start() + place * slab.stride;
        let (floor, top) = (start + GUARD, start + slab.stride);
        let is_guarded = slab.guarded & bit != 0;
        slab.in_use |= bit;
        if slab.in_use == u64::MAX {
            slabs.with_room.remove(&key);
        }
        self.taken.fetch_add(1, Relaxed);
        let index = (key * STACKS_PER_SLAB + place) as u32;
        let valgrind_id = valgrind::register_stack(floor..top);
        Ok((Stack { source: self.clone(), floor, top, index, valgrind_id }, is_guarded))
    }

    /// Frees neighbours in one slab, given from the lowest to the highest.
    fn put_back(&self, run: &[Stack]) {
        let (first, last) = (&run[0], &run[run.len() - 1]);
        let bits = run.iter().fold(0, |bits, stack| bits | 1 << stack.place());
        run.iter().for_each(|stack| valgrind::deregister_stack(stack.valgrind_id));
        if run.len() < STACKS_PER_SLAB {
            // SAFETY: the slab stays mapped while our bits are set, and these stacks are no longer in use.
            // Both kinds of guard outlast the call.
            unsafe { memory::discard(first.floor..last.top) };
        }
        let mut slabs = unpoisoned(self.slabs.lock());
        self.taken.fetch_sub(run.len(), Relaxed);
        let slab = &mut slabs.all[first.slab()];
        slab.in_use &= !bits;
        if slab.in_use == 0 {
            // Unmapping is the only way to get the page tables back.
            slabs.with_room.remove(&first.slab());
            let empty = slabs.all.remove(first.slab());
            drop(slabs);
            drop(empty);
        } else {
            slabs.with_room.insert(first.slab());
        }
    }
}

/// Returns whether the guard took mappings of its own.
///
/// # Safety
/// The pages lie in a live mapping and hold nothing in use.
unsafe fn install_guard(pages: Range<usize>) -> io::Result<bool> {
    // SAFETY: the caller's promise. The advice also fails on locked memory, so a refusal falls through.
    if *HAS_GUARD_ADVICE && unsafe { memory::guard_by_advice(pages.clone()) }.is_ok() {
        return Ok(false);
    }
    let in_limit = PROTECTED.fetch_add(1, Relaxed) < *MOST_PROTECTED;
    // SAFETY: the caller's promise.
    if in_limit && unsafe { memory::guard_by_protection(pages) }.is_ok() {
        return Ok(true);
    }
    let guards = PROTECTED.fetch_sub(1, Relaxed) - 1;
    Err(io::Error::other(format!(
        "the guards of {guards} stacks have used up vm.max_map_count; raise it with sysctl, or use Linux \
         6.13 or later, whose guards take no mappings"
    )))
}

pub(super) fn no_address_space(error: io::Error) -> io::Error {
    let advice = "lower the stack size, or check `ulimit -v`, vm.overcommit_memory and vm.max_map_count";
    io::Error::new(error.kind(), format!("no address space for more stacks: {error}; {advice}"))
}

/// One stack. Only [`free`] gives its memory back. One that is dropped stays mapped until its source goes.
pub(super) struct Stack {
    source: Arc<Stacks>,
    floor: usize,
    top: usize,
    /// Its number among all the places in its source's slabs.
    index: u32,
    valgrind_id: u32,
}

impl Stack {
    pub(super) fn bounds(&self) -> Bounds {
        Bounds { floor: self.floor, top: self.top, size: self.source.size }
    }

    fn slab(&self) -> usize {
        self.index as usize / STACKS_PER_SLAB
    }

    fn place(&self) -> usize {
        self.index as usize % STACKS_PER_SLAB
    }

    fn is_just_below(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.source, &other.source)
            && self.slab() == other.slab()
            && self.index + 1 == other.index
    }
}

/// Gives the stacks' pages back. Neighbours share one system call, since each call interrupts the other cores.
///
/// # Safety
/// Nothing is running or suspended on them, and the C library no longer lists their descriptors.
pub(super) unsafe fn free(mut stacks: Vec<Stack>) {
    stacks.sort_unstable_by_key(|stack| stack.floor);
    stacks.chunk_by(Stack::is_just_below).for_each(|run| run[0].source.put_back(run));
}

/// Where a stack lies.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    floor: usize,
    top: usize,
    size: usize,
}

impl Bounds {
    /// As [`Stacks::size`].
    pub(crate) fn size(self) -> usize {
        self.size
    }

    pub(crate) fn guard_contains(self, address: usize) -> bool {
        (self.floor - GUARD..self.floor).contains(&address)
    }

    /// Everything above the guard, with the descriptor and the thread-locals.
    pub(crate) fn addresses(self) -> Range<usize> {
        self.floor..self.top
    }
}
