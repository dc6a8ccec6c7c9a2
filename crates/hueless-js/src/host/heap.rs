//! Tunes glibc's `malloc` for a process that is given over to one program. Elsewhere it does nothing.
#![allow(unsafe_code)]

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(crate) use glibc::{share_one_arena, watch_growth};

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn share_one_arena() {}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn watch_growth() -> impl FnMut() {
    || ()
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use libc::{c_int, c_void};

    const HUGE_PAGE: usize = 2 << 20;
    /// A heap that has grown by less keeps small pages, so a small script stays small.
    const SMALL: usize = HUGE_PAGE;
    /// A larger one grows by this much at a time, so that most of it is advised before it is touched.
    const STEP: c_int = 16 << 20;

    fn set(parameter: c_int, value: c_int) {
        // SAFETY: it takes two numbers, and stores one under the main arena's lock.
        unsafe { libc::mallopt(parameter, value) };
    }

    fn end_of_heap() -> *mut c_void {
        // SAFETY: an increment of zero changes nothing.
        unsafe { libc::sbrk(0) }
    }

    /// glibc grows any other thread's heap by one page and one system call at a time, and a script allocates
    /// nearly everything on its engine's thread. It has no effect once the process has made nine arenas.
    pub(crate) fn share_one_arena() {
        set(libc::M_ARENA_MAX, 1);
    }

    /// Gives a function to call now and then, which asks for huge pages as the heap grows. QuickJS never moves
    /// its objects, so in a large heap it otherwise spends much of its time on faults and on the TLB.
    pub(crate) fn watch_growth() -> impl FnMut() {
        let start = end_of_heap().map_addr(|address| address.wrapping_add(SMALL) & !(HUGE_PAGE - 1));
        let mut advised = None;
        move || {
            let length = end_of_heap().addr().saturating_sub(start.addr());
            if length < SMALL || advised == Some(length) {
                return;
            }
            if advised.replace(length).is_none() {
                set(libc::M_TOP_PAD, STEP);
                // Setting that stops glibc from raising these two by itself.
                set(libc::M_MMAP_THRESHOLD, STEP);
                set(libc::M_TRIM_THRESHOLD, 2 * STEP);
            }
            // SAFETY: this advice changes no byte, and only fails if the heap has shrunk meanwhile.
            unsafe { libc::madvise(start, length, libc::MADV_HUGEPAGE) };
        }
    }
}
