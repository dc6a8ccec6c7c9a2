//! Crates written for std's `Read` and `Write`, over our sockets. Both ends share one worker.

use std::io::{self, Read, Write};
use std::net::Shutdown;

use hueless::{Cancelled, net::TcpStream, prelude::*};
use rustls::{ClientConnection, ServerConnection, StreamOwned};
use serde_json::{Value, json};
use tungstenite::Message;

use crate::http::{listen, runtime};
use crate::support::{run_with, waits_block};
use crate::tls;

fn pair() -> (TcpStream, TcpStream) {
    let (listener, address) = listen();
    (TcpStream::connect(address).wait().unwrap(), listener.accept().wait().unwrap().0)
}

fn tls_pair() -> (StreamOwned<ClientConnection, TcpStream>, StreamOwned<ServerConnection, TcpStream>) {
    let ((client_config, server_config), (client, server)) = (tls::configs("test"), pair());
    (
        StreamOwned::new(ClientConnection::new(client_config.into(), tls::name()).unwrap(), client),
        StreamOwned::new(ServerConnection::new(server_config).unwrap(), server),
    )
}

#[test]
fn rustls_carries_more_than_the_sockets_hold() {
    run_with(runtime(), || {
        let (mut client, mut server) = tls_pair();
        let sent = Vec::from_iter((0..1_000_000u64).flat_map(u64::to_le_bytes));
        let expected = sent.clone();
        let writer = hueless::go(move || {
            client.write_all(&sent)?;
            client.conn.send_close_notify();
            client.flush().map(|()| client)
        });
        let reader = hueless::go(move || {
            let mut received = Vec::new();
            server.read_to_end(&mut received).map(|_| received)
        });
        assert!(reader.wait().unwrap().unwrap() == expected);
        writer.wait().unwrap().unwrap();
    });
}

#[test]
fn a_cancel_reaches_through_rustls() {
    run_with(runtime(), || {
        let (mut client, mut server) = tls_pair();
        let reader = hueless::go(move || client.read(&mut [0]));
        server.conn.complete_io(&mut server.sock).unwrap();
        reader.cancel();
        assert!(Cancelled::from_io(&reader.wait().unwrap().unwrap_err()).is_some());
    });
}

#[test]
fn tungstenite_over_rustls_serves_many_clients_on_one_thread() {
    run_with(runtime(), || {
        let converse = |number: u32| {
            let (client, server) = tls_pair();
            let echo = hueless::go(move || {
                let mut socket = tungstenite::accept(server).unwrap();
                while let message @ Message::Text(_) = socket.read().unwrap() {
                    socket.send(message).unwrap();
                }
            });
            hueless::go(move || {
                let mut socket = tungstenite::client("wss://127.0.0.1/", client).unwrap().0;
                for round in 0..10 {
                    let message = Message::text(format!("{number} {round}"));
                    socket.send(message.clone()).unwrap();
                    assert_eq!(socket.read().unwrap(), message);
                }
                socket.close(None).unwrap();
                echo.wait().unwrap();
            })
        };
        let clients = Vec::from_iter((0..if waits_block() { 5 } else { 50 }).map(converse));
        clients.into_iter().for_each(|client| client.wait().unwrap());
    });
}

#[test]
fn serde_json_parses_a_document_as_it_arrives() {
    run_with(runtime(), || {
        let (mut sender, receiver) = pair();
        let document = json!({ "name": "hueless", "nested": [[[1, 2.5, null]], { "é": true }] });
        let parser = hueless::go(move || serde_json::from_reader::<_, Value>(receiver));
        let text = document.to_string();
        let writer = hueless::go(move || -> io::Result<()> {
            for byte in text.bytes() {
                sender.write_all(&[byte])?;
                hueless::yield_now().wait();
            }
            sender.shutdown(Shutdown::Write)
        });
        assert_eq!(parser.wait().unwrap().unwrap(), document);
        writer.wait().unwrap().unwrap();
    });
}
