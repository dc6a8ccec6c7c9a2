//! Proves that identities work in this process, by taking one through its whole life.
#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::ptr::{self, NonNull};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, mem};

use super::descriptor::Layout;
use super::{Failure, arch, birth, retirement, set_id};
use crate::fiber::record::Record;
use crate::fiber::{Stacks, Suspended, as_carrier, current_stack, is_fiber, switch};
use crate::sys::sync::unpoisoned;
use crate::sys::unhooked::Mutex;

const STACK_SIZE: usize = 128 * 1024;

static OUTCOME: OnceLock<Result<Layout, &'static str>> = OnceLock::new();
/// Held during the test. It keeps the fibers of earlier attempts that found no thread to retire on.
static UNRETIRED: Mutex<Vec<Suspended>> = Mutex::new(Vec::new());
static DESTRUCTOR_RAN: AtomicBool = AtomicBool::new(false);

pub(super) fn layout_if_proven() -> Option<Layout> {
    OUTCOME.get()?.ok()
}

/// Runs the test, unless it has already come to an end.
pub(super) fn proven_layout() -> Result<Layout, Failure> {
    if let Some(outcome) = OUTCOME.get() {
        return outcome.map_err(Failure::Unsupported);
    }
    let mut unretired = unpoisoned(UNRETIRED.lock());
    let outcome = match OUTCOME.get() {
        Some(&outcome) => outcome,
        None => match run(&mut unretired) {
            Ok(layout) => Ok(layout),
            Err(Failure::Unsupported(cause)) => Err(cause),
            Err(transient) => return Err(transient),
        },
    };
    OUTCOME.get_or_init(|| outcome).map_err(Failure::Unsupported)
}

fn require(holds: bool, cause: &'static str) -> Result<(), Failure> {
    if holds { Ok(()) } else { Err(Failure::Unsupported(cause)) }
}

fn run(unretired: &mut Vec<Suspended>) -> Result<Layout, Failure> {
    require(
        !cfg!(target_feature = "crt-static"),
        "fibers need glibc as a shared library, and this program is linked statically",
    )?;
    require(!has_shadow_stack(), "fibers cannot switch a hardware shadow stack, and this process has one")?;
    arch::detect_features();
    let layout = Layout::find()?;
    set_id::install_relay(layout)?;

    let fiber = birth::make(layout, &Stacks::new(STACK_SIZE), 1, examine)?.remove(0);
    let (fiber, verdict) = visit(fiber);
    unretired.push(fiber);
    DESTRUCTOR_RAN.store(false, Relaxed);
    // SAFETY: `examine` owns nothing at its switch.
    let (left, error) = unsafe { retirement::retire_with(layout, mem::take(unretired)) };
    *unretired = left;
    verdict?;
    if let Some(error) = error {
        let is_shortage = matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::OutOfMemory);
        require(is_shortage, "the system refuses the `clone` call that ends a fiber")?;
        return Err(error.into());
    }
    require(DESTRUCTOR_RAN.load(Relaxed), "a fiber's thread-local destructors did not run")?;

    // SAFETY: the handler only writes a thread-local.
    match unsafe { libc::pthread_atfork(None, None, Some(forget_carrier)) } {
        0 => Ok(layout),
        error => Err(io::Error::from_raw_os_error(error).into()),
    }
}

/// After `fork` the child's only thread is the identity that called it, with a real id. glibc may give the carrier's
/// stack and thread-locals to a new thread, so a fiber must not use them again.
extern "C" fn forget_carrier() {
    Record::current().carrier.set(ptr::null());
}

/// A switch returns to another caller than the one on the shadow stack, which would be a fault.
fn has_shadow_stack() -> bool {
    let mut features = 0u64;
    #[cfg(target_arch = "x86_64")]
    let (call, request) = (libc::SYS_arch_prctl, 0x5005); // ARCH_SHSTK_STATUS
    #[cfg(target_arch = "aarch64")]
    let (call, request) = (libc::SYS_prctl, 74); // PR_GET_SHADOW_STACK_STATUS
    // SAFETY: the request only writes `features`. Older kernels refuse it.
    unsafe { libc::syscall(call, request, &raw mut features, 0usize, 0usize, 0usize) };
    features & 1 != 0
}

/// What tells one identity from another.
#[derive(Clone, Copy, PartialEq)]
struct Identity {
    pthread: libc::pthread_t,
    errno: usize,
    record: usize,
}

impl Identity {
    #[inline(never)]
    fn current() -> Self {
        // SAFETY: neither call can fail.
        let (pthread, errno) = unsafe { (libc::pthread_self(), libc::__errno_location().addr()) };
        Self { pthread, errno, record: ptr::from_ref(Record::current()).addr() }
    }
}

/// What the carrier lends to the fiber.
struct Exam {
    carrier: Identity,
    /// A recursive mutex.
    mutex: UnsafeCell<libc::pthread_mutex_t>,
    verdict: Cell<Result<(), Failure>>,
}

/// Switches to the fiber and back.
fn visit(fiber: Suspended) -> (Suspended, Result<(), Failure>) {
    let exam = Exam {
        carrier: Identity::current(),
        mutex: UnsafeCell::new(libc::PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP),
        verdict: Cell::new(Ok(())),
    };
    // SAFETY: `examine` expects an `Exam`, and switches straight back.
    let (fiber, _) = unsafe { switch(fiber, NonNull::from(&exam).cast()) };
    let is_back = Identity::current() == exam.carrier && !is_fiber();
    (fiber, exam.verdict.into_inner().and(require(is_back, "a switch did not restore the thread pointer")))
}

unsafe extern "C" fn examine(carrier: Suspended, message: NonNull<()>) -> ! {
    // SAFETY: `visit` sent its exam, and waits for the switch below.
    let exam = unsafe { message.cast::<Exam>().as_ref() };
    exam.verdict.set(check_thread_locals(exam).and_then(|()| check_owner(exam)).and_then(|()| check_stack()));
    // SAFETY: this is still the carrier's kernel thread.
    let _ = unsafe { switch(carrier, message) };
    std::process::abort()
}

fn check_thread_locals(exam: &Exam) -> Result<(), Failure> {
    struct Destructor;

    impl Drop for Destructor {
        fn drop(&mut self) {
            DESTRUCTOR_RAN.store(!is_fiber(), Relaxed);
        }
    }

    thread_local!(static DESTRUCTOR: Destructor = const { Destructor });

    let (own, carrier) = (Identity::current(), exam.carrier);
    let differs =
        own.pthread != carrier.pthread && own.errno != carrier.errno && own.record != carrier.record;
    require(differs && is_fiber(), "a fiber did not get thread-locals of its own")?;
    DESTRUCTOR.with(|_| ());
    require(as_carrier(Identity::current) == carrier, "a fiber could not reach its carrier's thread-locals")
}

/// The fiber's id must be what a mutex records, and must keep the carrier out.
fn check_owner(exam: &Exam) -> Result<(), Failure> {
    /// The place of `__owner` among the mutex's words, which is part of glibc's ABI.
    const OWNER: usize = 2;
    let (mutex, id) = (exam.mutex.get(), Record::current().fiber().map(|fiber| fiber.id));
    let address = mutex.expose_provenance();
    // SAFETY: the mutex is initialised, stays in place, and only this kernel thread uses it.
    let holds = unsafe {
        let try_lock = move || libc::pthread_mutex_trylock(ptr::with_exposed_provenance_mut(address));
        [try_lock(), try_lock(), as_carrier(try_lock)] == [0, 0, libc::EBUSY]
            && Some(mutex.cast::<u32>().add(OWNER).read()) == id
            && [(); 2].map(|()| libc::pthread_mutex_unlock(mutex)) == [0, 0]
    };
    require(holds, "the C library's locks do not tell a fiber from its carrier")
}

fn check_stack() -> Result<(), Failure> {
    let (mut floor, mut size) = (ptr::null_mut(), 0);
    // SAFETY: the attributes are read only after a success.
    unsafe {
        let mut attributes = mem::zeroed();
        match libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) {
            0 => {
                libc::pthread_attr_getstack(&attributes, &mut floor, &mut size);
                libc::pthread_attr_destroy(&mut attributes);
            }
            libc::ENOMEM => return Err(io::Error::from_raw_os_error(libc::ENOMEM).into()),
            _ => {}
        }
    }
    let is_ours =
        current_stack().is_some_and(|stack| stack.addresses() == (floor.addr()..floor.addr() + size));
    require(is_ours, "`pthread_getattr_np` does not find a fiber's stack")
}
