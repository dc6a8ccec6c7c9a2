//! A connect to several addresses.

use std::io::ErrorKind;
use std::net::SocketAddr;

use hueless::net::TcpStream;
use hueless::time::ManualClock;
use hueless::{Runtime, prelude::*};
use socket2::{Domain, Socket, Type};

use crate::support::{MS, eventually, run_with};

fn bound() -> (Socket, SocketAddr) {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    let address = socket.local_addr().unwrap().as_socket().unwrap();
    (socket, address)
}

#[test]
fn the_next_address_is_tried_at_a_refusal_or_after_a_quarter_of_a_second() {
    let clock = ManualClock::new();
    run_with(Runtime::builder().clock(clock.clone()), move || {
        let [(_refuses, refusing), (full, silent), (listener, open)] = [(); 3].map(|()| bound());
        listener.listen(8).unwrap();
        // Linux ignores a handshake while the queue is full.
        full.listen(0).unwrap();
        let _queued = std::net::TcpStream::connect(silent).unwrap();

        assert_eq!(
            TcpStream::connect(vec![refusing, open, silent]).wait().unwrap().peer_addr().unwrap(),
            open
        );
        assert_eq!(
            TcpStream::connect(vec![refusing; 2]).wait().unwrap_err().kind(),
            ErrorKind::ConnectionRefused
        );

        let (start, task) = (clock.now(), hueless::spawn(TcpStream::connect(vec![silent, open])));
        eventually(|| task.is_finished() || (clock.advance(10 * MS), false).1);
        assert!(clock.now() - start >= 250 * MS);
        assert_eq!(task.wait().unwrap().unwrap().peer_addr().unwrap(), open);
    });
}
