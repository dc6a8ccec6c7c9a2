//! Name resolution, against a stand-in for the system's resolver.

use std::ffi::{CStr, c_char, c_int};
use std::sync::LazyLock;

use hueless::cancel::Reason;
use hueless::net::{TcpStream, lookup_host};
use hueless::{Runtime, fs, prelude::*};
use libc::addrinfo;

use crate::fixtures::{Scratch, assert_cancelled, listener};
use crate::support::tasks::{COLOURS, Colour, Count, Gate, join_all};
use crate::support::{alone, eventually, run, run_with};

static SLOW_LOOKUPS: LazyLock<Count> = LazyLock::new(Count::default);
static ANSWER: LazyLock<Gate> = LazyLock::new(Gate::new);

/// Takes the place of libc's in this program. It knows two names, both for 127.0.0.1, and asks nobody.
#[unsafe(no_mangle)]
unsafe extern "C" fn getaddrinfo(
    name: *const c_char,
    service: *const c_char,
    hints: *const addrinfo,
    found: *mut *mut addrinfo,
) -> c_int {
    type Real =
        unsafe extern "C" fn(*const c_char, *const c_char, *const addrinfo, *mut *mut addrinfo) -> c_int;
    // SAFETY: std passes a C string.
    match unsafe { CStr::from_ptr(name) }.to_bytes() {
        b"localhost" => {}
        b"slow.test" => {
            SLOW_LOOKUPS.add();
            ANSWER.block_until_open();
        }
        _ => return libc::EAI_NONAME,
    }
    // SAFETY: libc's function has this signature, and the other arguments are our caller's.
    unsafe {
        let real: Real = std::mem::transmute(libc::dlsym(libc::RTLD_NEXT, c"getaddrinfo".as_ptr()));
        real(c"127.0.0.1".as_ptr(), service, hints, found)
    }
}

#[test]
fn a_name_is_resolved_in_either_colour() {
    for colour in COLOURS {
        run(1, move || {
            let (_listener, address) = listener();
            let stream = colour.start(TcpStream::connect(format!("localhost:{}", address.port())));
            assert_eq!(stream.wait().unwrap().unwrap().peer_addr().unwrap(), address);
            assert!(lookup_host("local\0host:1").wait().is_err());
        });
    }
}

#[test]
fn slow_lookups_do_not_hold_up_a_file() {
    alone(&[], || {
        run_with(Runtime::builder().workers(1).max_blocking_threads(8), || {
            let scratch = Scratch::new();
            std::fs::write(scratch.path("small"), "small").unwrap();
            let look_up =
                || Colour::Async.park(async { lookup_host("slow.test:1").await.map(Iterator::count) });
            let abandoned: Vec<_> = (0..4).map(|_| look_up()).collect();
            eventually(|| SLOW_LOOKUPS.get() == 4);
            let queued: Vec<_> = (0..200).map(|_| look_up()).collect();

            // A cancel ends the wait at once, but the thread is still taken, and still counts.
            for lookup in abandoned.into_iter().chain([look_up()]) {
                lookup.cancel();
                assert_cancelled(lookup.wait().unwrap(), Reason::Requested);
            }
            assert_eq!(fs::read_to_string(scratch.path("small")).wait().unwrap(), "small");
            assert_eq!(SLOW_LOOKUPS.get(), 4);

            ANSWER.open();
            assert!(join_all(queued).into_iter().all(|found| found.unwrap() == 1));
            assert_eq!(SLOW_LOOKUPS.get(), 204);
        });
    });
}
