//! What the tests work on.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use hueless::cancel::Reason;
use hueless::net::{TcpListener, TcpStream};
use hueless::{Cancelled, JoinHandle, prelude::*};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use socket2::{Domain, Socket, Type};

use crate::support::tasks::{Colour, Gate};

pub fn listener() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

pub fn tcp_pair() -> (TcpStream, TcpStream) {
    let (listener, address) = listener();
    (TcpStream::connect(address).wait().unwrap(), listener.accept().wait().unwrap().0)
}

/// A port that is ours for as long as the socket lives, and at which nothing listens.
pub fn deaf_port() -> (Socket, SocketAddr) {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    let address = socket.local_addr().unwrap().as_socket().unwrap();
    (socket, address)
}

/// Bytes in which a loss, a repeat or a swap shows.
pub fn pattern(length: usize) -> Vec<u8> {
    let mut bytes = Vec::from_iter(0..251).repeat(length / 251 + 1);
    bytes.truncate(length);
    bytes
}

pub fn write_until_error(mut writer: impl Write) -> io::Error {
    let block = vec![0; 64 << 10];
    std::iter::repeat_with(|| writer.write(&block)).find_map(Result::err).unwrap()
}

#[track_caller]
pub fn assert_cancelled<T: std::fmt::Debug>(result: io::Result<T>, reason: Reason) {
    let error = result.unwrap_err();
    assert_ne!(error.kind(), io::ErrorKind::Interrupted);
    assert_eq!(Cancelled::from_io(&error).map(Cancelled::reason), Some(reason), "{error}");
}

/// Cancels `operation` once it has had to wait, and returns what it then gives.
pub fn cancel_when_parked<F: Future<Output: Send> + Send + 'static>(
    colour: Colour,
    operation: F,
) -> F::Output {
    let task = colour.park(operation);
    task.cancel();
    task.wait().unwrap()
}

/// Runs `body` in a task that has been cancelled already.
pub fn when_cancelled<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> T {
    cancel_when_parked(Colour::Plain, async {
        hueless::time::sleep(crate::support::FOR_EVER).await.unwrap_err();
        body()
    })
}

/// Keeps one thread of the blocking pool until the gate is opened.
pub fn occupy_pool() -> (Gate, JoinHandle<()>) {
    let (begun, release) = (Gate::new(), Gate::new());
    let (begun_there, release_there) = (begun.clone(), release.clone());
    let job = hueless::spawn_blocking(move || {
        begun_there.open();
        release_there.block_until_open();
    });
    begun.opened().wait();
    (release, job)
}

/// Sets how many descriptors the process may have, as far as the system allows, and returns that.
pub fn limit_descriptors(wanted: u64) -> u64 {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let granted = wanted.min(maximum.unwrap_or(u64::MAX));
    setrlimit(Resource::Nofile, Rlimit { current: Some(granted), maximum }).unwrap();
    granted
}

/// A directory that is removed when this is dropped.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("hueless-io-{}-{}", std::process::id(), COUNT.fetch_add(1, Relaxed));
        let path = std::env::temp_dir().join(name);
        std::fs::create_dir_all(&path).unwrap();
        Self(path)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}

/// The master and the slave of a new pseudo-terminal.
pub fn terminal() -> (OwnedFd, OwnedFd) {
    use rustix::fs::{Mode, OFlags};
    use rustix::pty::{OpenptFlags, openpt, ptsname, unlockpt};
    let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    unlockpt(&master).unwrap();
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let slave = rustix::fs::open(ptsname(&master, []).unwrap(), flags, Mode::empty()).unwrap();
    (master, slave)
}

/// Sets a terminal up as serial code does, with these `VMIN` and `VTIME`.
pub fn raw_mode(terminal: &OwnedFd, least: u8, tenths: u8) {
    use rustix::termios::{OptionalActions, SpecialCodeIndex, tcgetattr, tcsetattr};
    let mut mode = tcgetattr(terminal).unwrap();
    mode.make_raw();
    mode.special_codes[SpecialCodeIndex::VMIN] = least;
    mode.special_codes[SpecialCodeIndex::VTIME] = tenths;
    tcsetattr(terminal, OptionalActions::Now, &mode).unwrap();
}
