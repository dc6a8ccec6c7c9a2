//! Ways to make this process fail. Most are stand-ins for libc's functions, which the linker prefers.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

static HAS_GUARD_ADVICE: AtomicBool = AtomicBool::new(true);
static HAS_MAPPINGS: AtomicBool = AtomicBool::new(true);
static HAS_PROC: AtomicBool = AtomicBool::new(true);
static THREADS_LEFT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Makes the kernel look older than Linux 6.13, so that guards take `mprotect`.
pub fn refuse_guard_advice() {
    HAS_GUARD_ADVICE.store(false, SeqCst);
}

/// Lets so many more threads start.
pub fn allow_threads(count: usize) {
    THREADS_LEFT.store(count, SeqCst);
}

/// It does not reach the allocator or std, which map by other names and abort if they cannot.
pub fn allow_mappings(allowed: bool) {
    HAS_MAPPINGS.store(allowed, SeqCst);
}

pub fn hide_proc() {
    HAS_PROC.store(false, SeqCst);
}

/// Runs `body` with room for at most so many descriptors beside the standard streams.
pub fn with_descriptors<T>(most: u64, body: impl FnOnce() -> T) -> T {
    let usual = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: Some(3 + most), ..usual }).unwrap();
    let output = body();
    setrlimit(Resource::Nofile, usual).unwrap();
    output
}

/// Makes the kernel look older than Linux 5.3, to this thread and to those that it starts.
pub fn refuse_pidfd() {
    refuse(libc::SYS_pidfd_open, None);
}

/// Fails the fibers' self-test as a strict sandbox would, for this thread and those that it starts.
pub fn refuse_handler_for_set_id() {
    refuse(libc::SYS_rt_sigaction, Some(33));
}

fn refuse(call: libc::c_long, first_argument: Option<u32>) {
    let step =
        |code: u32, skip_if_false, k| libc::sock_filter { code: code as u16, jt: 0, jf: skip_if_false, k };
    let (comparison, argument) = first_argument.map_or((libc::BPF_JGE, 0), |value| (libc::BPF_JEQ, value));
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, 3, call as u32),
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 16),
        step(libc::BPF_JMP | comparison | libc::BPF_K, 1, argument),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    rustix::thread::set_no_new_privs(true).unwrap();
    // SAFETY: the kernel only copies the filter, which outlives the call.
    let status = unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const filter) };
    assert_eq!(status, 0);
}

fn set_errno(error: c_int) {
    // SAFETY: it points to this thread's own variable.
    unsafe { *libc::__errno_location() = error };
}

/// # Safety
/// `F` is the type of a pointer to libc's function `name`.
unsafe fn real<F>(name: &CStr) -> F {
    // SAFETY: the name is a C string, and the caller vouches for the type.
    unsafe { std::mem::transmute_copy(&libc::dlsym(libc::RTLD_NEXT, name.as_ptr())) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madvise(start: *mut c_void, len: usize, advice: c_int) -> c_int {
    const MADV_GUARD_INSTALL: c_int = 102;
    const UNKNOWN_ADVICE: c_int = -1;
    type Madvise = unsafe extern "C" fn(*mut c_void, usize, c_int) -> c_int;

    let refused = advice == MADV_GUARD_INSTALL && !HAS_GUARD_ADVICE.load(SeqCst);
    // SAFETY: it has this type, and gets the caller's arguments or advice that it refuses.
    unsafe { real::<Madvise>(c"madvise")(start, len, if refused { UNKNOWN_ADVICE } else { advice }) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: *mut c_void,
    attributes: *mut c_void,
    start: *mut c_void,
    argument: *mut c_void,
) -> c_int {
    type Create = unsafe extern "C" fn(*mut c_void, *mut c_void, *mut c_void, *mut c_void) -> c_int;

    if THREADS_LEFT.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_err() {
        return libc::EAGAIN;
    }
    // SAFETY: it takes four pointers, and gets the caller's.
    unsafe { real::<Create>(c"pthread_create")(thread, attributes, start, argument) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap(
    start: *mut c_void,
    len: usize,
    access: c_int,
    flags: c_int,
    file: c_int,
    offset: libc::off_t,
) -> *mut c_void {
    if !HAS_MAPPINGS.load(SeqCst) {
        set_errno(libc::ENOMEM);
        return libc::MAP_FAILED;
    }
    // SAFETY: it is the same call by another name, and gets the caller's arguments.
    unsafe { libc::mmap64(start, len, access, flags, file, offset) }
}

/// The real one is variadic, which on 64-bit Linux passes a third integer in the same way.
#[unsafe(no_mangle)]
unsafe extern "C" fn open64(path: *const c_char, flags: c_int, mode: libc::mode_t) -> c_int {
    // SAFETY: the caller gives a C string.
    if !HAS_PROC.load(SeqCst) && unsafe { CStr::from_ptr(path) }.to_bytes().starts_with(b"/proc/") {
        set_errno(libc::ENOENT);
        return -1;
    }
    // SAFETY: it is the same call from the same directory, and gets the caller's arguments.
    unsafe { libc::openat64(libc::AT_FDCWD, path, flags, mode) }
}
