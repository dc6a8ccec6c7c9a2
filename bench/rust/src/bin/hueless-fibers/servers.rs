//! Servers that call a back end, and one on UDP.

use hueless::net::{TcpListener, TcpStream, UdpSocket};
use hueless::prelude::*;
use hueless::scope;
use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr};
use yardstick::request::ECHO;
use yardstick::*;

/// Gives each client a fiber, and a connection of its own to the back end.
fn serve(handle: fn(TcpStream, SocketAddr, TcpStream) -> io::Result<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
    report(listener.local_addr().unwrap().port().into(), "port", &[]);
    let address = back_end_address();
    scope(|s| {
        loop {
            let (client, from) = listener.accept().wait().unwrap();
            s.go(move || {
                let back_end = TcpStream::connect(address).wait().unwrap();
                client.set_nodelay(true).and(back_end.set_nodelay(true)).unwrap();
                // The client ends with a reset, and notices any earlier error itself.
                _ = handle(client, from, back_end);
            });
        }
    })
}

pub fn proxy() {
    serve(|client, _, back_end| {
        scope(|s| {
            s.go(|| _ = forward(&client, &back_end));
            forward(&back_end, &client)
        })
    });
}

fn forward(from: &TcpStream, to: &TcpStream) -> io::Result<()> {
    hueless::io::copy(from, to).wait().and(to.shutdown(Shutdown::Write))
}

pub fn gateway() {
    serve(answer);
}

fn answer(mut client: TcpStream, from: SocketAddr, mut back_end: TcpStream) -> io::Result<()> {
    let (mut buf, mut len) = ([0; 1024], 0);
    while let n @ 1.. = client.read(&mut buf[len..])? {
        len += n;
        if buf[..len].ends_with(BLANK_LINE) {
            len = 0;
            let mut answer = [0];
            back_end.write_all(&[ECHO])?;
            back_end.read_exact(&mut answer)?;
            assert_eq!(answer, [ECHO]);
            log_request(from);
            client.write_all(REPLY)?;
        }
    }
    Ok(())
}

pub fn udp() {
    let socket = UdpSocket::bind("127.0.0.1:0").wait().unwrap();
    report(socket.local_addr().unwrap().port().into(), "port", &[]);
    let mut buf = [0; 1500];
    loop {
        let (n, from) = socket.recv_from(&mut buf).wait().unwrap();
        socket.send_to(&buf[..n], from).wait().unwrap();
    }
}
