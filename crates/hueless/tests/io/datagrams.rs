//! UDP and Unix datagrams.

use std::io::ErrorKind;
use std::net::Shutdown;
use std::sync::Arc;

use futures::FutureExt;
use hueless::net::{UdpSocket, UnixDatagram};
use hueless::{TaskGroup, prelude::*};

use crate::fixtures::Scratch;
use crate::support::tasks::{COLOURS, Colour, Count, join_all};
use crate::support::{MS, eventually, run};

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

#[test]
fn a_shutdown_ends_receives_that_wait_and_later_ones() {
    for colour in COLOURS {
        run(1, move || {
            let (ours, peer) = UnixDatagram::pair().unwrap();
            let (ours, udp) = (Arc::new(ours), UdpSocket::bind("127.0.0.1:0").wait().unwrap());
            let receive = |socket: Arc<UnixDatagram>| async move { socket.recv(&mut [0; 8]).await.unwrap() };
            let waiting: Vec<_> = (0..20).map(|_| colour.park(receive(ours.clone()))).collect();
            peer.send(b"last").wait().unwrap();
            ours.shutdown(Shutdown::Read).unwrap();
            assert_eq!(join_all(waiting).iter().sum::<usize>(), 4);
            let (length, sender) = ours.recv_from(&mut [0; 8]).wait().unwrap();
            assert!(length == 0 && sender.is_unnamed());

            udp.connect(udp.local_addr().unwrap()).wait().unwrap();
            socket2::SockRef::from(&udp).shutdown(Shutdown::Read).unwrap();
            assert_eq!(udp.recv(&mut [0; 8]).wait().unwrap(), 0);
        });
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_receive_with_a_timeout_finds_a_shutdown_without_the_poller() {
    let (ours, _peer) = UnixDatagram::pair().unwrap();
    ours.set_read_timeout(Some(MS)).and_then(|()| ours.shutdown(Shutdown::Read)).unwrap();
    assert_eq!(ours.recv(&mut [0; 8]).now_or_never().unwrap().unwrap(), 0);
}

#[test]
fn the_polls_of_many_receivers_follow_the_datagrams() {
    const RECEIVERS: usize = 2000;
    const MESSAGES: usize = 200;
    run(1, || {
        let (ours, peer) = UnixDatagram::pair().unwrap();
        let (ours, polls, mut group) = (Arc::new(ours), Count::default(), TaskGroup::new());
        for _ in 0..RECEIVERS {
            let (ours, polls) = (ours.clone(), polls.clone());
            group.spawn(async move { polls.count_polls(ours.recv(&mut [0])).await });
        }
        eventually(|| polls.get() >= RECEIVERS);
        for _ in 0..MESSAGES {
            peer.send(b"x").wait().unwrap();
            assert_eq!(group.join_next().wait().unwrap().unwrap().unwrap(), 1);
        }
        assert!(polls.get() - RECEIVERS < RECEIVERS * MESSAGES / 20, "{} polls", polls.get());
    });
}

#[test]
fn receives_that_were_set_aside_keep_no_datagram_from_one_that_waits() {
    run(1, || {
        let (ours, peer) = UnixDatagram::pair().unwrap();
        let (mut bufs, mut last) = ([[0]; 500], [0]);
        let mut set_aside: Vec<_> = bufs.iter_mut().map(|buf| Box::pin(ours.recv(buf))).collect();
        set_aside.iter_mut().for_each(|receive| assert!(receive.now_or_never().is_none()));
        futures::future::join(ours.recv(&mut last), peer.send(b"x")).wait().0.unwrap();
        assert_eq!(&last, b"x");
    });
}

#[test]
fn timeouts_go_along_to_and_from_std() {
    let socket = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(20 * MS)).unwrap();
    let ours = UdpSocket::from_std(socket).unwrap();
    assert_eq!(ours.recv(&mut [0]).wait().unwrap_err().kind(), ErrorKind::WouldBlock);
    ours.set_read_timeout(None).unwrap();
    ours.set_write_timeout(Some(1000 * MS)).unwrap();
    let socket = ours.into_std().unwrap();
    assert_eq!((socket.read_timeout().unwrap(), socket.write_timeout().unwrap()), (None, Some(1000 * MS)));
}
