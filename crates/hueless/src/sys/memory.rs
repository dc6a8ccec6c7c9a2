//! Address space: reserve it, guard it, give its pages back.
#![allow(unsafe_code)]

use std::io;
use std::ops::Range;

pub(crate) fn page_size() -> usize {
    rustix::param::page_size()
}

/// Readable and writable address space that costs nothing until it is touched.
pub(crate) struct Mapping(Range<usize>);

impl Mapping {
    pub(crate) fn new(len: usize) -> io::Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a new anonymous mapping, placed by the kernel, overlaps nothing.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), len, access, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // A huge page would make each stack cost its full size. Kernels without them refuse the advice.
        #[cfg(target_os = "linux")]
        // SAFETY: the advice changes no contents.
        unsafe {
            libc::madvise(start, len, libc::MADV_NOHUGEPAGE);
        }
        let start = start.expose_provenance();
        Ok(Self(start..start + len))
    }

    pub(crate) fn start(&self) -> usize {
        self.0.start
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: we own the range. Whoever used addresses in it promised to stop before this drop.
        unsafe { libc::munmap(pointer(&self.0), self.0.len()) };
    }
}

fn pointer(range: &Range<usize>) -> *mut libc::c_void {
    std::ptr::with_exposed_provenance_mut(range.start)
}

fn checked(status: libc::c_int) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Whether [`guard_by_advice`] works here (Linux 6.13 and later).
///
/// Emulators accept any advice and ignore it, so the guard is tried: the kernel must fail to read it.
/// A call that takes a path would not do, since valgrind reads that first and dies.
pub(crate) fn has_guard_advice() -> bool {
    const MADV_POPULATE_READ: libc::c_int = 22;
    let Ok(page) = Mapping::new(page_size()) else { return false };
    // SAFETY: nothing else knows of the page.
    unsafe {
        guard_by_advice(page.0.clone()).is_ok()
            && checked(libc::madvise(pointer(&page.0), page.0.len(), MADV_POPULATE_READ))
                .is_err_and(|error| error.raw_os_error() == Some(libc::EFAULT))
    }
}

/// Makes any access to `pages` fault, without splitting their mapping.
///
/// # Safety
/// The pages lie in a live [`Mapping`] and hold nothing in use.
pub(crate) unsafe fn guard_by_advice(pages: Range<usize>) -> io::Result<()> {
    const MADV_GUARD_INSTALL: libc::c_int = 102;
    if !cfg!(target_os = "linux") {
        return Err(io::ErrorKind::Unsupported.into());
    }
    // SAFETY: the caller's promise.
    checked(unsafe { libc::madvise(pointer(&pages), pages.len(), MADV_GUARD_INSTALL) })
}

/// Makes any access to `pages` fault, at the price of two of the process's mappings.
///
/// # Safety
/// As for [`guard_by_advice`].
pub(crate) unsafe fn guard_by_protection(pages: Range<usize>) -> io::Result<()> {
    // SAFETY: the caller's promise.
    checked(unsafe { libc::mprotect(pointer(&pages), pages.len(), libc::PROT_NONE) })
}

/// Gives `pages` back to the system. They stay mapped, and their contents are lost. Only Linux has stacks to give.
///
/// # Safety
/// As for [`guard_by_advice`].
pub(crate) unsafe fn discard(pages: Range<usize>) {
    // SAFETY: the caller's promise. A failure (locked memory) only leaves the pages resident.
    unsafe { libc::madvise(pointer(&pages), pages.len(), libc::MADV_DONTNEED) };
}

/// Makes `pages` resident in one call, which is cheaper than a fault for each. Kernels before 5.14 refuse.
#[cfg(target_os = "linux")]
#[allow(dead_code, reason = "only where there are fibers")]
pub(crate) fn populate(pages: Range<usize>) {
    // SAFETY: the advice changes no contents.
    unsafe { libc::madvise(pointer(&pages), pages.len(), libc::MADV_POPULATE_WRITE) };
}

/// Whether the page that starts at `address` is in memory. It says yes if the system does not tell.
pub(crate) fn is_resident(address: usize) -> bool {
    let mut state = 1;
    // SAFETY: the call writes one byte for the one page.
    unsafe { libc::mincore(std::ptr::with_exposed_provenance_mut(address), 1, &raw mut state) };
    state & 1 == 1
}

/// Has glibc give back the free pages inside its heaps. By itself it gives back only those at their ends, so one
/// block that stays would keep a whole burst resident. Other allocators need no telling.
pub(crate) fn trim_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it touches only free blocks, under the allocator's locks.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// How many mappings a process may have, where the system limits that.
pub(crate) fn mapping_limit() -> Option<usize> {
    /// The kernel's default, for a process that cannot see `/proc`.
    const USUAL: usize = 65_530;
    let setting = || std::fs::read_to_string("/proc/sys/vm/max_map_count").ok()?.trim().parse().ok();
    cfg!(target_os = "linux").then(|| setting().unwrap_or(USUAL))
}

#[cfg(all(test, not(hueless_loom)))]
mod tests {
    use super::*;

    #[test]
    fn guard_advice_is_found_exactly_where_it_stops_a_read() {
        let (page, (_reader, writer)) = (Mapping::new(page_size()).unwrap(), io::pipe().unwrap());
        // SAFETY: nothing else knows of the page, and `write` only reads it, or fails.
        let is_guarded = unsafe {
            let _ = guard_by_advice(page.0.clone());
            libc::write(std::os::fd::AsRawFd::as_raw_fd(&writer), pointer(&page.0), 1) < 0
        };
        assert_eq!(has_guard_advice(), is_guarded);
    }
}
