//! No client can keep the inspector from the others, and without clients it costs nothing.

use std::io::{Read, Write};

use hueless::TaskBuilder;

use crate::client::{Answer, ask, connect, dump, get, on_loopback, send};
use crate::support::{FOR_EVER, eventually};

#[test]
fn a_request_that_is_too_large_or_is_not_http_is_refused() {
    let runtime = on_loopback();
    let status = |request: &[u8]| Answer::read(send(&runtime, request)).status;
    assert_eq!(status(format!("GET /{}", "a".repeat(100_000)).as_bytes()), 431);
    assert_eq!(status(format!("GET / HTTP/1.1\r\n{}\r\n", "A: b\r\n".repeat(100)).as_bytes()), 431);
    assert_eq!(status(b"\x16\x03\x01\x02\x00"), 400);
    assert_eq!(
        status(b"POST /dump HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999\r\n\r\nabc"),
        405
    );
}

#[test]
fn a_client_that_sends_without_end_is_cut_off() {
    let runtime = on_loopback();
    let mut flood = ask(&runtime, "/trace?seconds=60");
    assert!((0..10_000).any(|_| flood.write_all(&[0; 65_536]).is_err()));
}

#[test]
fn a_request_may_come_in_pieces_and_others_are_served_meanwhile() {
    let runtime = on_loopback();
    let mut slow = connect(&runtime);
    for piece in ["GE", "T / HTTP/1.1\nHost: local", "host\n", "\n"] {
        assert_eq!(get(&runtime, "/").status, 200);
        slow.write_all(piece.as_bytes()).unwrap();
    }
    assert_eq!(Answer::read(slow).status, 200);
}

#[test]
fn a_request_that_never_ends_times_out() {
    let runtime = on_loopback();
    assert_eq!(Answer::read(send(&runtime, "GET / HT")).status, 408);
}

#[test]
fn silent_clients_make_way_for_new_ones() {
    let runtime = on_loopback();
    let silent: Vec<_> = (0..100).map(|_| connect(&runtime)).collect();
    assert_eq!(get(&runtime, "/").status, 200);
    // Had it been left to time out, it would have been told so.
    assert_eq!((&silent[0]).read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_client_that_does_not_read_delays_nobody_and_outlasts_silent_ones() {
    let directory = crate::client::Directory::new();
    let runtime = hueless::Runtime::builder().workers(1).inspect(directory.socket()).build().unwrap();
    let name = "n".repeat(1 << 20);
    runtime.run(|| TaskBuilder::new().name(&*name).spawn(hueless::time::sleep(FOR_EVER)));
    eventually(|| dump(&runtime, "?tasks=0").groups.iter().any(|group| group.waits_for.is_some()));
    let stalled = ask(&runtime, "/dump.json");
    stalled.peek(&mut [std::mem::MaybeUninit::uninit()]).unwrap();
    let _silent: Vec<_> = (0..100).map(|_| connect(&runtime)).collect();
    assert_eq!(get(&runtime, "/metrics").status, 200);
    assert!(Answer::read(stalled).text().contains(&name));
}

#[test]
fn a_third_reader_of_a_large_trace_displaces_one_that_has_stalled() {
    let directory = crate::client::Directory::new();
    let builder = hueless::Runtime::builder().workers(1).record(1 << 20);
    let runtime = builder.inspect(directory.socket()).build().unwrap();
    let busy = runtime.spawn(async {
        for _ in 0..10_000 {
            hueless::yield_now().await;
        }
    });
    runtime.block_on(busy).unwrap();
    let readers = [(); 3].map(|()| {
        let reader = ask(&runtime, "/trace");
        reader.peek(&mut [std::mem::MaybeUninit::uninit()]).unwrap();
        reader
    });
    assert_eq!(get(&runtime, "/metrics").status, 200);
    let is_whole = |reader| {
        let answer = Answer::read(reader);
        assert_eq!(answer.is_whole, serde_json::from_slice::<serde::de::IgnoredAny>(&answer.body).is_ok());
        answer.is_whole
    };
    assert_eq!(readers.into_iter().map(is_whole).filter(|&whole| whole).count(), 2);
}

#[cfg(target_os = "linux")]
#[test]
fn it_answers_when_the_program_has_no_descriptor_left() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    crate::support::alone(&[], || {
        let runtime = on_loopback();
        setrlimit(Resource::Nofile, Rlimit { current: Some(64), ..getrlimit(Resource::Nofile) }).unwrap();
        let address: std::net::SocketAddr = runtime.inspector_address().unwrap().parse().unwrap();
        let new_socket = || socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).ok();
        let mut all: Vec<_> = std::iter::from_fn(new_socket).collect();
        for client in &mut all[..2] {
            client.connect(&address.into()).unwrap();
            client.write_all(b"GET /dump HTTP/1.0\r\nHost: localhost\r\n\r\n").unwrap();
            assert_eq!(Answer::read(&*client).status, 200);
            client.shutdown(std::net::Shutdown::Write).unwrap();
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn without_clients_it_never_wakes_and_at_the_end_it_leaves_nothing() {
    use crate::support::{MS, process};
    crate::support::alone(&[], || {
        let before = (process::threads(), process::descriptors());
        let runtime = on_loopback();
        assert_eq!(get(&runtime, "/metrics").status, 200);
        eventually(|| {
            let switches = process::switches_if_asleep();
            std::thread::sleep(1200 * MS);
            switches.is_some() && switches == process::switches_if_asleep()
        });
        drop(runtime);
        eventually(|| (process::threads(), process::descriptors()) == before);
    });
}
