//! The servers that a peer calls.

use mio::net::{TcpListener, TcpStream};
use mio::{Events, Interest, Poll, Token};
use socket2::{Domain, Socket, Type};
use std::collections::VecDeque;
use std::io::{Read, Write};
use std::net::SocketAddr;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

const LISTENER: Token = Token(usize::MAX);

pub static BULK: LazyLock<Vec<u8>> =
    LazyLock::new(|| (0..256 << 10).map(|i| yardstick::scramble(i) as u8).collect());

/// Answers each byte with `BULK`.
pub fn serve_bulk() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    yardstick::report(listener.local_addr().unwrap().port().into(), "port", &[]);
    for mut stream in listener.incoming().map(Result::unwrap) {
        stream.set_nodelay(true).unwrap();
        std::thread::spawn(
            move || while stream.read_exact(&mut [0]).is_ok() && stream.write_all(&BULK).is_ok() {},
        );
    }
}

/// Gives each byte back after a delay.
pub fn serve(delay: Duration) {
    // std's backlog is too short for thousands that connect at once.
    let socket = Socket::new(Domain::IPV4, Type::STREAM.nonblocking(), None).unwrap();
    socket
        .bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into())
        .and_then(|()| socket.listen(i32::MAX))
        .unwrap();
    let (mut listener, mut poll) = (TcpListener::from_std(socket.into()), Poll::new().unwrap());
    poll.registry().register(&mut listener, LISTENER, Interest::READABLE).unwrap();
    yardstick::report(listener.local_addr().unwrap().port().into(), "port", &[]);

    let (mut events, mut streams) = (Events::with_capacity(1024), Vec::<TcpStream>::new());
    let mut due = VecDeque::<(Instant, usize, u8)>::new();
    loop {
        poll.poll(&mut events, due.front().map(|(at, ..)| at.saturating_duration_since(Instant::now())))
            .unwrap();
        let now = Instant::now();
        for Token(index) in events.iter().map(|event| event.token()) {
            let mut request = [0];
            if index == LISTENER.0 {
                while let Ok((mut stream, _)) = listener.accept() {
                    poll.registry().register(&mut stream, Token(streams.len()), Interest::READABLE).unwrap();
                    streams.push(stream);
                }
            } else if let Ok(1) = streams[index].read(&mut request) {
                due.push_back((now + delay, index, request[0]));
            }
        }
        while let Some((_, index, byte)) = due.pop_front_if(|(at, ..)| *at <= now) {
            // The peer ends with requests under way.
            let _ = streams[index].write(&[byte]);
        }
    }
}
