//! Seeded clients that stall, leave or reset at every step. The server must be left with no task and no descriptor.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

use axum::body::Bytes;
use axum::{Router, routing::post};
use hueless::compat::axum::{BodyReader, plain, write_body};
use hueless::{Handle, prelude::*, time::sleep};

use crate::http::{Server, runtime};
use crate::support::process::descriptors;
use crate::support::{FOR_EVER, MS, Reports, alone, eventually, run_with};

const PATHS: [&str; 6] = ["/bytes", "/reader", "/echo", "/endless", "/large", "/poll"];

fn app() -> Router {
    let echo = |mut body: BodyReader| write_body(move |out| io::copy(&mut body, out).map(drop));
    Router::new()
        .route("/bytes", post(async |body: Bytes| body))
        .route("/reader", post(plain(|body: BodyReader| io::read_to_string(body).unwrap_or_default())))
        .route("/echo", post(plain(echo)))
        .route("/endless", post(plain(|| write_body(|out| io::copy(&mut io::repeat(0), out).map(drop)))))
        .route("/large", post(async || Bytes::from_static(&[0; 8 << 20])))
        .route("/poll", post(async || _ = sleep(FOR_EVER).wait()))
}

fn frame(kind: u8, flags: u8, stream: u8, payload: &[u8]) -> Vec<u8> {
    [&[0, 0, payload.len() as u8, kind, flags, 0, 0, 0, stream], payload].concat()
}

/// All that a client would send for one request.
fn script(form: usize, path: &str) -> Vec<u8> {
    match form {
        0 => format!("POST {path} HTTP/1.1\r\ncontent-length: 5\r\n\r\nhello").into(),
        1 => {
            format!("POST {path} HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\nPO").into()
        }
        _ => [
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".into(),
            frame(4, 0, 0, &[]),
            frame(1, 4, 1, &[&[0x83, 0x86, 4, path.len() as u8], path.as_bytes()].concat()),
            frame(0, 0, 1, b"hel"),
            frame(0, 1, 1, b"lo"),
            frame(3, 0, 1, &[0, 0, 0, 8]),
        ]
        .concat(),
    }
}

#[test]
fn no_task_or_descriptor_is_left() {
    alone(&[], || {
        let reports = Reports::default();
        run_with(reports.attach(runtime().workers(2)), || {
            let (mut random, limit) = (fastrand::Rng::with_seed(16), 200 * MS);
            let server = Server::start_with(app(), |server| {
                server.header_timeout(limit).progress_timeout(limit).request_timeout(2 * limit)
            });
            let before = descriptors();
            for form in 0..3 {
                let mut stalled = Vec::new();
                for step in (0..script(form, "/endless").len() + 8).flat_map(|step| [step; 3]) {
                    let path = random.choice(PATHS).unwrap();
                    let (script, mut stream) =
                        (script(form, path), TcpStream::connect(server.address).unwrap());
                    let _ = stream.write_all(&script[..step.min(script.len())]);
                    stream.set_read_timeout(Some(MS)).unwrap();
                    let _ = random.bool().then(|| stream.read(&mut [0; 999]));
                    match random.u8(..4) {
                        0 => drop(stream),
                        1 => rustix::net::sockopt::set_socket_linger(stream, Some(Duration::ZERO)).unwrap(),
                        2 => stalled.push(stream),
                        _ => stalled.extend(stream.shutdown(Shutdown::Write).is_ok().then_some(stream)),
                    }
                }
                eventually(|| {
                    Handle::current().metrics().tasks.live == 1 && descriptors() == before + stalled.len()
                });
            }
            assert!(!server.task.is_finished());
        });
        // In a debug build h2 asserts, as it drops a connection, if a stream's reset was still queued behind its data.
        let is_our_panic = |text: String| text.contains("panicked") && !text.contains("has_streams");
        assert!(!reports.all().iter().map(ToString::to_string).any(is_our_panic));
    });
}
