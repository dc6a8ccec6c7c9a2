//! HTTPS, Unix sockets, other listeners, and WebSockets.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{WebSocket, WebSocketUpgrade};
use axum::{Router, routing::any, routing::get};
use futures::io::BufReader;
use hueless::compat::hyper::{Listener, serve};
use hueless::net::{UnixListener, UnixStream};
use hueless::time::{ManualClock, sleep};
use hueless::{channel, prelude::*};
use hyper::Version;

use crate::http::{Checkpoint, Client, Server, VERSIONS, advance_until, http2_client, request, runtime};
use crate::support::{MS, eventually, run, run_with};
use crate::tls;

#[test]
fn https_offers_both_versions_and_a_slow_handshake_holds_up_nobody() {
    for (version, protocol) in VERSIONS.into_iter().zip(["http/1.1", "h2"]) {
        let clock = ManualClock::new();
        run_with(runtime().clock(clock.clone()), move || {
            let (client, mut config) = tls::configs(protocol);
            Arc::make_mut(&mut config).alpn_protocols.clear();
            let app = Router::new().route("/", get(async || "x".repeat(3 << 20)));
            let server = Server::start_with(app, |server| server.tls(config));
            let mut slow = server.connect();
            slow.write_all(&[22, 3, 1]).unwrap();

            let connector = futures_rustls::TlsConnector::from(Arc::new(client));
            let stream = connector.connect(tls::name(), server.connect()).wait().unwrap();
            assert_eq!(stream.get_ref().1.alpn_protocol(), Some(protocol.as_bytes()));
            assert_eq!(Client::over(stream, version).get("/").len(), 3 << 20);

            let closed = hueless::go(move || slow.read_to_end(&mut Vec::new()));
            assert!(
                advance_until(&clock, Duration::from_secs(1), || closed.is_finished())
                    >= Duration::from_secs(30)
            );
        });
    }
}

#[test]
fn a_shutdown_does_not_wait_for_a_handshake() {
    run_with(runtime().clock(ManualClock::new()), || {
        let server = Server::start_with(Router::new(), |server| server.tls(tls::configs("h2").1));
        let _silent = server.connect();
        eventually(|| hueless::Handle::current().metrics().tasks.live == 2);
        server.ask_to_stop();
        server.task.wait().unwrap().unwrap();
    });
}

#[test]
fn a_unix_socket_is_served() {
    run_with(runtime(), || {
        let path = std::env::temp_dir().join(format!("hueless-serve-{}", std::process::id()));
        hueless::spawn(serve(UnixListener::bind(&path).wait().unwrap(), Checkpoint::new().app()));
        let streams = VERSIONS.map(|version| (UnixStream::connect(&path).wait().unwrap(), version));
        std::fs::remove_file(path).unwrap();
        streams
            .into_iter()
            .for_each(|(stream, version)| assert_eq!(Client::over(stream, version).get("/"), "hello"));
    });
}

/// Its streams are of a type that the server does not know.
struct Handed(channel::Receiver<UnixStream>);

impl Listener for Handed {
    type Stream = BufReader<UnixStream>;
    type Address = ();

    async fn accept(&mut self) -> io::Result<(Self::Stream, ())> {
        Ok((BufReader::new(self.0.recv().await?), ()))
    }
}

#[test]
fn any_listener_is_served_until_it_fails() {
    run_with(runtime(), || {
        let ((hand, handed), checkpoint) = (channel::unbounded(), Checkpoint::new());
        let server = hueless::spawn(serve(Handed(handed), checkpoint.app()));
        let connect = || {
            let (ours, theirs) = UnixStream::pair().unwrap();
            hand.try_send(theirs).unwrap();
            ours
        };
        VERSIONS
            .into_iter()
            .for_each(|version| assert_eq!(Client::over(connect(), version).get("/"), "hello"));

        let mut leaving = connect();
        leaving.write_all(b"GET /wait HTTP/1.1\r\n\r\n").unwrap();
        checkpoint.await_arrival();
        drop(leaving);
        checkpoint.await_arrival();

        drop(hand);
        assert_eq!(server.wait().unwrap().unwrap_err().kind(), io::ErrorKind::BrokenPipe);
    });
}

/// It waits in tokio's task, on a socket and on tokio's timer.
fn websocket_echo() -> Router {
    let echo = async |mut socket: WebSocket| {
        while let Some(Ok(message)) = socket.recv().wait() {
            tokio::time::sleep(MS).wait();
            let _ = socket.send(message).wait();
        }
    };
    Router::new().route("/", any(async move |upgrade: WebSocketUpgrade| upgrade.on_upgrade(echo)))
}

#[test]
fn websockets_work_over_http1() {
    run(1, || {
        let server = Server::start(websocket_echo());
        let mut sockets =
            [(); 3].map(|()| tungstenite::client("ws://127.0.0.1/", server.connect()).unwrap().0);
        for socket in &mut sockets {
            socket.send("ping".into()).unwrap();
            assert_eq!(socket.read().unwrap(), "ping".into());
        }
    });
}

#[test]
fn websockets_work_over_http2_and_may_be_silent() {
    const LIMIT: Duration = Duration::from_secs(50);
    let clock = ManualClock::new();
    run_with(hueless::Runtime::builder().clock(clock.clone()), move || {
        let server = Server::start(websocket_echo());
        let mut client = http2_client(server.connect());
        eventually(|| client.is_extended_connect_protocol_enabled());
        let mut connect = request("CONNECT", "/");
        connect.extensions_mut().insert(h2::ext::Protocol::from_static("websocket"));
        connect.headers_mut().insert("sec-websocket-version", 13.into());
        let (response, mut outgoing) = client.send_request(connect, false).unwrap();
        let response = response.wait().unwrap();
        assert_eq!((response.status().as_u16(), response.version()), (200, Version::HTTP_2));
        let mut incoming = response.into_body();
        for _ in 0..3 {
            // A text frame with a mask of zeros.
            outgoing.send_data(b"\x81\x82\0\0\0\0hi"[..].into(), false).unwrap();
            assert_eq!(incoming.data().wait().unwrap().unwrap(), b"\x81\x02hi"[..]);
            let later = hueless::spawn(sleep(2 * LIMIT));
            advance_until(&clock, LIMIT / 4, || later.is_finished());
        }
    });
}
