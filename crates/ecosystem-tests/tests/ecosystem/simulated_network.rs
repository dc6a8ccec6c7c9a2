//! `serve`, hyper's clients and sync libraries, unchanged, on a test's simulated network.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::routing::{get, post};
use hueless::compat::hyper::serve;
use hueless::net::{TcpListener, TcpStream};
use hueless::testing::{self, Host, Test, network};
use hueless::time::{now, sleep};
use hueless::{cancel, channel, prelude::*};
use hyper::Request;
use rustls::{ClientConnection, ServerConnection, StreamOwned};
use tungstenite::Message;

use crate::http::{Client, Server, VERSIONS, listen, text};
use crate::support::MS;
use crate::tls;

fn app() -> Router {
    Router::new().route("/", get("hello")).route("/echo", post(|body: String| async { body }))
}

fn web_host(app: Router) -> Host {
    let host = Host::new("web");
    host.start_async(move || {
        let app = app.clone();
        async { serve(TcpListener::bind("0.0.0.0:80").await?, app).await }
    });
    host
}

fn connect() -> TcpStream {
    TcpStream::connect("web:80").wait().unwrap()
}

fn echo(client: &mut Client, body: &str) -> hyper::Result<String> {
    let request = Request::post("http://web/echo").body(body.to_owned()).unwrap();
    text(client.send(request).wait().unwrap()?).wait()
}

#[hueless::test(simulate_network = true, seeds = 3)]
fn a_megabyte_is_echoed_through_short_reads_and_partitions() {
    web_host(app());
    network().set_short_io_rate(0.3).set_buffer_size(32 << 10).set_partition_rate(0.01, MS..=500 * MS);
    let body = "0123456789a".repeat(100_000);
    for version in VERSIONS {
        assert!(echo(&mut Client::over(connect(), version), &body).unwrap() == body);
    }
}

#[hueless::test(simulate_network = true)]
fn the_protocol_is_recognised_wherever_its_first_bytes_are_cut() -> io::Result<()> {
    const SETTINGS: u8 = 4;
    let _web = web_host(app());
    let answer_to = |start: &[u8], cut: usize| {
        let (mut stream, mut answer) = (connect(), [0; 12]);
        for piece in [&start[..cut / 2], &start[cut / 2..cut], &start[cut..]] {
            stream.write_all(piece)?;
            sleep(10 * MS).wait()?;
        }
        stream.read_exact(&mut answer).map(|()| answer)
    };
    for cut in 1..=24 {
        assert_eq!(answer_to(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", cut)?[3], SETTINGS, "cut at {cut}");
        assert_eq!(&answer_to(b"POST /echo HTTP/1.1\r\nhost: web\r\n\r\n", cut)?, b"HTTP/1.1 200");
    }
    let mut stream = connect();
    stream.write_all(b"PRI *").and_then(|()| stream.shutdown(Shutdown::Write))?;
    assert!(cancel::with_timeout(100 * MS, || io::read_to_string(stream)).is_ok(), "it is closed at once");
    Ok(())
}

#[hueless::test(simulate_network = true)]
fn hundreds_of_clients_are_served_at_once() {
    web_host(app());
    let mut clients = Vec::from_iter((0..200).map(|number| Client::over(connect(), VERSIONS[number % 2])));
    for answer in Vec::from_iter(clients.iter_mut().map(|client| client.begin("/"))) {
        assert_eq!(answer.wait().unwrap().unwrap(), "hello");
    }
}

#[hueless::test(simulate_network = true, seeds = 5)]
fn a_crash_fails_a_request_and_a_restart_serves_again() {
    let web = web_host(app().route("/never", get(std::future::pending::<()>)));
    for version in VERSIONS {
        let mut client = Client::over(connect(), version);
        assert_eq!(client.get("/"), "hello");
        let unanswered = client.begin("/never");
        sleep(Duration::from_secs(1)).wait().unwrap();
        web.restart();
        assert!(unanswered.wait().unwrap().is_err());
    }
}

#[hueless::test(simulate_network = true, seeds = 5)]
fn a_handler_is_cancelled_when_its_client_leaves() {
    let (ended, has_ended) = channel::bounded(1);
    web_host(Router::new().route("/", get(async move || _ = ended.try_send(cancel::cancelled().wait()))));
    let stream = connect();
    stream.as_async().write_all(b"GET / HTTP/1.1\r\nhost: web\r\n\r\n", &mut 0).wait().unwrap();
    sleep(Duration::from_secs(1)).wait().unwrap();
    assert!(has_ended.is_empty());
    drop(stream);
    has_ended.recv().wait().unwrap();
}

#[hueless::test(simulate_network = true, seeds = 5)]
fn the_servers_timeouts_and_shutdown_follow_the_tests_clock() -> io::Result<()> {
    let (server, start) = (Server::start(app()), now());
    assert_eq!(io::read_to_string(server.connect())?, "");
    assert_eq!((now() - start).as_secs(), 30);
    let mut clients = VERSIONS.map(|version| server.client(version));
    clients.iter_mut().for_each(|client| assert_eq!(client.get("/"), "hello"));
    server.ask_to_stop();
    server.task.wait()?
}

#[hueless::test]
fn one_line_stops_a_server_on_a_real_socket() {
    let (listener, address) = listen();
    testing::background(|| hueless::spawn(serve(listener, app())));
    let _real = testing::real_time();
    assert_eq!(Client::over(TcpStream::connect(address).wait().unwrap(), VERSIONS[0]).get("/"), "hello");
}

#[test]
fn a_seed_replays_requests_that_meet_resets() {
    let run = |seed| {
        let results = Arc::new(Mutex::new(Vec::new()));
        let kept = results.clone();
        let outcome = Test::new().simulate_network(true).seed(seed).check(move || {
            let (_web, start) = (web_host(app()), now());
            for version in VERSIONS.repeat(5) {
                network().set_short_io_rate(0.3).set_reset_rate(0.0);
                let mut client = Client::over(connect(), version);
                client.get("/");
                network().set_reset_rate(0.2);
                results.lock().unwrap().push((echo(&mut client, "body").is_ok(), now() - start));
            }
        });
        outcome.unwrap();
        std::mem::take(&mut *kept.lock().unwrap())
    };
    let runs = Vec::from_iter((0..5).map(run));
    assert_eq!(runs, Vec::from_iter((0..5).map(run)));
    assert!([true, false].iter().all(|wanted| runs.iter().flatten().any(|(is_ok, _)| is_ok == wanted)));
}

#[hueless::test(simulate_network = true, seeds = 3)]
fn tungstenite_over_rustls_talks_through_short_reads_and_writes() {
    let (client_config, server_config) = tls::configs("test");
    network().set_short_io_rate(0.5).set_buffer_size(1000);
    let server = Host::new("web").go(move || {
        let (stream, _) = TcpListener::bind("0.0.0.0:80").wait().unwrap().accept().wait().unwrap();
        let stream = StreamOwned::new(ServerConnection::new(server_config).unwrap(), stream);
        let mut socket = tungstenite::accept(stream).unwrap();
        while let message @ Message::Text(_) = socket.read().unwrap() {
            socket.send(message).unwrap();
        }
    });
    let stream =
        StreamOwned::new(ClientConnection::new(client_config.into(), tls::name()).unwrap(), connect());
    let mut socket = tungstenite::client("wss://web/", stream).unwrap().0;
    for length in [0, 1, 20_000] {
        let message = Message::text("x".repeat(length));
        socket.send(message.clone()).unwrap();
        assert_eq!(socket.read().unwrap(), message);
    }
    socket.close(None).unwrap();
    server.wait().unwrap();
}
