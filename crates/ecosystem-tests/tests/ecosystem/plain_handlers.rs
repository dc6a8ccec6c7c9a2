//! Handlers and bodies that wait, and what ends their waits.

use std::io::{self, Read, Write};
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::Path;
use axum::{Router, routing::get, routing::post};
use http_body_util::BodyExt;
use hueless::cancel::{self, Reason};
use hueless::compat::axum::{BodyReader, plain, write_body};
use hueless::sync::Event;
use hueless::time::{self, ManualClock};
use hueless::{channel, prelude::*};
use hyper::{Request, StatusCode, Version};
use tower_http::timeout::TimeoutLayer;

use crate::http::{Checkpoint, Server, VERSIONS, http2_client, request, runtime, text};
use crate::support::tasks::Count;
use crate::support::{FOR_EVER, MS, eventually, run, run_with};

fn post_to(path: &str, body: String) -> Request<String> {
    request("POST", path).map(|()| body)
}

#[test]
fn sync_code_reads_a_body_of_any_size_however_it_waits() {
    run_with(runtime(), || {
        let length = |body| to_bytes(body, usize::MAX).wait().unwrap().len().to_string();
        let count = |mut body: BodyReader| io::copy(&mut body, &mut io::sink()).unwrap().to_string();
        let app = Router::new()
            .route("/async", post(async move |body: Body| length(body)))
            .route("/thread", post(async move |body: Body| hueless::without_switching(|| length(body))))
            .route("/blocking", post(plain(move |body: BodyReader| hueless::blocking(|| count(body)))))
            .route("/plain", post(plain(count)));
        let server = Server::start(app);
        for mut client in VERSIONS.map(|version| server.client(version)) {
            for path in ["/async", "/thread", "/blocking", "/plain"] {
                for size in [0, 1, 10_000, 5 << 20] {
                    let response = client.send(post_to(path, "x".repeat(size))).wait().unwrap().unwrap();
                    assert_eq!(text(response).wait().unwrap(), size.to_string());
                }
            }
        }
    });
}

#[test]
fn an_upload_that_is_cut_short_never_reads_as_a_whole_one() {
    run_with(runtime(), || {
        let (tell, told) = channel::unbounded();
        let read_twice = move |mut body: BodyReader| {
            tell.try_send(true).unwrap();
            let mut fails = || cancel::shield(|| body.read_to_end(&mut Vec::new()).is_err());
            tell.try_send(fails() && fails()).unwrap();
        };
        let server = Server::start(Router::new().route("/", post(plain(read_twice))));
        for framing in ["content-length: 100\r\n\r\nabc", "transfer-encoding: chunked\r\n\r\n3\r\nabc\r\n"] {
            let mut stream = server.connect();
            write!(stream, "POST / HTTP/1.1\r\n{framing}").unwrap();
            told.recv().wait().unwrap();
            drop(stream);
            assert!(told.recv().wait().unwrap());
        }
    });
}

#[test]
fn each_event_of_a_sync_stream_goes_out_when_it_is_made() {
    for (version, path) in
        VERSIONS.into_iter().flat_map(|version| [(version, "/stream"), (version, "/writer")])
    {
        run_with(runtime(), move || {
            let (events, inbox) = channel::unbounded::<&str>();
            let other_inbox = inbox.clone();
            let stream = async move || Body::from_stream(futures::stream::iter(inbox));
            let writer = move || {
                write_body(|out| other_inbox.into_iter().try_for_each(|event| write!(out, "{}", event?)))
            };
            let server = Server::start(
                Router::new().route("/stream", get(stream)).route("/writer", get(plain(writer))),
            );
            let mut client = server.client(version);
            let mut body = client
                .send(request("GET", path).map(|()| String::new()))
                .wait()
                .unwrap()
                .unwrap()
                .into_body();
            for event in ["one", "two"] {
                events.try_send(event).unwrap();
                assert_eq!(body.frame().wait().unwrap().unwrap().into_data().unwrap(), event);
            }
            drop(events);
            assert!(body.collect().wait().unwrap().to_bytes().is_empty());
        });
    }
}

#[test]
fn a_written_body_arrives_whole_or_as_a_failure() {
    hueless::task_local!(static COUNT: usize);
    run_with(runtime().on_report(|_| ()), || {
        let respond = |Path(end): Path<String>| {
            COUNT.sync_scope(30_000, || {
                write_body(move |out| {
                    (0..COUNT.get()).try_for_each(|number| writeln!(out, "{number}"))?;
                    assert_ne!(end, "panic");
                    if end == "error" { Err(io::Error::other("the disk has gone")) } else { Ok(()) }
                })
            })
        };
        let server = Server::start(Router::new().route("/{end}", get(plain(respond))));
        for version in VERSIONS {
            assert!(
                server.client(version).get("/well")
                    == (0..30_000).map(|number| format!("{number}\n")).collect::<String>()
            );
            assert!(server.client(version).begin("/error").wait().unwrap().is_err());
            assert!(server.client(version).begin("/panic").wait().unwrap().is_err());
        }
    });
}

#[test]
fn what_was_written_before_an_error_arrives() {
    run_with(runtime(), || {
        let fail =
            || write_body(|out| out.write_all(b"so far").and(Err(io::Error::other("the disk has gone"))));
        let server = Server::start(Router::new().route("/", get(plain(fail))));
        let mut stream = server.connect();
        stream.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
        assert!(io::read_to_string(stream).unwrap().ends_with("so far\r\n"));
    });
}

#[test]
fn a_body_may_be_read_again_at_its_end() {
    let once =
        futures::stream::unfold(false, async |is_done| (!is_done).then_some((io::Result::Ok("line"), true)));
    let mut reader = BodyReader::from(Body::from_stream(once));
    assert_eq!([(); 3].map(|()| reader.read(&mut [0; 9]).unwrap()), [4, 0, 0]);
}

#[test]
fn a_client_that_leaves_cancels_its_handler() {
    run_with(runtime(), || {
        let checkpoint = Checkpoint::new();
        let inner = checkpoint.clone();
        let unread = post(plain(move |_body: Body| _ = inner.pass()));
        let server = Server::start(checkpoint.app().route("/unread", unread));
        let upload = format!("POST /unread HTTP/1.1\r\ncontent-length: 999999\r\n\r\n{}", "x".repeat(50_000));
        for sent in ["GET /wait HTTP/1.1\r\n\r\n", "GET /wait HTTP/1.1\r\n\r\nGET /", &upload] {
            let mut stream = server.connect();
            stream.write_all(sent.as_bytes()).unwrap();
            checkpoint.await_arrival();
            drop(stream);
            checkpoint.await_arrival();
        }
        let mut client = http2_client(server.connect());
        let (_response, mut stream) = client.send_request(request("GET", "/wait"), true).unwrap();
        checkpoint.await_arrival();
        stream.send_reset(h2::Reason::CANCEL);
        checkpoint.await_arrival();
    });
}

#[test]
fn a_client_that_only_closes_its_side_gets_prompt_answers() {
    run_with(runtime().clock(ManualClock::new()), || {
        let server = Server::start(Checkpoint::new().app());
        let mut stream = server.connect();
        stream.write_all("GET / HTTP/1.1\r\n\r\n".repeat(50).as_bytes()).unwrap();
        stream.shutdown(std::net::Shutdown::Write).unwrap();
        assert_eq!(io::read_to_string(stream).unwrap().matches("hello").count(), 50);
    });
}

#[test]
fn cancelled_streams_count_towards_the_limit_until_their_handlers_end() {
    static RELEASE: Event = Event::new();
    run_with(runtime(), || {
        let begun = Count::default();
        let in_handler = begun.clone();
        let stubborn = move || {
            in_handler.add();
            cancel::shield(|| RELEASE.until_set().wait()).unwrap();
        };
        let server = Server::start(Router::new().route("/", get(plain(stubborn))));
        let mut client = http2_client(server.connect());
        for count in 1..=200 {
            let (_response, mut stream) = client.send_request(request("GET", "/"), true).unwrap();
            eventually(|| begun.get() == count);
            stream.send_reset(h2::Reason::CANCEL);
        }
        let over_the_limit = client.send_request(request("GET", "/"), true).unwrap().0;
        eventually(|| hueless::Handle::current().dump().to_string().contains("waiting for a semaphore"));
        assert_eq!(begun.get(), 200);
        RELEASE.set();
        assert_eq!(over_the_limit.wait().unwrap().status(), StatusCode::OK);
    });
}

#[test]
fn a_tower_timeout_cancels_a_plain_handler() {
    run(1, || {
        let checkpoint = Checkpoint::new();
        let inner = checkpoint.clone();
        let timeout = TimeoutLayer::with_status_code(StatusCode::GATEWAY_TIMEOUT, 50 * MS);
        let server =
            Server::start(Router::new().route("/", post(plain(move || _ = inner.pass()))).layer(timeout));
        for mut client in VERSIONS.map(|version| server.client(version)) {
            let response = client.send(post_to("/", String::new())).wait().unwrap().unwrap();
            assert_eq!(response.status(), StatusCode::GATEWAY_TIMEOUT);
        }
        // No handler is left, whether it had begun or not.
        eventually(|| !hueless::Handle::current().dump().to_string().contains("POST /"));
    });
}

#[test]
fn the_request_timeout_reaches_sync_code_and_spares_the_body() {
    const LIMIT: Duration = Duration::from_secs(5);
    for version in [Version::HTTP_11, Version::HTTP_2] {
        let clock = ManualClock::new();
        run_with(runtime().clock(clock.clone()), move || {
            let (tell, told) = channel::unbounded();
            let slow = move || {
                tell.try_send(cancel::deadline() == Some(time::now() + LIMIT)).unwrap();
                tell.try_send(time::sleep(FOR_EVER).wait().unwrap_err().reason() == Reason::Deadline)
                    .unwrap();
                cancel::shield(|| time::sleep(FOR_EVER).wait()).unwrap();
            };
            let end = time::now() + 2 * LIMIT;
            let long = move || {
                write_body(move |out| time::sleep_until(end).wait().map(|()| out.write_all(b"late"))?)
            };
            let app = Router::new().route("/slow", post(plain(slow))).route("/long", post(plain(long)));
            let server = Server::start_with(app, |server| server.request_timeout(LIMIT));
            let (mut first, mut second) = (server.client(version), server.client(version));
            let streaming = first.send(post_to("/long", String::new())).wait().unwrap().unwrap();
            let response = second.send(post_to("/slow", String::new()));
            assert!(told.recv().wait().unwrap());
            clock.advance(2 * LIMIT);
            assert!(told.recv().wait().unwrap());
            assert_eq!(response.wait().unwrap().unwrap().status(), StatusCode::SERVICE_UNAVAILABLE);
            assert_eq!(text(streaming).wait().unwrap(), "late");
            clock.advance(FOR_EVER);
        });
    }
}
