//! What becomes of the socket's file, and of whatever was there before.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::path::Path;
use std::sync::Barrier;

use hueless::{BuildError, Runtime};
use socket2::{Domain, SockAddr, Socket, Type};

use crate::client::{Directory, get};
use crate::support::{alone, eventually};

fn start(path: &Path) -> Result<Runtime, BuildError> {
    Runtime::builder().workers(1).inspect(path).build()
}

fn leave_stale_socket(path: &Path) {
    drop(UnixDatagram::bind(path).unwrap());
    // A child that another test is starting holds a copy of it for a moment.
    eventually(|| UnixDatagram::unbound().unwrap().connect(path).is_err());
}

#[test]
fn only_the_owner_can_open_it_under_any_umask_and_it_is_removed_from_any_directory() {
    alone(&[], || {
        let directory = Directory::new();
        rustix::process::umask(rustix::fs::Mode::empty());
        std::env::set_current_dir(&directory.0).unwrap();
        let runtime = start("app.sock".as_ref()).unwrap();
        assert_eq!(fs::metadata(directory.socket()).unwrap().mode() & 0o777, 0o600);
        std::env::set_current_dir("/").unwrap();
        assert_eq!(get(&runtime, "/").status, 200);
        drop(runtime);
        assert_eq!(fs::read_dir(&directory.0).unwrap().count(), 0);
    });
}

#[test]
fn of_several_that_find_a_stale_socket_one_replaces_it() {
    let directory = Directory::new();
    for _ in 0..20 {
        leave_stale_socket(&directory.socket());
        let together = Barrier::new(4);
        let started: Vec<_> = std::thread::scope(|threads| {
            let race = || (together.wait(), start(&directory.socket())).1;
            [(); 4]
                .map(|()| threads.spawn(race))
                .into_iter()
                .filter_map(|one| one.join().unwrap().ok())
                .collect()
        });
        assert_eq!(started.len(), 1);
        assert_eq!(get(&started[0], "/").status, 200);
    }
}

#[test]
fn a_live_socket_of_any_kind_is_left_alone() {
    let directory = Directory::new();
    let path = |name| directory.0.join(name);
    let listener = UnixListener::bind(path("stream")).unwrap();
    let _datagrams = UnixDatagram::bind(path("datagram")).unwrap();
    let early = Socket::new(Domain::UNIX, Type::STREAM, None).unwrap();
    early.bind(&SockAddr::unix(path("not yet listening")).unwrap()).unwrap();
    for path in ["stream", "datagram", "not yet listening"].map(path) {
        let before = fs::metadata(&path).unwrap().ino();
        let error = start(&path).unwrap_err().to_string();
        assert!(error.contains("it is in use"), "{error}");
        assert_eq!(fs::metadata(&path).unwrap().ino(), before);
    }
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err(), "the other server was disturbed");
}

#[test]
fn any_other_file_is_left_alone() {
    let directory = Directory::new();
    let path = |name| directory.0.join(name);
    fs::write(path("file"), "precious").unwrap();
    fs::create_dir(path("directory")).unwrap();
    leave_stale_socket(&path("stale"));
    symlink("stale", path("link")).unwrap();
    symlink("nothing", path("dangling")).unwrap();
    for path in ["file", "directory", "link", "dangling"].map(path) {
        let error = start(&path).unwrap_err().to_string();
        assert!(error.contains("a file that is not a socket is there"), "{error}");
    }
    assert_eq!(fs::read_to_string(path("file")).unwrap(), "precious");
    assert_eq!(fs::read_dir(&directory.0).unwrap().count(), 5);
}

#[test]
fn a_shutdown_leaves_a_file_that_has_taken_the_name() {
    let directory = Directory::new();
    let first = start(&directory.socket()).unwrap();
    fs::remove_file(directory.socket()).unwrap();
    let second = start(&directory.socket()).unwrap();
    drop(first);
    assert_eq!(get(&second, "/").status, 200);
}

#[test]
fn a_path_that_cannot_be_had_says_why() {
    let directory = Directory::new();
    let error = |path: &str| start(&directory.0.join(path)).unwrap_err().to_string();
    assert!(error("missing/app.sock").ends_with("its directory does not exist"));
    assert!(error(&"long".repeat(30)).ends_with("only about 100 bytes"));
}
