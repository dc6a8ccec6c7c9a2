//! Guarded stacks, carved from large mappings.
//!
//! ```text
//!  a slab:  | guard | stack 0 <- | guard | stack 1 <- | ... | guard | stack 63 <- |
//! ```
#![allow(unsafe_code)]

pub(crate) mod overflow;

use std::collections::BTreeSet;
use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock, Mutex};

use corosensei::stack::StackPointer;
use corosensei::stack::valgrind::ValgrindStackRegistration;
use slab::Slab;

use crate::sys::memory::{self, CACHE_LINE, Mapping};
use crate::sys::sync::unpoisoned;

/// C code may skip a guard of one page with a single large frame.
const GUARD: usize = 64 * 1024;
const STACKS_PER_SLAB: usize = u64::BITS as usize;
/// Stack tops are spread over this many cache lines, or all would compete for one cache set.
const COLOURS: usize = 16;

static HAS_GUARD_ADVICE: LazyLock<bool> = LazyLock::new(memory::has_guard_advice);

/// Guards made with `mprotect`, in the whole process.
static PROTECTED: AtomicUsize = AtomicUsize::new(0);
/// Each takes two mappings. An eighth of the limit is left for the allocator and for threads.
static MOST_PROTECTED: LazyLock<usize> =
    LazyLock::new(|| memory::mapping_limit().map_or(usize::MAX, |limit| (limit - limit / 8) / 2));

/// The source of one runtime's stacks.
pub(crate) struct Stacks {
    size: usize,
    shelves: Mutex<Shelves>,
    /// Outside the lock, which is held across system calls, since the monitor reads it.
    taken: AtomicUsize,
}

#[derive(Default)]
struct Shelves {
    slabs: Slab<StackSlab>,
    /// Slabs with a free stack. The lowest is used first, so that the others can empty.
    with_room: BTreeSet<usize>,
}

struct StackSlab {
    mapping: Mapping,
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
        Arc::new(Self { size, shelves: Mutex::default(), taken: AtomicUsize::new(0) })
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// How many stacks exist.
    pub(crate) fn taken(&self) -> usize {
        self.taken.load(Relaxed)
    }

    /// A stack with no resident pages. The error says which limit was met.
    pub(crate) fn take(self: &Arc<Self>) -> io::Result<Stack> {
        let mut shelves = unpoisoned(self.shelves.lock());
        let slab_key = match shelves.with_room.first() {
            Some(&key) => key,
            None => {
                let mapping =
                    Mapping::new(STACKS_PER_SLAB * (GUARD + self.size)).map_err(no_address_space)?;
                let key = shelves.slabs.insert(StackSlab { mapping, in_use: 0, guarded: 0, protected: 0 });
                shelves.with_room.insert(key);
                key
            }
        };
        let slab = &mut shelves.slabs[slab_key];
        let place = slab.in_use.trailing_ones() as usize;
        let bit = 1 << place;
        let start = slab.mapping.start() + place * (GUARD + self.size);
        if slab.guarded & bit == 0 {
            // SAFETY: the range is in the slab's mapping, below a stack that nobody has had yet.
            let by_protection = unsafe { install_guard(start..start + GUARD) }?;
            slab.guarded |= bit;
            slab.protected |= if by_protection { bit } else { 0 };
        }
        slab.in_use |= bit;
        if slab.in_use == u64::MAX {
            shelves.with_room.remove(&slab_key);
        }
        self.taken.fetch_add(1, Relaxed);
        let floor = std::ptr::without_provenance_mut(start + GUARD);
        let _valgrind = ValgrindStackRegistration::new(floor, self.size);
        Ok(Stack { source: self.clone(), start, slab_key: slab_key as u32, place: place as u8, _valgrind })
    }

    fn put_back(&self, slab_key: usize, place: u8) {
        let mut shelves = unpoisoned(self.shelves.lock());
        self.taken.fetch_sub(1, Relaxed);
        let slab = &mut shelves.slabs[slab_key];
        slab.in_use &= !(1 << place);
        if slab.in_use == 0 {
            // Unmapping is the only way to get the page tables back.
            shelves.with_room.remove(&slab_key);
            let empty = shelves.slabs.remove(slab_key);
            drop(shelves);
            drop(empty);
        } else {
            shelves.with_room.insert(slab_key);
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

fn no_address_space(error: io::Error) -> io::Error {
    let advice = "lower the stack size, or check `ulimit -v`, vm.overcommit_memory and vm.max_map_count";
    io::Error::new(error.kind(), format!("no address space for more stacks: {error}; {advice}"))
}

/// One stack. Dropping it gives its pages back, so nothing may be left running or suspended on it.
pub(crate) struct Stack {
    source: Arc<Stacks>,
    /// The lowest address of the guard.
    start: usize,
    slab_key: u32,
    place: u8,
    /// Or valgrind takes a switch to a nearby stack for one large frame, and marks all between as unused.
    _valgrind: ValgrindStackRegistration,
}

impl Stack {
    pub(crate) fn bounds(&self) -> Bounds {
        Bounds { floor: self.start + GUARD, top: self.start + GUARD + self.source.size }
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        let bounds = self.bounds();
        // SAFETY: the slab stays mapped while our bit is set, and the stack is no longer in use.
        unsafe { memory::discard(bounds.floor..bounds.top) };
        self.source.put_back(self.slab_key as usize, self.place);
    }
}

// SAFETY: the range is ours alone until we drop, its lowest part is a guard, and both ends are aligned.
unsafe impl corosensei::stack::Stack for Stack {
    fn base(&self) -> StackPointer {
        let colour = usize::from(self.place) % COLOURS * CACHE_LINE;
        StackPointer::new(self.bounds().top - colour).expect("a mapping is not at address zero")
    }

    fn limit(&self) -> StackPointer {
        StackPointer::new(self.start).expect("a mapping is not at address zero")
    }
}

/// The usable addresses of a stack.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    floor: usize,
    top: usize,
}

impl Bounds {
    pub(crate) fn size(self) -> usize {
        self.top - self.floor
    }

    pub(crate) fn guard_contains(self, address: usize) -> bool {
        (self.floor - GUARD..self.floor).contains(&address)
    }

    /// Gives back the whole pages below `address`, if that is in this stack. It need not be: user code
    /// may have moved to a stack of its own.
    ///
    /// # Safety
    /// The stack is alive, and holds nothing in use below `address`.
    pub(crate) unsafe fn discard_below(self, address: usize) {
        let end = address / memory::page_size() * memory::page_size();
        if self.floor < end && address < self.top {
            // SAFETY: the caller's promise.
            unsafe { memory::discard(self.floor..end) };
        }
    }
}
