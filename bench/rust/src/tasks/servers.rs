//! Servers that call a back end, and one on UDP.

use crate::group::Group;
use crate::rt::{self, AsyncReadExt, AsyncWriteExt, TcpStream};
use std::io;
use std::net::SocketAddr;
use yardstick::request::ECHO;
use yardstick::*;

/// Gives each client a task, and a connection of its own to the back end.
async fn serve<F>(handle: fn(TcpStream, SocketAddr, TcpStream) -> F)
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let listener = rt::TcpListener::bind("127.0.0.1:0").await.unwrap();
    report(listener.local_addr().unwrap().port().into(), "port", &[]);
    let (mut connections, address) = (Group::new(), back_end_address());
    loop {
        let (client, from) = listener.accept().await.unwrap();
        connections.detach(async move {
            let back_end = TcpStream::connect(address).await.unwrap();
            client.set_nodelay(true).and(back_end.set_nodelay(true)).unwrap();
            // The client ends with a reset, and notices any earlier error itself.
            _ = handle(client, from, back_end).await;
        });
    }
}

pub async fn proxy() {
    serve(|client, _, back_end| rt::copy_both_ways(client, back_end)).await;
}

pub async fn gateway() {
    serve(answer).await;
}

async fn answer(mut client: TcpStream, from: SocketAddr, mut back_end: TcpStream) -> io::Result<()> {
    let (mut buf, mut len) = ([0; 1024], 0);
    while let n @ 1.. = client.read(&mut buf[len..]).await? {
        len += n;
        if buf[..len].ends_with(BLANK_LINE) {
            len = 0;
            let mut answer = [0];
            back_end.write_all(&[ECHO]).await?;
            back_end.read_exact(&mut answer).await?;
            assert_eq!(answer, [ECHO]);
            log_request(from);
            client.write_all(REPLY).await?;
        }
    }
    Ok(())
}

pub async fn udp() {
    let socket = rt::UdpSocket::bind("127.0.0.1:0").await.unwrap();
    report(socket.local_addr().unwrap().port().into(), "port", &[]);
    let mut buf = [0; 1500];
    loop {
        let (n, from) = socket.recv_from(&mut buf).await.unwrap();
        socket.send_to(&buf[..n], from).await.unwrap();
    }
}
