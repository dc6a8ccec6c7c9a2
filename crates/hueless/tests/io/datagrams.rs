//! UDP and Unix datagrams.

use std::io::ErrorKind;

use hueless::net::{UdpSocket, UnixDatagram};
use hueless::prelude::*;

use crate::fixtures::Scratch;
use crate::support::tasks::{COLOURS, Colour};
use crate::support::{MS, run};

#[test]
fn udp_keeps_messages_apart_and_a_short_one_hides_none() {
    for colour in COLOURS {
        run(1, move || {
            let [client, server] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").wait().unwrap());
            client.connect(server.local_addr().unwrap()).wait().unwrap();
            colour.park(async move {
                let mut message = [0; 64];
                for _ in 0..3 {
                    let (length, peer) = server.recv_from(&mut message).await.unwrap();
                    server.send_to(&message[..length], peer).await.unwrap();
                }
            });
            for length in [3, 0, 5] {
                client.send(&vec![1; length]).wait().unwrap();
            }
            assert_eq!(client.peek(&mut [0; 64]).wait().unwrap(), 3);
            assert_eq!([(); 3].map(|()| client.recv(&mut [0; 64]).wait().unwrap()), [3, 0, 5]);
            client.set_read_timeout(Some(MS)).unwrap();
            assert_eq!(client.recv(&mut [0]).wait().unwrap_err().kind(), ErrorKind::WouldBlock);
        });
    }
}

#[test]
#[cfg(target_os = "linux")]
fn an_unconnected_unix_sender_waits_for_room() {
    run(1, || {
        let scratch = Scratch::new();
        let path = scratch.path("socket");
        let (sender, receiver) =
            (UnixDatagram::unbound().unwrap(), UnixDatagram::bind(&path).wait().unwrap());
        sender.set_write_timeout(Some(MS)).unwrap();
        let full = std::iter::repeat_with(|| sender.send_to(b"filler", &path).wait()).find_map(Result::err);
        assert_eq!(full.unwrap().kind(), ErrorKind::WouldBlock);

        sender.set_write_timeout(None).unwrap();
        let last = Colour::Async.park(async move { sender.send_to(b"end", path).await });
        while receiver.recv(&mut [0; 16]).wait().unwrap() != 3 {}
        assert_eq!(last.wait().unwrap().unwrap(), 3);
    });
}
