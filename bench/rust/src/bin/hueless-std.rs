//! The same code as `threads`, in tasks, with the hooks on.

use std::ffi::CStr;
use std::hint::black_box;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::time::Instant;
use yardstick::*;

fn main() {
    hueless_std::install().unwrap();
    if workload() == "thread_calls" {
        return thread_calls();
    }
    let runtime = hueless::Runtime::builder().workers(workers()).build().unwrap();
    runtime.block_on(runtime.go(|| unchanged::run(|task| drop(hueless::go(task))))).unwrap();
}

/// Every one of these calls takes up to four words.
type Function = unsafe extern "C" fn(usize, usize, usize, usize) -> isize;

/// The time of a plain thread's calls through the hooks, over that of glibc's own.
fn overhead(calls: &[(&CStr, [usize; 4])]) -> f64 {
    let time = |library| {
        // SAFETY: the names are C strings, and those of functions.
        let find = |name: &CStr| unsafe {
            std::mem::transmute::<usize, Function>(libc::dlsym(library, name.as_ptr()).addr())
        };
        let calls: Vec<_> = calls.iter().map(|&(name, arguments)| (find(name), arguments)).collect();
        let start = Instant::now();
        for _ in 0..1000 {
            // SAFETY: the caller passes arguments that fit.
            calls.iter().for_each(|&(call, [a, b, c, d])| _ = black_box(unsafe { call(a, b, c, d) }));
        }
        millis(start)
    };
    let mut ratios: Vec<_> = (0..201).map(|_| time(libc::RTLD_DEFAULT) / time(libc::RTLD_NEXT)).collect();
    percentile(&mut ratios, 50)
}

fn thread_calls() {
    let (mut buffer, (one, other)) = ([0u64; 2], UnixStream::pair().unwrap());
    let (buffer, [one, other]) =
        (buffer.as_mut_ptr().expose_provenance(), [&one, &other].map(|it| it.as_raw_fd() as usize));
    let wake = [libc::SYS_futex as usize, buffer, (libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG) as usize, 1];
    let extra = [
        ("futex", overhead(&[(c"syscall", wake)])),
        ("clock", overhead(&[(c"clock_gettime", [libc::CLOCK_MONOTONIC as usize, buffer, 0, 0])])),
    ];
    report(overhead(&[(c"write", [one, buffer, 1, 0]), (c"read", [other, buffer, 1, 0])]), "x", &extra);
}
