//! What the system can tell about another thread of this process, without disturbing it.
#![allow(unsafe_code)]

use std::time::Duration;

/// Names a thread to the system. Once the thread has ended, every question gives `None`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Probe {
    #[cfg(target_os = "linux")]
    id: i32,
    #[cfg(target_vendor = "apple")]
    port: libc::mach_port_t,
}

#[cfg(target_os = "linux")]
impl Probe {
    /// The calling kernel thread. It asks the kernel, since on a fiber `pthread_self` names the fiber.
    pub(crate) fn current() -> Self {
        Self { id: rustix::thread::gettid().as_raw_nonzero().get() }
    }

    /// The kernel's name for the thread's processor clock: the inverted id, then `CPUCLOCK_PERTHREAD_MASK` and
    /// `CPUCLOCK_SCHED`.
    fn clock(self) -> libc::clockid_t {
        (!self.id << 3) | 0b110
    }

    pub(crate) fn cpu_time(self) -> Option<Duration> {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is ours to write, and a stale clock is only an error.
        let status = unsafe { libc::clock_gettime(self.clock(), &mut time) };
        (status == 0).then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }

    /// Whether the thread sleeps in the kernel, as opposed to running or waiting for a core.
    pub(crate) fn is_blocked(self) -> Option<bool> {
        let stat = self.read("stat")?;
        // The state follows the thread's name, which is in brackets and may hold any bytes.
        let name_end = stat.iter().rposition(|&byte| byte == b')')?;
        Some(matches!(stat.get(name_end + 2)?, b'S' | b'D'))
    }

    /// The system call that the thread is blocked in.
    pub(crate) fn system_call(self) -> Option<String> {
        let line = String::from_utf8(self.read("syscall")?).ok()?;
        let number: libc::c_long = line.split(' ').next()?.parse().ok().filter(|&number| number >= 0)?;
        Some(call_name(number).map_or_else(|| format!("system call {number}"), str::to_owned))
    }

    fn read(self, file: &str) -> Option<Vec<u8>> {
        use std::io::Read;
        // What we need is at the start, and one read is a third of the price of reading to the end.
        let mut start = [0; 64];
        let mut file = std::fs::File::open(format!("/proc/self/task/{}/{file}", self.id)).ok()?;
        let len = file.read(&mut start).ok()?;
        Some(start[..len].to_vec())
    }
}

/// Names the calls that commonly block.
#[cfg(target_os = "linux")]
fn call_name(number: libc::c_long) -> Option<&'static str> {
    macro_rules! names {
        ($($(#[$only:meta])? $call:ident)*) => {
            match number {
                $($(#[$only])? libc::$call => stringify!($call).strip_prefix("SYS_"),)*
                _ => None,
            }
        };
    }
    names! {
        SYS_read SYS_readv SYS_pread64 SYS_write SYS_writev SYS_pwrite64 SYS_openat SYS_close SYS_fsync
        SYS_fdatasync SYS_flock SYS_fcntl SYS_ioctl SYS_statx SYS_getdents64 SYS_futex SYS_nanosleep
        SYS_clock_nanosleep SYS_accept4 SYS_connect SYS_recvfrom SYS_recvmsg SYS_sendto SYS_sendmsg
        SYS_ppoll SYS_pselect6 SYS_epoll_pwait SYS_wait4 SYS_waitid
        #[cfg(target_arch = "x86_64")] SYS_poll
        #[cfg(target_arch = "x86_64")] SYS_epoll_wait
    }
}

#[cfg(target_vendor = "apple")]
impl Probe {
    pub(crate) fn current() -> Self {
        // SAFETY: the calling thread is alive.
        Self { port: unsafe { libc::pthread_mach_thread_np(libc::pthread_self()) } }
    }

    pub(crate) fn cpu_time(self) -> Option<Duration> {
        let info = self.info()?;
        let span =
            |time: libc::time_value_t| Duration::new(time.seconds as u64, time.microseconds as u32 * 1000);
        Some(span(info.user_time) + span(info.system_time))
    }

    pub(crate) fn is_blocked(self) -> Option<bool> {
        Some(matches!(self.info()?.run_state, libc::TH_STATE_WAITING | libc::TH_STATE_UNINTERRUPTIBLE))
    }

    pub(crate) fn system_call(self) -> Option<String> {
        None
    }

    fn info(self) -> Option<libc::thread_basic_info> {
        let mut info = std::mem::MaybeUninit::<libc::thread_basic_info>::uninit();
        let mut count = libc::THREAD_BASIC_INFO_COUNT;
        // SAFETY: `info` has room for `count` words, all written on success. A stale port is only an error.
        unsafe {
            let flavour = libc::THREAD_BASIC_INFO as libc::thread_flavor_t;
            let status = libc::thread_info(self.port, flavour, info.as_mut_ptr().cast(), &mut count);
            (status == libc::KERN_SUCCESS).then(|| info.assume_init())
        }
    }
}

/// The processor time of all the process's threads.
pub(crate) fn process_cpu_time() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

/// How many threads the process has, if the system tells.
pub(crate) fn threads_in_process() -> Option<usize> {
    let status = std::fs::read("/proc/self/status").ok()?;
    String::from_utf8_lossy(&status)
        .lines()
        .find_map(|line| line.strip_prefix("Threads:"))?
        .trim()
        .parse()
        .ok()
}
