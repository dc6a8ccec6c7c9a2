//! Checks that the hooks can work, and turns them on.

use std::ffi::{CStr, c_void};
use std::hint::black_box;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32};
use std::sync::{Mutex, PoisonError};
use std::{mem, process};

use hueless::__std_calls::{self as runtime, Call, Unhooked};

use super::{futex, loader, signals, symbols, time, waiters};

const OFF: u8 = 0;
/// `install` is making calls of its own, to see what std does with them.
const PROBING: u8 = 1;
const ON: u8 = 2;
/// This is the child of a `fork`, which has the parent's tables and none of its other threads.
const FORKED: u8 = 3;

static STATE: AtomicU8 = AtomicU8::new(OFF);
static PROCESS: AtomicU32 = AtomicU32::new(0);

#[inline(always)]
pub(super) fn is_on() -> bool {
    STATE.load(Acquire) == ON
}

#[inline(always)]
pub(super) fn is_probing() -> bool {
    STATE.load(Acquire) == PROBING
}

/// No handler runs in the child of a `vfork` or a raw `clone`, which may even share our memory.
pub(super) fn is_own_process() -> bool {
    process::id() == PROCESS.load(Relaxed)
}

/// `None` if the caller must not park.
#[inline(always)]
pub(super) fn begin_call() -> Option<Call> {
    is_on().then(Call::begin)?.filter(|_| is_own_process() && !loader::is_under_way())
}

pub(super) fn has_been_on() -> bool {
    STATE.load(Acquire) >= ON
}

pub(crate) fn install() -> Result<(), String> {
    static INSTALLING: Mutex<()> = Mutex::new(());
    let _unhooked = Unhooked::begin();
    if STATE.load(Acquire) == FORKED {
        return Err("this process is the child of a `fork`".to_owned());
    }
    runtime::check_fibers().map_err(|cause| format!("there are no fibers, since {cause}"))?;
    let _alone = INSTALLING.lock().unwrap_or_else(PoisonError::into_inner);
    if is_on() {
        return Ok(());
    }
    check_symbols()?;
    check_allocator()?;
    waiters::open().map_err(|error| format!("no epoll instance can be made: {error}"))?;
    STATE.store(PROBING, Release);
    let is_caught = futex::learn() && time::learn();
    STATE.store(OFF, Release);
    if !is_caught {
        return Err("this version of std does not reach the kernel through the C library".to_owned());
    }
    extern "C" fn in_child() {
        STATE.store(FORKED, Release);
    }
    // SAFETY: the handler is async-signal-safe.
    if unsafe { libc::pthread_atfork(None, None, Some(in_child)) } != 0 {
        return Err("there is no memory for a `fork` handler".to_owned());
    }
    PROCESS.store(process::id(), Relaxed);
    STATE.store(ON, Release);
    signals::wrap_all();
    Ok(())
}

fn check_symbols() -> Result<(), String> {
    symbols::first_missing().map_or(Ok(()), |name| {
        Err(format!(
            "calls of `{}` do not reach hueless-std. It has to be linked into the executable, not a shared \
             library, and no other crate may define that symbol",
            name.to_string_lossy()
        ))
    })
}

/// A fiber that parked inside an allocator could hold it against the scheduler. glibc's makes no call that we hook.
fn check_allocator() -> Result<(), String> {
    if library_of(c"malloc") != library_of(c"gnu_get_libc_version") {
        return Err("`malloc` has been replaced, and a task could park inside it".to_owned());
    }
    if !runtime::is_allocator_wrapped() && !allocates_with_malloc() {
        let remedy = "Wrap it in `hueless::alloc::PerWorker`";
        return Err(format!("a task could park inside the global allocator. {remedy}"));
    }
    Ok(())
}

fn library_of(symbol: &CStr) -> *mut c_void {
    // SAFETY: all zeroes is a valid `Dl_info`, and `dladdr` accepts any address.
    unsafe {
        let mut found: libc::Dl_info = mem::zeroed();
        libc::dladdr(libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr()), &mut found);
        found.dli_fbase
    }
}

/// glibc gives out the last freed block first. It may merge or move one, so a single miss proves nothing.
fn allocates_with_malloc() -> bool {
    (0..8).any(|_| {
        let freed = (&raw const *black_box(Box::new([0u64; 8]))).addr();
        // SAFETY: the block goes back to where it came from.
        unsafe {
            let block = black_box(libc::malloc(size_of::<[u64; 8]>()));
            libc::free(block);
            block.addr() == freed
        }
    })
}
