//! Tells a wait for one of std's locks from any other wait on a futex, by the address of the call.
//!
//! `install` has each lock wait once, and notes where that call came from. A long wait for a lock can then be
//! reported, while one for a message is only idle. If two kinds call from one place, neither is named.

use std::cell::Cell;
use std::hint::black_box;
use std::mem::ManuallyDrop;
use std::sync::{Condvar, Mutex, OnceLock, RwLock};
use std::time::Duration;

use hueless::report::WaitKind;

static KNOWN: OnceLock<Vec<(usize, WaitKind)>> = OnceLock::new();

type Release = Box<dyn FnOnce()>;

thread_local! {
    /// What lets the wait that is being probed go on. Any thread may look, so it has no destructor to register.
    static RELEASE: ManuallyDrop<Cell<Option<Release>>> = const { ManuallyDrop::new(Cell::new(None)) };
    static CALLER: Cell<Option<usize>> = const { Cell::new(None) };
}

pub(super) fn kind_of(caller: usize) -> WaitKind {
    let known = KNOWN.get().into_iter().flatten().find(|(address, _)| *address == caller);
    known.map_or(WaitKind::Futex, |&(_, kind)| kind)
}

/// Returns true if this call is the probed one, which is then not to wait.
#[cold]
pub(super) fn answer_probe(caller: usize) -> bool {
    let Some(release) = RELEASE.with(|release| release.take()) else { return false };
    CALLER.set(Some(caller));
    release();
    true
}

/// Runs `wait`, and drops `held` as soon as that calls the kernel.
fn probe<T>(held: impl Sized + 'static, wait: impl FnOnce() -> T) -> Option<usize> {
    RELEASE.with(|release| release.set(Some(Box::new(|| drop(held)))));
    drop(wait());
    RELEASE.with(|release| release.take());
    CALLER.take()
}

/// Returns false if std's futex calls do not reach our hook.
pub(super) fn learn() -> bool {
    static MUTEX: Mutex<()> = Mutex::new(());
    static RW_LOCK: RwLock<()> = RwLock::new(());
    let (mutex, rw_lock, condvar) = (black_box(&MUTEX), black_box(&RW_LOCK), Condvar::new());
    // This one ends by itself. The others would hang if they were not caught.
    let Some(timed) =
        probe((), || mutex.lock().map(|guard| condvar.wait_timeout(guard, Duration::ZERO).is_ok()))
    else {
        return false;
    };
    let seen = [
        (Some(timed), WaitKind::Condvar),
        (probe((), || mutex.lock().map(|guard| condvar.wait(guard).is_ok())), WaitKind::Condvar),
        (probe(mutex.lock(), || mutex.lock()), WaitKind::Mutex),
        (probe(rw_lock.write(), || rw_lock.read()), WaitKind::ReadLock),
        (probe(rw_lock.read(), || rw_lock.write()), WaitKind::WriteLock),
        (probe((), || std::thread::park_timeout(Duration::ZERO)), WaitKind::Futex),
    ];
    let is_telling =
        |&(address, kind): &(_, _)| seen.iter().all(|other| other.0 != address || other.1 == kind);
    KNOWN.get_or_init(|| {
        seen.into_iter().filter(is_telling).filter_map(|(address, kind)| Some((address?, kind))).collect()
    });
    true
}
