//! To the C library a fiber is a thread.
#![allow(clippy::undocumented_unsafe_blocks, reason = "each block is a plain call of the C library")]

use std::net::ToSocketAddrs;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use hueless::{blocking, go, prelude::*};

use crate::moving::side_by_side;
use crate::support::tasks::change_thread;
use crate::support::{alone, run_with, switching};

#[test]
fn errno_is_a_fibers_own() {
    side_by_side(|number| unsafe {
        // Nothing of ours runs between the two reads, and a neighbour's write would show at this address.
        let address = libc::__errno_location();
        *address = 1000 + number as i32;
        hueless::go_now(|| *libc::__errno_location() = libc::EDOM);
        assert_ne!(*address, libc::EDOM);
        change_thread();
        assert_eq!(libc::__errno_location(), address);
    });
}

#[test]
fn a_recursive_mutex_knows_its_owner_on_any_thread() {
    static mut LOCK: libc::pthread_mutex_t = libc::PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    static HOLDERS: AtomicUsize = AtomicUsize::new(0);
    side_by_side(|_| unsafe {
        assert_eq!(libc::pthread_mutex_lock(&raw mut LOCK), 0);
        assert_eq!(HOLDERS.fetch_add(1, SeqCst), 0);
        change_thread();
        assert_eq!(libc::pthread_mutex_lock(&raw mut LOCK), 0);
        HOLDERS.fetch_sub(1, SeqCst);
        assert_eq!([(); 2].map(|()| libc::pthread_mutex_unlock(&raw mut LOCK)), [0, 0]);
    });
}

#[test]
fn a_key_of_thread_specific_data_follows_its_fiber() {
    side_by_side(|number| unsafe {
        let mut key = 0;
        assert_eq!(libc::pthread_key_create(&mut key, None), 0);
        libc::pthread_setspecific(key, std::ptr::without_provenance(number + 1));
        change_thread();
        assert_eq!(libc::pthread_getspecific(key).addr(), number + 1);
        assert!(blocking(move || libc::pthread_getspecific(key).is_null()));
    });
}

#[test]
fn a_fiber_starts_threads_and_processes() {
    side_by_side(|_| {
        change_thread();
        assert_eq!(std::thread::spawn(|| vec![7u8; 100_000][9]).join().unwrap(), 7);
        assert!(Command::new("true").status().unwrap().success());
        let mut forks = Command::new("true");
        assert!(unsafe { forks.pre_exec(|| Ok(())) }.status().unwrap().success());
    });
}

/// libgomp has initial-exec thread-locals, which the loader must set up in every thread that exists.
#[test]
fn a_library_that_is_loaded_later_has_thread_locals_on_each_fiber() {
    side_by_side(|number| unsafe {
        change_thread();
        let library = libc::dlopen(c"libgomp.so.1".as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null(), "this test needs libgomp, which comes with gcc");
        let set: extern "C" fn(i32) =
            std::mem::transmute(libc::dlsym(library, c"omp_set_num_threads".as_ptr()));
        let get: extern "C" fn() -> i32 =
            std::mem::transmute(libc::dlsym(library, c"omp_get_max_threads".as_ptr()));
        set(40 + number as i32);
        change_thread();
        assert_eq!(get(), 40 + number as i32);
    });
}

/// The C library signals every thread that it knows of, and waits for each.
#[test]
fn setuid_and_its_kin_return() {
    alone(&[], || {
        side_by_side(|_| unsafe {
            change_thread();
            assert_eq!(libc::setuid(libc::getuid()), 0);
            assert_eq!(std::thread::spawn(|| libc::setgid(libc::getgid())).join().unwrap(), 0);
        });
    });
}

/// A second call would be made as root, and so would change all three ids.
#[test]
fn setuid_takes_effect_once() {
    alone(&[], || unsafe {
        if libc::setresuid(1, 1, 0) != 0 {
            return eprintln!("only root can take another user's id");
        }
        let ids = run_with(switching(1), || {
            let fiber = go(|| {
                assert_eq!((libc::setuid(2), *libc::__errno_location()), (-1, libc::EPERM));
                assert_eq!(libc::setuid(0), 0);
                (libc::getuid(), libc::geteuid())
            });
            fiber.wait().unwrap()
        });
        assert_eq!(ids, (1, 0));
    });
}

#[test]
fn everyday_calls_work() {
    side_by_side(|_| unsafe {
        change_thread();
        assert!("localhost:1".to_socket_addrs().unwrap().next().is_some());
        assert!(std::backtrace::Backtrace::force_capture().to_string().contains("fiber_main"));
        assert_eq!(libc::raise(libc::SIGWINCH), 0);
        assert!(libc::sched_getcpu() >= 0);
    });
}

#[test]
fn a_fiber_can_ask_where_its_stack_is() {
    side_by_side(|_| unsafe {
        change_thread();
        let (mut attributes, mut start, mut size) = (std::mem::zeroed(), std::ptr::null_mut(), 0);
        assert_eq!(libc::pthread_getattr_np(libc::pthread_self(), &mut attributes), 0);
        libc::pthread_attr_getstack(&attributes, &mut start, &mut size);
        libc::pthread_attr_destroy(&mut attributes);
        let room = (&raw const size).addr() - start.addr();
        assert!(room < size && (1900 << 10..2200 << 10).contains(&room), "{room} of {size}");
    });
}

#[test]
fn a_call_that_names_the_thread_to_the_kernel_needs_blocking() {
    let affinity = || unsafe {
        let mut cores: libc::cpu_set_t = std::mem::zeroed();
        libc::pthread_getaffinity_np(libc::pthread_self(), size_of_val(&cores), &mut cores)
    };
    let both = crate::support::run_with(crate::support::switching(1), move || {
        hueless::Wait::wait(hueless::go(move || (affinity(), blocking(affinity)))).unwrap()
    });
    assert_eq!(both, (libc::ESRCH, 0));
}
