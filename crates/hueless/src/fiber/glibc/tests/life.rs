use std::collections::BTreeSet;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Barrier, mpsc};

use super::super::{ids, self_test};
use super::*;
use crate::fiber::{check, current_stack, is_fiber};

/// Runs a closure when the fiber that holds it retires.
struct AtExit(Option<Box<dyn FnOnce()>>);

impl Drop for AtExit {
    fn drop(&mut self) {
        self.0.take().unwrap()();
    }
}

fn at_exit(body: impl FnOnce() + 'static) {
    thread_local!(static AT_EXIT: Cell<Option<AtExit>> = const { Cell::new(None) });
    AT_EXIT.set(Some(AtExit(Some(Box::new(body)))));
}

fn is_blocked(signal: i32) -> bool {
    // SAFETY: the set is ours to write.
    unsafe {
        let mut mask = std::mem::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, std::ptr::null(), &mut mask);
        libc::sigismember(&mask, signal) == 1
    }
}

#[test]
fn the_self_test_passes() {
    assert_eq!(check(), Ok(()));
    assert!(self_test::layout_if_proven().is_some());
}

#[test]
fn stacks_are_counted_until_their_fibers_retire() {
    let stacks = Stacks::new(64 * 1024);
    assert!(fresh(&stacks, 0).is_empty());
    let mut fibers = fresh(&stacks, 150);
    assert_eq!(stacks.taken(), 150);
    retire_all(fibers.extract_if(.., |fiber| fiber.record().fiber().unwrap().id % 3 == 0).collect());
    assert_eq!(stacks.taken(), fibers.len());
    fibers.extend(fresh(&stacks, 60));
    retire_all(fibers.into_iter().map(|fiber| Coroutine::on(fiber, || ()).into_finished_fiber()).collect());
    assert_eq!(stacks.taken(), 0);
}

#[test]
fn a_fiber_has_all_the_room_that_was_asked_for() {
    on_a_fiber(|| {
        let (stack, local) = (current_stack().unwrap(), 0u8);
        let floor = stack.addresses().start;
        assert_eq!(stack.size(), STACK_SIZE);
        assert!((&raw const local).addr() - floor > STACK_SIZE - 1024);
        assert!(stack.guard_contains(floor - 1) && !stack.guard_contains(floor));
    });
}

#[test]
fn a_guard_still_faults_after_its_neighbours_were_freed_together() {
    let stacks = Stacks::new(STACK_SIZE);
    let mut fibers = fresh(&stacks, 4);
    retire_all(fibers.split_off(1));
    fibers.extend(fresh(&stacks, 3));
    let floor = fibers[2].inspect(|stack| stack.start).unwrap();
    // SAFETY: only the child is harmed.
    let status = status_of_child(|| unsafe {
        libc::signal(libc::SIGSEGV, libc::SIG_DFL);
        std::ptr::with_exposed_provenance::<i32>(floor - 4).read_volatile()
    });
    assert_eq!(libc::WTERMSIG(status), libc::SIGSEGV);
    retire_all(fibers);
}

#[test]
fn a_new_fiber_touches_at_most_two_pages() {
    let fibers = fresh(&Stacks::new(2 << 20), 8);
    let pages =
        |fiber: &Suspended| resident_pages(fiber.record().fiber().unwrap().stack.bounds().addresses());
    // A signal for another test's `setuid` may have deepened some.
    assert!(is_emulated() || fibers.iter().map(pages).min().unwrap() <= 2);
    retire_all(fibers);
}

#[test]
fn a_stack_too_large_for_the_address_space_names_the_limit() {
    let stacks = Stacks::new(1 << 60);
    let error = make(&stacks, 2, entry).unwrap_err();
    assert!(error.to_string().contains("no address space for more stacks"), "{error}");
    assert_eq!((stacks.taken(), check()), (0, Ok(())));
}

#[test]
fn live_fibers_have_distinct_ids_that_the_kernel_never_gives() {
    let fibers = fresh(&Stacks::new(STACK_SIZE), 100);
    let layout = self_test::layout_if_proven().unwrap();
    // SAFETY: the word is in the descriptor of a fiber that we hold.
    let id = |fiber: &Suspended| unsafe { layout.id_word(fiber.record().thread_pointer.get()).read() };
    let distinct: BTreeSet<_> = fibers.iter().map(id).filter(|id| ids::RANGE.contains(id)).collect();
    assert_eq!(distinct.len(), 100);
    retire_all(fibers);
}

#[test]
fn destructors_run_at_retirement_on_a_real_thread_with_the_makers_signal_mask() {
    let (sender, seen) = mpsc::channel();
    let coroutine = Coroutine::new(|| {
        at_exit(move || {
            // SAFETY: the set is ours to write.
            let error = unsafe {
                let mut cores = std::mem::zeroed();
                libc::pthread_getaffinity_np(libc::pthread_self(), size_of::<libc::cpu_set_t>(), &mut cores)
            };
            sender.send((is_fiber(), error, is_blocked(libc::SIGTERM))).unwrap();
        });
    });
    let fiber = coroutine.into_finished_fiber();
    assert!(seen.try_recv().is_err());
    retire_all(vec![fiber]);
    assert_eq!(seen.try_recv(), Ok((false, 0, false)));
    assert!(!is_blocked(libc::SIGTERM));
}

#[test]
fn destructors_in_one_batch_may_wait_for_each_other_and_use_fibers() {
    static ALL: Barrier = Barrier::new(4);
    static DONE: AtomicUsize = AtomicUsize::new(0);
    let body = || {
        at_exit(|| {
            ALL.wait();
            on_a_fiber(|| _ = DONE.fetch_add(1, Relaxed));
        });
    };
    retire_all((0..4).map(|_| Coroutine::new(body).into_finished_fiber()).collect());
    assert_eq!(DONE.load(Relaxed), 4);
}

#[test]
fn a_robust_mutex_that_a_destructor_leaves_locked_reports_its_dead_owner() {
    static mut MUTEX: libc::pthread_mutex_t = libc::PTHREAD_MUTEX_INITIALIZER;
    if is_emulated() {
        return;
    }
    // SAFETY: the mutex is initialised first, and only this test uses it.
    unsafe {
        let mut kind = std::mem::zeroed();
        libc::pthread_mutexattr_init(&mut kind);
        libc::pthread_mutexattr_setrobust(&mut kind, libc::PTHREAD_MUTEX_ROBUST);
        libc::pthread_mutex_init(&raw mut MUTEX, &kind);
        on_a_fiber(|| at_exit(|| _ = libc::pthread_mutex_lock(&raw mut MUTEX)));
        assert_eq!(libc::pthread_mutex_trylock(&raw mut MUTEX), libc::EOWNERDEAD);
    }
}
