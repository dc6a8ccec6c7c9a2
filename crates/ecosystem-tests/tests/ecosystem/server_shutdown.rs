//! The ways in which a server ends.

use std::io::{ErrorKind, Read};
use std::time::Duration;

use hueless::report::Report;
use hueless::{Cancelled, net::TcpStream, prelude::*};

use crate::http::{Checkpoint, Client, Server, VERSIONS, runtime};
use crate::support::{Reports, run_with};

#[test]
fn a_graceful_shutdown_closes_what_is_idle_and_finishes_what_is_not() {
    for version in VERSIONS {
        run_with(runtime(), move || {
            let checkpoint = Checkpoint::new();
            let server = Server::start(checkpoint.app());
            let mut silent = server.connect();
            let (mut idle, idle_connection) = Client::with_connection(server.connect(), version);
            assert_eq!(idle.get("/"), "hello");
            let mut busy = server.client(version);
            let reply = busy.begin("/wait");
            checkpoint.await_arrival();

            server.ask_to_stop();
            assert_eq!(silent.read(&mut [0]).unwrap(), 0);
            idle_connection.wait().unwrap().unwrap();
            assert_eq!(
                TcpStream::connect(server.address).wait().unwrap_err().kind(),
                ErrorKind::ConnectionRefused
            );
            assert!(!server.task.is_finished());

            checkpoint.let_one_pass();
            assert_eq!(reply.wait().unwrap().unwrap(), "passed");
            server.task.wait().unwrap().unwrap();
        });
    }
}

#[test]
fn an_http2_client_that_does_not_read_holds_up_no_shutdown() {
    run_with(runtime(), || {
        const PREFACE_AND_GET: &[u8] =
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0\0\0\x03\x01\x05\0\0\0\x01\x82\x86\x84";
        let app = Checkpoint::new().app();
        let server =
            Server::start_with(app, |server| server.header_timeout(None).shutdown_timeout(Duration::MAX));
        let (mut stream, mut seen) = (server.connect(), Vec::new());
        std::io::Write::write_all(&mut stream, PREFACE_AND_GET).unwrap();
        while !seen.ends_with(b"hello") {
            stream.by_ref().take(1).read_to_end(&mut seen).unwrap();
        }
        server.ask_to_stop();
        server.task.wait().unwrap().unwrap();
    });
}

/// Ends a server while a sync handler waits, which must then see a cancel.
fn interrupt(end: fn(Server)) {
    for version in VERSIONS {
        run_with(runtime(), move || {
            let checkpoint = Checkpoint::new();
            let server = Server::start_with(checkpoint.app(), |server| {
                server.shutdown_timeout(Duration::ZERO).max_connections(1)
            });
            let (mut client, connection) = Client::with_connection(server.connect(), version);
            client.begin("/wait");
            checkpoint.await_arrival();
            end(server);
            checkpoint.await_arrival();
            let _ = connection.wait().unwrap();
        });
    }
}

#[test]
fn a_shutdown_that_takes_too_long_cancels_the_handlers() {
    interrupt(|server| {
        server.ask_to_stop();
        assert_eq!(server.task.wait().unwrap().unwrap_err().kind(), ErrorKind::TimedOut);
    });
}

#[test]
fn cancelling_the_server_cancels_the_handlers() {
    interrupt(|server| {
        server.task.cancel();
        assert!(Cancelled::from_io(&server.task.wait().unwrap().unwrap_err()).is_some());
    });
}

#[test]
fn dropping_the_server_cancels_the_handlers() {
    interrupt(|server| {
        server.task.abort();
        let _ = server.task.wait();
    });
}

#[test]
fn open_connections_do_not_hold_up_the_runtimes_shutdown() {
    let reports = Reports::default();
    let outside = runtime().build().unwrap();
    let client_side = outside.handle().clone();
    let _kept_open = run_with(reports.attach(runtime()), move || {
        let server = Server::start(Checkpoint::new().app());
        let mut clients = client_side.run(|| VERSIONS.map(|version| server.client(version)));
        clients.iter_mut().for_each(|client| assert_eq!(client.get("/"), "hello"));
        (server, clients)
    });
    assert!(!reports.all().iter().any(|report| matches!(report, Report::LeftAtShutdown { .. })));
}
