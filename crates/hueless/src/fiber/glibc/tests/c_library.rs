use std::ffi::{c_int, c_void};
use std::net::ToSocketAddrs;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize};
use std::{mem, ptr};

use super::*;
use crate::fiber::{as_carrier, current_stack, is_fiber};

/// Sets the group to what it is, on every thread.
fn set_group() {
    // SAFETY: neither call touches our memory.
    assert_eq!(unsafe { libc::setgid(libc::getgid()) }, 0);
}

#[test]
fn errno_is_the_fibers_own() {
    static NEXT: AtomicI32 = AtomicI32::new(1000);
    // SAFETY: `errno` is this identity's.
    interleaved(|| unsafe {
        assert_eq!(*libc::__errno_location(), 0);
        let own = NEXT.fetch_add(1, Relaxed);
        *libc::__errno_location() = own;
        pause();
        assert_eq!(*libc::__errno_location(), own);
    });
}

#[test]
fn a_recursive_mutex_belongs_to_the_fiber_on_any_carrier() {
    static mut MUTEX: libc::pthread_mutex_t = libc::PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    static IS_HELD: AtomicBool = AtomicBool::new(false);
    // SAFETY: the mutex is initialised, and stays in place.
    interleaved(|| unsafe {
        while libc::pthread_mutex_trylock(&raw mut MUTEX) != 0 {
            pause();
        }
        assert!(!IS_HELD.swap(true, Relaxed));
        pause();
        assert_eq!(libc::pthread_mutex_trylock(&raw mut MUTEX), 0);
        IS_HELD.store(false, Relaxed);
        assert_eq!([(); 2].map(|()| libc::pthread_mutex_unlock(&raw mut MUTEX)), [0, 0]);
    });
}

#[test]
fn the_child_of_a_fork_is_a_plain_thread_that_can_start_others() {
    // Of glibc's threads, since std's take locks that another test may have held at the fork.
    extern "C" fn set_group_too(_: *mut c_void) -> *mut c_void {
        set_group();
        ptr::null_mut()
    }
    on_a_fiber(|| {
        // SAFETY: the thread is joined, and shares nothing.
        let status = status_of_child(|| unsafe {
            let mut thread = 0;
            // qemu cannot start a thread after a fork.
            if !is_emulated() {
                assert_eq!(libc::pthread_create(&mut thread, ptr::null(), set_group_too, ptr::null_mut()), 0);
                libc::pthread_join(thread, ptr::null_mut());
            }
            if is_fiber() { 1 } else { 7 }
        });
        assert_eq!((libc::WEXITSTATUS(status), is_fiber()), (7, true));
    });
}

#[test]
fn a_command_runs_with_and_without_pre_exec() {
    interleaved(|| {
        pause();
        let mut command = Command::new("true");
        assert!(command.status().unwrap().success());
        // SAFETY: the hook does nothing.
        assert!(unsafe { command.pre_exec(|| Ok(())) }.status().unwrap().success());
    });
}

#[test]
fn abort_and_exit_end_the_process_from_a_fiber() {
    let in_child = |body: fn()| {
        let mut coroutine = Coroutine::new(body);
        let status = status_of_child(|| coroutine.resume().into());
        retire_all(coroutine.fiber.into_iter().collect());
        status
    };
    assert_eq!(libc::WTERMSIG(in_child(|| std::process::abort())), libc::SIGABRT);
    // SAFETY: only the child ends.
    assert_eq!(libc::WEXITSTATUS(in_child(|| unsafe { libc::exit(9) })), 9);
}

#[test]
fn a_signal_that_a_fiber_sends_itself_is_handled_on_it() {
    thread_local!(static HANDLED: Cell<u8> = const { Cell::new(0) });
    extern "C" fn count(_: c_int) {
        HANDLED.set(HANDLED.get() + u8::from(current_stack().is_some()));
    }
    // SAFETY: the handler only uses thread-locals that need no set-up.
    on_a_fiber(|| unsafe {
        let signal = libc::SIGRTMIN() + 5;
        libc::signal(signal, count as *const () as usize);
        assert_eq!([libc::raise(signal), libc::pthread_kill(libc::pthread_self(), signal)], [0, 0]);
        assert_eq!(HANDLED.get(), 2);
    });
}

/// libgomp has initial-exec thread-locals, which the loader sets up in every thread that exists.
#[test]
fn a_library_loaded_after_birth_has_thread_locals_for_each_fiber() {
    static NEXT: AtomicI32 = AtomicI32::new(40);
    // SAFETY: these are the functions' signatures.
    interleaved(|| unsafe {
        let library = libc::dlopen(c"libgomp.so.1".as_ptr(), libc::RTLD_NOW);
        if library.is_null() {
            return eprintln!("skipped, since libgomp is not installed");
        }
        let set: extern "C" fn(c_int) = mem::transmute(libc::dlsym(library, c"omp_set_num_threads".as_ptr()));
        let get: extern "C" fn() -> c_int =
            mem::transmute(libc::dlsym(library, c"omp_get_max_threads".as_ptr()));
        let own = NEXT.fetch_add(1, Relaxed);
        set(own);
        pause();
        assert_eq!(get(), own);
    });
}

#[test]
fn setting_ids_works_from_a_fiber_and_while_one_runs() {
    static STEP: AtomicUsize = AtomicUsize::new(0);
    let wait_for = |step| {
        while STEP.load(Relaxed) != step {
            thread::yield_now();
        }
    };
    let mut coroutine = Coroutine::new(move || {
        set_group();
        as_carrier(set_group);
        STEP.store(1, Relaxed);
        wait_for(2);
    });
    thread::scope(|scope| {
        scope.spawn(|| coroutine.resume());
        wait_for(1);
        set_group();
        STEP.store(2, Relaxed);
    });
    coroutine.finish();
}

#[test]
fn setting_ids_never_hangs_on_a_birth_a_switch_or_a_retirement() {
    let rounds = if is_emulated() { 5 } else { 200 };
    thread::scope(|scope| {
        let churn = scope.spawn(|| {
            let stacks = Stacks::new(STACK_SIZE);
            for _ in 0..rounds {
                let run =
                    |fiber| Coroutine::on(fiber, || (0..20).for_each(|_| pause())).into_finished_fiber();
                retire_all(fresh(&stacks, 8).into_iter().map(run).collect());
            }
        });
        while !churn.is_finished() {
            set_group();
            // glibc's lock is not fair, and the other thread needs it too.
            thread::sleep(std::time::Duration::from_micros(50));
        }
    });
}

#[test]
fn any_thread_can_ask_for_a_fibers_stack() {
    let stack_of = |thread| {
        let (mut floor, mut size) = (ptr::null_mut(), 0);
        // SAFETY: the thread is alive, and the attributes are read only after a success.
        unsafe {
            let mut attributes = mem::zeroed();
            assert_eq!(libc::pthread_getattr_np(thread, &mut attributes), 0);
            libc::pthread_attr_getstack(&attributes, &mut floor, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
        }
        floor.addr()..floor.addr() + size
    };
    on_a_fiber(move || {
        // SAFETY: the call cannot fail.
        let (own, stack) = (unsafe { libc::pthread_self() }, current_stack().unwrap().addresses());
        assert_eq!(stack_of(own), stack);
        assert_eq!(thread::spawn(move || stack_of(own)).join().unwrap(), stack);
    });
}

#[test]
fn the_current_core_is_the_carriers() {
    let mut coroutine = Coroutine::new(|| {
        let allowed = rustix::thread::sched_getaffinity(None).unwrap();
        for core in (0..rustix::thread::CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).take(2) {
            let mut only = rustix::thread::CpuSet::new();
            only.set(core);
            rustix::thread::sched_setaffinity(None, &only).unwrap();
            // SAFETY: the call touches no memory of ours.
            assert_eq!(unsafe { libc::sched_getcpu() }, core as c_int);
        }
    });
    coroutine.resume_on_a_new_thread();
    coroutine.finish();
}

#[test]
fn names_resolve_and_random_bytes_differ() {
    interleaved(|| {
        let random = || {
            let mut bytes = [0u8; 16];
            // SAFETY: the buffer has this length.
            assert_eq!(unsafe { libc::getrandom(bytes.as_mut_ptr().cast(), 16, 0) }, 16);
            bytes
        };
        let first = random();
        pause();
        assert_ne!(random(), first);
        assert!("localhost:1".to_socket_addrs().unwrap().next().is_some());
    });
}
