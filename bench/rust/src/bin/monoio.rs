//! monoio on io_uring: a runtime for each worker, each with a listener of its own on the one port.

use monoio::buf::IoBufMut;
use monoio::io::{AsyncReadRent, AsyncWriteRentExt};
use monoio::net::udp::UdpSocket;
use monoio::net::{TcpListener, TcpStream};
use std::sync::mpsc;
use yardstick::*;

fn run(driver: impl Future<Output = ()>) {
    monoio::RuntimeBuilder::<monoio::IoUringDriver>::new().build().unwrap().block_on(driver);
}

fn main() {
    match workload().as_str() {
        "http" | "http_two_workers" | "new_connections" => http(),
        "udp" => run(udp()),
        other => panic!("unknown workload {other}"),
    }
}

fn http() {
    // The first worker gets a free port. monoio sets SO_REUSEPORT, so the others can join it.
    let mut port = 0;
    for _ in 0..workers() {
        let (bound, bound_to) = mpsc::channel();
        std::thread::spawn(move || run(accept(port, bound)));
        port = bound_to.recv().unwrap();
    }
    report(port.into(), "port", &[]);
    loop {
        std::thread::park();
    }
}

async fn accept(port: u16, bound: mpsc::Sender<u16>) {
    let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
    bound.send(listener.local_addr().unwrap().port()).unwrap();
    loop {
        let (conn, _) = listener.accept().await.unwrap();
        conn.set_nodelay(true).unwrap();
        monoio::spawn(answer(conn));
    }
}

async fn answer(mut conn: TcpStream) {
    let (mut buf, mut len) = (vec![0; 1024].into_boxed_slice(), 0);
    while let (Ok(n @ 1..), filled) = conn.read(buf.slice_mut(len..)).await {
        (buf, len) = (filled.into_inner(), len + n);
        if buf[..len].ends_with(BLANK_LINE) {
            len = 0;
            if conn.write_all(REPLY).await.0.is_err() {
                break;
            }
        }
    }
}

async fn udp() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    report(socket.local_addr().unwrap().port().into(), "port", &[]);
    let mut buf = Vec::with_capacity(1500);
    loop {
        let (received, message) = socket.recv_from(buf).await;
        let (sent, message) = socket.send_to(message, received.unwrap().1).await;
        sent.unwrap();
        buf = message;
    }
}
