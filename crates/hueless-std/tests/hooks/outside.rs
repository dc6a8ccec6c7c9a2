//! Where no call parks: threads, signal handlers, and runtimes without fibers.

use std::ffi::{c_int, c_void};
use std::os::fd::AsRawFd;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::{mem, ptr, thread};

use crate::{MS, join, one_thread, run};

#[test]
fn no_neighbour_runs_inside_a_signal_handler() {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    static RAN_INSIDE: OnceLock<bool> = OnceLock::new();
    extern "C" fn nap(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
        unsafe { libc::usleep(2000) };
        RAN_INSIDE.get_or_init(|| HAS_RUN.load(SeqCst) || unsafe { (*info).si_signo } != libc::SIGUSR1);
    }
    run(|| unsafe {
        let [mut action, mut seen]: [libc::sigaction; 2] = mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (nap as *const () as usize, libc::SA_SIGINFO);
        assert_eq!(libc::sigaction(libc::SIGUSR1, &action, ptr::null_mut()), 0);
        let neighbour = hueless::go(|| HAS_RUN.store(true, SeqCst));
        libc::raise(libc::SIGUSR1);
        join(neighbour);
        assert_eq!(RAN_INSIDE.get(), Some(&false));
        assert_eq!(libc::sigaction(libc::SIGUSR1, ptr::null(), &mut seen), 0);
        assert_eq!([seen.sa_sigaction, libc::signal(libc::SIGUSR1, libc::SIG_IGN)], [action.sa_sigaction; 2]);
    });
}

#[test]
fn a_c_thread_can_be_cancelled_in_a_hooked_call() {
    unsafe extern "C-unwind" {
        fn read(fd: c_int, buffer: *mut u8, size: usize) -> isize;
    }
    unsafe extern "C" {
        fn pthread_create(
            thread: *mut libc::pthread_t,
            attributes: *const c_void,
            start: extern "C-unwind" fn(usize) -> usize,
            argument: usize,
        ) -> c_int;
    }
    extern "C-unwind" fn reader(fd: usize) -> usize {
        unsafe { read(fd as c_int, &mut 0, 1) as usize + 100 }
    }
    hueless_std::install().unwrap();
    let ((pipe, _writer), mut thread, mut output) = (std::io::pipe().unwrap(), 0, ptr::null_mut());
    unsafe {
        assert_eq!(pthread_create(&mut thread, ptr::null(), reader, pipe.as_raw_fd() as usize), 0);
        assert_eq!([libc::pthread_cancel(thread), libc::pthread_join(thread, &mut output)], [0, 0]);
    }
    assert_eq!(output as isize, -1, "that is PTHREAD_CANCELED");
}

#[test]
fn without_switching_keeps_a_call_on_its_thread() {
    run(|| {
        let neighbour = hueless::go(|| ());
        hueless::without_switching(|| thread::sleep(2 * MS));
        assert!(!neighbour.is_finished());
    });
}

#[test]
fn install_says_why_where_waits_block_threads() {
    hueless_std::install().unwrap();
    let runtime = one_thread().wait_mode(hueless::WaitMode::Block).build().unwrap();
    let why = join(runtime.go(|| (thread::sleep(MS), hueless_std::install()).1)).unwrap_err();
    assert!(why.to_string().contains("wait mode"), "{why}");
}

#[test]
fn a_librarys_constructor_keeps_its_thread_and_later_calls_park() {
    let path = format!("{}/slow-{}.so", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    let source = "int usleep(unsigned); __attribute__((constructor)) void nap(void) { usleep(2000); }";
    let compile = ["-c", r#"echo "$0" | cc -shared -fPIC -x c -o "$1" -"#, source, &path];
    assert!(std::process::Command::new("sh").args(compile).status().unwrap().success());
    let name = std::ffi::CString::new(path.as_str()).unwrap();
    run(move || {
        let neighbour = hueless::go(|| ());
        let library = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW) };
        assert!(!library.is_null() && !neighbour.is_finished());
        let nap: extern "C" fn() = unsafe { mem::transmute(libc::dlsym(library, c"nap".as_ptr())) };
        while !neighbour.is_finished() {
            nap();
        }
    });
    std::fs::remove_file(path).unwrap();
}
