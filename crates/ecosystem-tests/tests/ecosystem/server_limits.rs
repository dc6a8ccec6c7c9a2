//! Header timeouts, the limit on connections, and running out of descriptors.

use std::io::{Read, Write};
use std::time::Duration;

use axum::{Router, routing::get};
use http_body_util::BodyExt;
use hueless::time::{self, ManualClock};
use hueless::{JoinHandle, prelude::*};
use hyper::{Request, Version};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::http::{Checkpoint, Client, Server, VERSIONS, advance_until, runtime};
use crate::support::{MS, eventually, in_child, run_with};

const LIMIT: Duration = Duration::from_secs(30);
const HTTP2_PREFACE: &str = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";

/// Moves time on until `task` ends, and checks that this took the header timeout.
fn assert_times_out<T>(clock: &ManualClock, task: JoinHandle<T>) {
    assert!(advance_until(clock, LIMIT / 10, || task.is_finished()) >= LIMIT);
    task.wait().unwrap();
}

#[test]
fn a_peer_that_sends_no_whole_head_is_dropped() {
    let one_request = "GET / HTTP/1.1\r\n\r\n";
    for sent in
        ["", "PRI", "GET / HTTP/1.1\r\nHost:", HTTP2_PREFACE, one_request, &format!("{one_request}GET /")]
    {
        let (clock, sent) = (ManualClock::new(), sent.to_owned());
        run_with(runtime().clock(clock.clone()), move || {
            let server = Server::start(Checkpoint::new().app());
            let mut stream = server.connect();
            stream.write_all(sent.as_bytes()).unwrap();
            assert_times_out(&clock, hueless::go(move || stream.read_to_end(&mut Vec::new())));
        });
    }
}

#[test]
fn the_header_timeout_spares_a_slow_handler_and_then_closes_the_idle_connection() {
    for version in VERSIONS {
        let clock = ManualClock::new();
        run_with(runtime().clock(clock.clone()), move || {
            let checkpoint = Checkpoint::new();
            let server = Server::start(checkpoint.app());
            let (mut client, connection) = Client::with_connection(server.connect(), version);
            let reply = client.begin("/wait");
            checkpoint.await_arrival();
            for _ in 0..5 {
                clock.advance(LIMIT);
                assert_eq!(server.client(version).get("/"), "hello");
            }
            checkpoint.let_one_pass();
            assert_eq!(reply.wait().unwrap().unwrap(), "passed");
            assert_eq!(client.get("/"), "hello");
            assert_times_out(&clock, connection);
        });
    }
}

#[test]
fn the_header_timeout_spares_a_slow_download() {
    // More than the client's window, so the server has to send during each stride.
    const STRIDE: usize = 3 << 20;
    const LENGTH: usize = 12 * STRIDE;
    for version in VERSIONS {
        let clock = ManualClock::new();
        run_with(runtime().clock(clock.clone()), move || {
            let server = Server::start(Router::new().route("/", get(|| async { vec![0u8; LENGTH] })));
            let mut client = server.client(version);
            let request = Request::get("http://127.0.0.1/").body(String::new()).unwrap();
            let mut body = client.send(request).wait().unwrap().unwrap().into_body();
            let mut received = 0;
            while let Some(frame) = body.frame().wait() {
                let strides = received / STRIDE;
                received += frame.unwrap().into_data().unwrap().len();
                if received / STRIDE > strides {
                    clock.advance(LIMIT / 2);
                }
            }
            assert_eq!(received, LENGTH);
        });
    }
}

/// A reset would destroy the end of a response that the peer has yet to receive.
#[test]
fn a_closed_http2_connection_takes_late_bytes_until_the_header_timeout() {
    const GET_AND_GO_AWAY: &[u8] =
        b"\0\0\x03\x01\x05\0\0\0\x01\x82\x86\x84\0\0\x08\x07\0\0\0\0\0\0\0\0\0\0\0\0\0";
    let clock = ManualClock::new();
    run_with(runtime().clock(clock.clone()), move || {
        let server = Server::start(Checkpoint::new().app());
        let mut stream = server.connect();
        stream.write_all(&[HTTP2_PREFACE.as_bytes(), GET_AND_GO_AWAY].concat()).unwrap();
        let mut reply = Vec::new();
        stream.read_to_end(&mut reply).unwrap();
        assert!(reply.windows(5).any(|bytes| bytes == b"hello"));

        // More than the system buffers, so the server has to read it.
        stream.write_all(&vec![0; 64 << 20]).unwrap();
        assert_times_out(&clock, hueless::go(move || while stream.write_all(&[0; 4096]).is_ok() {}));
    });
}

#[test]
fn the_longest_timeouts_are_accepted() {
    run_with(runtime(), || {
        let patient = |server: hueless::compat::hyper::Serve<_>| {
            server.header_timeout(Duration::MAX).shutdown_timeout(Duration::MAX)
        };
        let server = Server::start_with(Checkpoint::new().app(), patient);
        assert_eq!(server.client(Version::HTTP_11).get("/"), "hello");
        server.ask_to_stop();
        server.task.wait().unwrap().unwrap();
    });
}

#[test]
fn a_connection_over_the_limit_waits_for_another_to_close() {
    run_with(runtime().clock(ManualClock::new()), || {
        let server = Server::start_with(Checkpoint::new().app(), |server| server.max_connections(2));
        let [mut first, mut second, mut third] = [(); 3].map(|()| server.client(Version::HTTP_11));
        let waiting = third.begin("/");
        for _ in 0..20 {
            assert_eq!([first.get("/"), second.get("/")], ["hello"; 2]);
        }
        assert!(!waiting.is_finished());
        drop(first);
        assert_eq!(waiting.wait().unwrap().unwrap(), "hello");
    });
}

#[test]
fn stalled_clients_make_room_for_one_that_waits() {
    let clock = ManualClock::new();
    run_with(runtime().clock(clock.clone()), move || {
        const LONG: Duration = Duration::from_secs(100_000);
        let server = Server::start_with(Checkpoint::new().app(), |server| {
            server.max_connections(2).header_timeout(LONG)
        });
        let _stalled = [server.connect(), server.connect()];
        let waiting = server.client(Version::HTTP_11).begin("/");
        let waited = advance_until(&clock, LONG / 1000, || waiting.is_finished());
        assert!((LONG / 10..LONG).contains(&waited), "{waited:?}");
        assert_eq!(waiting.wait().unwrap().unwrap(), "hello");
    });
}

#[test]
fn connections_leave_descriptors_for_handlers() {
    let child = in_child(&[], || {
        run_with(runtime(), || {
            let (listener, address) = crate::http::listen();
            // The clients' own descriptors go above the limit.
            let connect = |_| {
                let stream = std::net::TcpStream::connect(address).unwrap();
                std::net::TcpStream::from(rustix::io::fcntl_dupfd_cloexec(stream, 256).unwrap())
            };
            let mut clients = Vec::from_iter((0..300).map(connect));
            setrlimit(Resource::Nofile, Rlimit { current: Some(256), ..getrlimit(Resource::Nofile) })
                .unwrap();
            let open = async || std::fs::File::open("/dev/null").is_ok().to_string();
            let app = Router::new().route("/", get(open));
            hueless::spawn(hueless::compat::hyper::serve(listener, app).header_timeout(None));
            eventually(|| hueless::Handle::current().metrics().tasks.live > 256 * 7 / 8);
            clients[0].write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
            assert!(std::io::read_to_string(&clients[0]).unwrap().ends_with("true"));
        });
    });
    assert!(child.status.success(), "{}", String::from_utf8_lossy(&child.stderr));
}

#[test]
fn the_server_outlives_a_lack_of_descriptors() {
    let child = in_child(&[], || {
        run_with(runtime(), || {
            let (listener, address) = crate::http::listen();
            let connect = |_| {
                let mut stream = std::net::TcpStream::connect(address).unwrap();
                stream.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
                stream
            };
            let clients = Vec::from_iter((0..200).map(connect));
            setrlimit(Resource::Nofile, Rlimit { current: Some(64), ..getrlimit(Resource::Nofile) }).unwrap();
            assert!(std::fs::File::open("/dev/null").is_err());

            let server = hueless::spawn(hueless::compat::hyper::serve(listener, Checkpoint::new().app()));
            time::sleep(100 * MS).wait().unwrap();
            assert!(!server.is_finished());
            // The first client has a descriptor below the limit, and makes room by leaving.
            for client in clients.into_iter().skip(1) {
                assert!(std::io::read_to_string(client).unwrap().ends_with("hello"));
            }
        });
    });
    assert!(child.status.success(), "{}", String::from_utf8_lossy(&child.stderr));
}
