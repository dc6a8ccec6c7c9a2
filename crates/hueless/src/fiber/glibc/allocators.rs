//! Recognises global allocators that keep a large heap for each thread.
//!
//! Being linked is not enough. An allocator is named only if a block from the global allocator proves to be its own.
#![allow(unsafe_code)]

use std::arch::naked_asm;
use std::ffi::{c_int, c_void};
use std::hint::black_box;

/// The address of a C function that may not be linked. `.weakref` makes only this reference weak. `.weak` would also
/// weaken the program's own after link-time optimisation, and the library would be left out.
macro_rules! optional {
    ($name:literal as $type:ty) => {{
        #[unsafe(naked)]
        extern "C" fn address() -> Option<$type> {
            #[cfg(target_arch = "x86_64")]
            naked_asm!(
                concat!(".ifndef .Lhueless_has_", $name, "; .Lhueless_has_", $name, ":"),
                concat!(".weakref hueless_weak_", $name, ", ", $name),
                ".endif",
                concat!("mov rax, [rip + hueless_weak_", $name, "@GOTPCREL]"),
                "ret",
            );
            #[cfg(target_arch = "aarch64")]
            naked_asm!(
                concat!(".ifndef .Lhueless_has_", $name, "; .Lhueless_has_", $name, ":"),
                concat!(".weakref hueless_weak_", $name, ", ", $name),
                ".endif",
                concat!("adrp x0, :got:hueless_weak_", $name),
                concat!("ldr x0, [x0, :got_lo12:hueless_weak_", $name, "]"),
                "ret",
            );
        }
        address()
    }};
}

type Owns = unsafe extern "C" fn(*const c_void) -> bool;
type Allocate = unsafe extern "C" fn(usize, c_int) -> *mut c_void;
type Free = unsafe extern "C" fn(*mut c_void, c_int);

type Block = [u64; 8];

pub(crate) fn allocator_with_thread_heaps() -> Option<&'static str> {
    let jemallocs = [
        optional!("_rjem_mallocx" as Allocate).zip(optional!("_rjem_dallocx" as Free)),
        optional!("mallocx" as Allocate).zip(optional!("dallocx" as Free)),
    ];
    if optional!("mi_is_in_heap_region" as Owns).is_some_and(is_mimalloc) {
        Some("mimalloc")
    } else {
        jemallocs.into_iter().flatten().any(is_jemalloc).then_some("jemalloc")
    }
}

fn new_block() -> Box<Block> {
    black_box(Box::default())
}

fn is_mimalloc(owns: Owns) -> bool {
    // SAFETY: the function accepts any address.
    unsafe { owns((&raw const *new_block()).cast()) }
}

/// jemalloc cannot safely be asked about a foreign block. But its thread cache gives out the last freed block first.
fn is_jemalloc((allocate, free): (Allocate, Free)) -> bool {
    // The cache is swept now and then, so one miss proves nothing.
    (0..4).any(|_| {
        let freed = (&raw const *new_block()).addr();
        // SAFETY: the block goes back to the allocator that it came from.
        unsafe {
            let block = allocate(size_of::<Block>(), 0);
            if !block.is_null() {
                free(block, 0);
            }
            block.addr() == freed
        }
    })
}
