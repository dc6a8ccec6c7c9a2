//! A transfer that stalls is dropped, and one that goes on is not.

use std::io::{self, Read, Write};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::{Router, routing::get, routing::post};
use http_body_util::BodyExt;
use hueless::time::ManualClock;
use hueless::{Handle, channel, prelude::*};
use hyper::StatusCode;

use crate::http::{Server, advance_until, http2_client, request, runtime};
use crate::support::run_with;

const LIMIT: Duration = Duration::from_secs(50);
const STEP: Duration = Duration::from_secs(1);
const LARGE: usize = 32 << 20;

/// Runs `test` with a server, and a channel that tells of each piece of an upload that the server has read.
fn with_server(test: impl FnOnce(&ManualClock, &Server, &channel::Receiver<()>) + Send + 'static) {
    let clock = ManualClock::new();
    run_with(runtime().clock(clock.clone()), move || {
        let (tell, told) = channel::unbounded();
        let read = move |mut body: Body| async move {
            while let Some(Ok(_)) = body.frame().await {
                tell.try_send(()).unwrap();
            }
        };
        let read_later = read.clone();
        let app = Router::new()
            .route("/", get("hello").post(read))
            .route("/later", post(async move |body: Body| _ = hueless::spawn(read_later(body))))
            .route("/deny", post(StatusCode::UNAUTHORIZED))
            .route("/large", get(async || vec![b'x'; LARGE]).post(async || vec![b'x'; LARGE]));
        test(&clock, &Server::start(app), &told);
    });
}

fn connections_have_gone() -> bool {
    Handle::current().metrics().tasks.live == 1
}

#[test]
fn a_stalled_http1_upload_or_download_is_dropped() {
    for sent in [
        "POST / HTTP/1.1\r\ncontent-length: 9\r\n\r\nx",
        "POST /later HTTP/1.1\r\ncontent-length: 9\r\n\r\nx",
        "GET /large HTTP/1.1\r\n\r\n",
    ] {
        with_server(move |clock, server, told| {
            let mut stream = server.connect();
            stream.write_all(sent.as_bytes()).unwrap();
            if sent.starts_with("POST") {
                told.recv().wait().unwrap()
            } else {
                stream.read_exact(&mut [0]).unwrap()
            }
            assert!(advance_until(clock, STEP, connections_have_gone) >= LIMIT);
        });
    }
}

#[test]
fn a_steady_upload_is_not_cut_even_after_its_handler() {
    for path in ["/", "/later"] {
        with_server(move |clock, server, told| {
            let mut stream = server.connect();
            write!(stream, "POST {path} HTTP/1.1\r\ncontent-length: 9\r\n\r\n").unwrap();
            let mut client = http2_client(server.connect());
            let (response, mut upload) = client.send_request(request("POST", path), false).unwrap();
            for index in 0..9 {
                stream.write_all(b"x").unwrap();
                upload.send_data(Bytes::from("x"), index == 8).unwrap();
                (0..2).for_each(|_| told.recv().wait().unwrap());
                clock.advance(if index == 8 { Duration::ZERO } else { LIMIT - STEP });
            }
            let mut status = [0; 12];
            stream.read_exact(&mut status).unwrap();
            assert_eq!((&status, response.wait().unwrap().status()), (b"HTTP/1.1 200", StatusCode::OK));
        });
    }
}

/// It takes far less in each period than would make the system announce room.
#[test]
fn a_slow_download_is_not_cut_even_after_a_late_request_body() {
    with_server(|clock, server, _| {
        let mut stream = server.connect();
        rustix::net::sockopt::set_socket_recv_buffer_size(&stream, 64 << 10).unwrap();
        stream.write_all(b"POST /large HTTP/1.1\r\nconnection: close\r\ncontent-length: 2\r\n\r\n").unwrap();
        stream.read_exact(&mut [0]).unwrap();
        stream.write_all(b"{}").unwrap();
        let mut taken = 1;
        for _ in 0..20 {
            taken += io::copy(&mut (&stream).take(256 << 10), &mut io::sink()).unwrap();
            clock.advance(LIMIT / 4);
        }
        assert!(taken + io::copy(&mut stream, &mut io::sink()).unwrap() > LARGE as u64);
    });
}

#[test]
fn a_stalled_http2_stream_is_reset_and_its_neighbours_go_on() {
    for (method, path) in [("POST", "/"), ("POST", "/later"), ("GET", "/large")] {
        with_server(move |clock, server, _| {
            let mut client = http2_client(server.connect());
            let (mut response, mut stream) =
                client.send_request(request(method, path), method == "GET").unwrap();
            // The stall begins after the response has.
            let _head = (path != "/").then(|| (&mut response).wait().unwrap());
            let reset = hueless::spawn(std::future::poll_fn(move |cx| stream.poll_reset(cx)));
            let mut ask =
                || client.send_request(request("GET", "/"), true).unwrap().0.wait().unwrap().status();
            let waited = advance_until(clock, STEP, || ask().is_success() && reset.is_finished());
            assert!((LIMIT..Duration::from_secs(60)).contains(&waited), "{waited:?}");
            assert_eq!(reset.wait().unwrap().unwrap(), h2::Reason::CANCEL);
            assert_eq!(ask(), StatusCode::OK);
        });
    }
}

#[test]
fn an_http2_upload_that_waits_for_its_handler_is_not_reset() {
    let clock = ManualClock::new();
    run_with(runtime().clock(clock.clone()), move || {
        let end = clock.now() + 3 * LIMIT;
        let slow = async move |body: Body| {
            hueless::time::sleep_until(end).await.unwrap();
            body.collect().await.unwrap().to_bytes().len().to_string()
        };
        let server = Server::start(Router::new().route("/", get("hello").post(slow)));
        let mut client = http2_client(server.connect());
        let (response, mut upload) = client.send_request(request("POST", "/"), false).unwrap();
        upload.send_data(vec![0; 4 << 20].into(), true).unwrap();
        let mut ask = || client.send_request(request("GET", "/"), true).unwrap().0.wait().unwrap().status();
        advance_until(&clock, STEP, || ask().is_success() && clock.now() >= end);
        assert_eq!(response.wait().unwrap().into_body().data().wait().unwrap().unwrap(), "4194304");
    });
}

#[test]
fn a_response_survives_an_unread_upload_within_a_bound() {
    with_server(|clock, server, _| {
        let mut stream = server.connect();
        stream.write_all(b"POST /deny HTTP/1.1\r\ncontent-length: 1000000000000\r\n\r\n").unwrap();
        stream.write_all(&vec![0; LARGE]).unwrap();
        assert!(io::read_to_string(&stream).unwrap().starts_with("HTTP/1.1 401"));
        hueless::go(move || while stream.write_all(&[0; 4096]).is_ok() {});
        advance_until(clock, STEP, connections_have_gone);
    });
}
