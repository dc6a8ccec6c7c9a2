//! Defines the C library's symbols in the executable, where they come before glibc's for every caller.
//!
//! They are defined in assembly, so that link-time optimisation cannot compare a declaration with ours. They share
//! a module so that they share an object file, which [`first_missing`] has the linker keep.

use std::ffi::{CStr, c_char, c_int, c_long, c_uint, c_void};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

use hueless::__std_calls::Call;
use libc::{
    addrinfo, clockid_t, epoll_event, fd_set, id_t, idtype_t, iovec, loff_t, msghdr, nfds_t, off_t, pid_t,
    pollfd, pthread_t, rusage, sighandler_t, siginfo_t, sigset_t, size_t, sockaddr, socklen_t, ssize_t,
    timespec, timeval,
};

use super::{
    connect, errno, futex, install, loader, lookup, multiplex, process, read_write, signals, socket, splice,
    time, waiters,
};

#[cfg(target_arch = "x86_64")]
macro_rules! instructions {
    (jump) => {
        "jmp {hook}"
    };
    // For a futex, the number of the call makes way for the caller's address.
    (split) => {
        "cmp rdi, {futex}; jne 2f; mov rdi, [rsp]; jmp {on_futex}; 2: jmp {hook}"
    };
    // The hook is told the caller's address, and gives the function to go on to.
    (notify) => {
        "push rdi; push rsi; push rdx; .cfi_adjust_cfa_offset 24; mov rdi, [rsp + 24]; call {hook}
         pop rdx; pop rsi; pop rdi; .cfi_adjust_cfa_offset -24; jmp rax"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! instructions {
    (jump) => {
        "b {hook}"
    };
    (split) => {
        "cmp x0, {futex}; b.ne 2f; mov x0, x30; b {on_futex}; 2: b {hook}"
    };
    (notify) => {
        "stp x0, x1, [sp, -32]!; .cfi_adjust_cfa_offset 32; stp x2, x30, [sp, 16]; .cfi_offset x30, -8
         mov x0, x30; bl {hook}; mov x16, x0
         ldp x2, x30, [sp, 16]; .cfi_restore x30; ldp x0, x1, [sp], 32; .cfi_adjust_cfa_offset -32; br x16"
    };
}

/// The name is weak, so that another crate's definition still links. The second label tells whose has won.
macro_rules! define {
    ($name:ident, $body:ident, $($operands:tt)*) => {
        std::arch::global_asm!(
            concat!(".pushsection .text.hueless_std_", stringify!($name), ", \"ax\", %progbits"),
            concat!(".weak ", stringify!($name)),
            concat!(".type ", stringify!($name), ", %function"),
            concat!(".globl hueless_std_", stringify!($name)),
            concat!(".hidden hueless_std_", stringify!($name)),
            ".p2align 4",
            concat!("hueless_std_", stringify!($name), ":"),
            concat!(stringify!($name), ":"),
            ".cfi_startproc",
            instructions!($body),
            ".cfi_endproc",
            concat!(".size ", stringify!($name), ", . - ", stringify!($name)),
            ".popsection",
            $($operands)*
        );
    };
}

/// A hook that `parks` runs only in a task, and is given its `Call`. One that is called `always` decides for itself.
///
/// `pthread_cancel` unwinds out of real calls, so a thread's way through a hook has nothing to drop.
macro_rules! hook {
    (parks $name:ident($($argument:ident: $type:ty),*) -> $output:ty = $body:expr) => {
        pub(super) unsafe extern "C-unwind" fn $name($($argument: $type),*) -> $output {
            #[allow(unused_unsafe, clippy::too_many_arguments)]
            #[inline(never)]
            unsafe fn in_task($($argument: $type,)* call: Call) -> $output {
                // SAFETY: rule 1.
                errno::report(|| unsafe { $body(&call, $($argument),*) }) as $output
            }
            // SAFETY: rule 1.
            unsafe {
                match install::begin_call() {
                    Some(call) => in_task($($argument,)* call),
                    None => real::$name($($argument),*),
                }
            }
        }
    };
    (always $name:ident($($argument:ident: $type:ty),*) -> $output:ty = $body:expr) => {
        #[allow(unused_unsafe, clippy::redundant_closure_call)]
        pub(super) unsafe extern "C-unwind" fn $name($($argument: $type),*) -> $output {
            // SAFETY: rule 1.
            unsafe { $body($($argument),*) }
        }
    };
}

macro_rules! symbols {
    ($($when:ident $stub:ident $name:ident($($argument:ident: $type:ty),*) -> $output:ty = $body:expr $(, [$($more:tt)*])?;)*) => {
        #[allow(non_camel_case_types)]
        enum Index { $($name),* }

        const NAMES: &[&CStr] = &[$(name(concat!(stringify!($name), "\0"))),*];

        /// glibc's own functions. The caller makes the promises that each asks for.
        #[allow(clippy::too_many_arguments, dead_code)]
        pub(super) mod real {
            use super::*;
            $(
                #[inline(always)]
                pub(in super::super) unsafe fn $name($($argument: $type),*) -> $output {
                    type Function = unsafe extern "C-unwind" fn($($type),*) -> $output;
                    // SAFETY: that is the symbol's signature.
                    unsafe { mem::transmute::<*mut c_void, Function>(original(Index::$name as usize))($($argument),*) }
                }
            )*
        }

        mod hooks {
            use super::*;
            $(hook!($when $name($($argument: $type),*) -> $output = $body);)*
        }

        $(define!($name, $stub, hook = sym hooks::$name, $($($more)*)?);)*

        fn our_definitions() -> [*const u8; NAMES.len()] {
            [$({
                unsafe extern "C" {
                    #[link_name = concat!("hueless_std_", stringify!($name))]
                    static LABEL: u8;
                }
                &raw const LABEL
            }),*]
        }
    };
}

symbols! {
    parks jump read(fd: c_int, buffer: *mut c_void, size: size_t) -> ssize_t = read_write::read;
    parks jump readv(fd: c_int, parts: *const iovec, count: c_int) -> ssize_t = read_write::readv;
    parks jump write(fd: c_int, buffer: *const c_void, size: size_t) -> ssize_t = read_write::write;
    parks jump writev(fd: c_int, parts: *const iovec, count: c_int) -> ssize_t = read_write::writev;
    parks jump recv(fd: c_int, buffer: *mut c_void, size: size_t, flags: c_int) -> ssize_t = socket::recv;
    parks jump recvfrom(
        fd: c_int, buffer: *mut c_void, size: size_t, flags: c_int, from: *mut sockaddr, length: *mut socklen_t
    ) -> ssize_t = socket::recvfrom;
    parks jump recvmsg(fd: c_int, message: *mut msghdr, flags: c_int) -> ssize_t = socket::recvmsg;
    parks jump send(fd: c_int, buffer: *const c_void, size: size_t, flags: c_int) -> ssize_t = socket::send;
    parks jump sendto(
        fd: c_int, buffer: *const c_void, size: size_t, flags: c_int, to: *const sockaddr, length: socklen_t
    ) -> ssize_t = socket::sendto;
    parks jump sendmsg(fd: c_int, message: *const msghdr, flags: c_int) -> ssize_t = socket::sendmsg;
    parks jump sendfile(to: c_int, from: c_int, offset: *mut off_t, size: size_t) -> ssize_t = splice::sendfile;
    parks jump sendfile64(to: c_int, from: c_int, offset: *mut off_t, size: size_t) -> ssize_t = splice::sendfile;
    parks jump splice(
        from: c_int, from_offset: *mut loff_t, to: c_int, to_offset: *mut loff_t, size: size_t, flags: c_uint
    ) -> ssize_t = splice::splice;

    parks jump connect(fd: c_int, to: *const sockaddr, length: socklen_t) -> c_int = connect::connect;
    parks jump accept(fd: c_int, from: *mut sockaddr, length: *mut socklen_t) -> c_int = connect::accept;
    parks jump accept4(fd: c_int, from: *mut sockaddr, length: *mut socklen_t, flags: c_int) -> c_int = connect::accept4;

    parks jump poll(asked: *mut pollfd, count: nfds_t, millis: c_int) -> c_int = multiplex::poll;
    parks jump ppoll(asked: *mut pollfd, count: nfds_t, limit: *const timespec, mask: *const sigset_t) -> c_int =
        multiplex::ppoll;
    parks jump select(
        bound: c_int, reads: *mut fd_set, writes: *mut fd_set, urgent: *mut fd_set, limit: *mut timeval
    ) -> c_int = multiplex::select;
    parks jump pselect(
        bound: c_int, reads: *mut fd_set, writes: *mut fd_set, urgent: *mut fd_set, limit: *const timespec,
        mask: *const sigset_t
    ) -> c_int = multiplex::pselect;
    parks jump epoll_wait(fd: c_int, events: *mut epoll_event, room: c_int, millis: c_int) -> c_int =
        multiplex::epoll_wait;
    parks jump epoll_pwait(
        fd: c_int, events: *mut epoll_event, room: c_int, millis: c_int, mask: *const sigset_t
    ) -> c_int = multiplex::epoll_pwait;

    // C code that is built with `_FORTIFY_SOURCE` calls these. glibc's own abort if the buffer is too small.
    always jump __read_chk(fd: c_int, buffer: *mut c_void, size: size_t, room: size_t) -> ssize_t =
        |fd, buffer, size, room| {
            if size > room { real::__read_chk(fd, buffer, size, room) } else { read(fd, buffer, size) }
        };
    always jump __recv_chk(fd: c_int, buffer: *mut c_void, size: size_t, room: size_t, flags: c_int) -> ssize_t =
        |fd, buffer, size, room, flags| {
            if size > room { real::__recv_chk(fd, buffer, size, room, flags) } else { recv(fd, buffer, size, flags) }
        };
    always jump __recvfrom_chk(
        fd: c_int, buffer: *mut c_void, size: size_t, room: size_t, flags: c_int, from: *mut sockaddr,
        length: *mut socklen_t
    ) -> ssize_t = |fd, buffer, size, room, flags, from, length| {
        if size > room {
            return real::__recvfrom_chk(fd, buffer, size, room, flags, from, length);
        }
        recvfrom(fd, buffer, size, flags, from, length)
    };
    always jump __poll_chk(asked: *mut pollfd, count: nfds_t, millis: c_int, room: size_t) -> c_int =
        |asked, count, millis, room| {
            let fits = count <= (room / size_of::<pollfd>()) as nfds_t;
            if fits { poll(asked, count, millis) } else { real::__poll_chk(asked, count, millis, room) }
        };

    parks jump nanosleep(span: *const timespec, left: *mut timespec) -> c_int = time::nanosleep;
    parks jump clock_nanosleep(clock: clockid_t, flags: c_int, time: *const timespec, left: *mut timespec) -> c_int =
        time::clock_nanosleep;
    parks jump usleep(micros: c_uint) -> c_int = time::usleep;
    parks jump sleep(seconds: c_uint) -> c_uint = time::sleep;
    parks jump sched_yield() -> c_int = time::sched_yield;
    always jump clock_gettime(clock: clockid_t, time: *mut timespec) -> c_int = time::clock_gettime;

    parks jump wait(status: *mut c_int) -> pid_t = process::wait;
    parks jump waitpid(child: pid_t, status: *mut c_int, options: c_int) -> pid_t = process::waitpid;
    parks jump wait4(child: pid_t, status: *mut c_int, options: c_int, usage: *mut rusage) -> pid_t = process::wait4;
    parks jump waitid(kind: idtype_t, id: id_t, found: *mut siginfo_t, options: c_int) -> c_int = process::waitid;
    parks jump pthread_join(thread: pthread_t, output: *mut *mut c_void) -> c_int = process::pthread_join;
    parks jump flock(fd: c_int, operation: c_int) -> c_int = process::flock;

    parks jump getaddrinfo(
        host: *const c_char, service: *const c_char, hints: *const addrinfo, found: *mut *mut addrinfo
    ) -> c_int = lookup::getaddrinfo;
    parks jump getnameinfo(
        address: *const sockaddr, length: socklen_t, host: *mut c_char, host_room: socklen_t, service: *mut c_char,
        service_room: socklen_t, flags: c_int
    ) -> c_int = lookup::getnameinfo;

    always jump close(fd: c_int) -> c_int = |fd| waiters::around_close(fd, || real::close(fd));
    always jump dup2(from: c_int, to: c_int) -> c_int = |from, to| waiters::around_close(to, || real::dup2(from, to));
    always jump dup3(from: c_int, to: c_int, flags: c_int) -> c_int =
        |from, to, flags| waiters::around_close(to, || real::dup3(from, to, flags));

    always jump sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int =
        signals::sigaction;
    always jump signal(number: c_int, handler: sighandler_t) -> sighandler_t =
        |number, handler| signals::signal(real::signal, number, handler);
    // It is `signal` in a program that is built as strict C.
    always jump __sysv_signal(number: c_int, handler: sighandler_t) -> sighandler_t =
        |number, handler| signals::signal(real::__sysv_signal, number, handler);

    always notify dlopen(caller: usize) -> *mut c_void = |caller| into_loader(caller, Index::dlopen);
    always notify dlmopen(caller: usize) -> *mut c_void = |caller| into_loader(caller, Index::dlmopen);
    always notify dlclose(caller: usize) -> *mut c_void = |caller| into_loader(caller, Index::dlclose);

    // It is variadic. On both architectures its arguments are passed as these are.
    always split syscall(number: c_long, a: c_long, b: c_long, c: c_long, d: c_long, e: c_long, f: c_long) -> c_long =
        real::syscall, [futex = const libc::SYS_futex, on_futex = sym futex::futex];
}

static ORIGINALS: [AtomicPtr<c_void>; NAMES.len()] = [const { AtomicPtr::new(ptr::null_mut()) }; NAMES.len()];

/// A look-up takes the loader's lock, so all are made before `main`: none then falls in a signal handler or a forked child.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = {
    extern "C" fn look_all_up() {
        (0..NAMES.len()).for_each(|index| _ = original(index));
    }
    look_all_up
};

#[inline(always)]
fn original(index: usize) -> *mut c_void {
    let known = ORIGINALS[index].load(Relaxed);
    if known.is_null() { look_up(index) } else { known }
}

/// The constructors of shared libraries run before ours, and may get here first.
#[cold]
fn look_up(index: usize) -> *mut c_void {
    // SAFETY: the name is a C string.
    let address = unsafe { libc::dlsym(libc::RTLD_NEXT, NAMES[index].as_ptr()) };
    if address.is_null() {
        // Every glibc has them all. Nothing can be printed, since that would come back here.
        std::process::abort();
    }
    ORIGINALS[index].store(address, Relaxed);
    address
}

fn into_loader(caller: usize, function: Index) -> *mut c_void {
    loader::note_call(caller);
    original(function as usize)
}

/// The first symbol for which a shared library would not get our definition.
pub(super) fn first_missing() -> Option<&'static CStr> {
    // SAFETY: the name is a C string.
    let is_ours =
        |name: &CStr, ours| unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }.addr() == ours;
    NAMES
        .iter()
        .zip(our_definitions())
        .find(|(name, ours)| !is_ours(name, ours.addr()))
        .map(|(name, _)| *name)
}

const fn name(text: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(text.as_bytes()) {
        Ok(name) => name,
        Err(_) => unreachable!(),
    }
}
