//! What a cancel does to sockets.

use std::io::{self, ErrorKind, Read, Write};
use std::sync::Arc;

use hueless::cancel::Reason;
use hueless::net::{TcpStream, UdpSocket};
use hueless::prelude::*;
use hueless::time::timeout;

use crate::fixtures::{
    assert_cancelled, cancel_when_parked, listener, pattern, tcp_pair, when_cancelled, write_until_error,
};
use crate::support::tasks::COLOURS;
use crate::support::{MS, run};

#[test]
fn a_cancel_ends_each_kind_of_wait() {
    for colour in COLOURS {
        run(1, move || {
            let ((listener, _), (_client, server)) = (listener(), tcp_pair());
            let udp = UdpSocket::bind("127.0.0.1:0").wait().unwrap();
            let accept = async move { listener.accept().await };
            let read = async move { server.as_async().read(&mut [0]).await };
            let receive = async move { udp.recv(&mut [0]).await };
            assert_cancelled(cancel_when_parked(colour, accept), Reason::Requested);
            assert_cancelled(cancel_when_parked(colour, read), Reason::Requested);
            assert_cancelled(cancel_when_parked(colour, receive), Reason::Requested);
        });
    }
}

#[test]
fn a_cancelled_call_is_never_interrupted_and_has_no_effect() {
    run(1, || {
        let ((mut client, mut server), (_listener, address)) = (tcp_pair(), listener());
        client.write_all(b"kept").unwrap();
        let mut server = when_cancelled(move || {
            // This would go round for ever on `Interrupted`.
            assert_cancelled(server.read_exact(&mut [0; 4]), Reason::Requested);
            assert_cancelled(TcpStream::connect(address).wait(), Reason::Requested);
            server
        });
        let mut kept = [0; 4];
        server.read_exact(&mut kept).unwrap();
        drop(server);
        assert_eq!((&kept, io::read_to_string(client).unwrap().len()), (b"kept", 0));
    });
}

#[test]
fn a_timeout_reaches_a_read_in_sync_code() {
    run(1, || {
        let (_client, mut server) = tcp_pair();
        let task = hueless::spawn(async move { timeout(MS, async { server.read_exact(&mut [0]) }).await });
        let result = task.wait().unwrap().expect("a finished result is kept");
        assert_eq!(result.as_ref().unwrap_err().kind(), ErrorKind::TimedOut);
        assert_cancelled(result, Reason::Deadline);
    });
}

#[test]
fn a_cancelled_write_says_how_much_it_did() {
    for colour in COLOURS {
        run(1, move || {
            let (reader, writer) = hueless::io::pipe().unwrap();
            let (result, written) = cancel_when_parked(colour, async move {
                let mut written = 0;
                (writer.as_async().write_all(&pattern(4 << 20), &mut written).await, written)
            });
            assert_cancelled(result, Reason::Requested);
            let mut arrived = Vec::new();
            reader.as_async().read_to_end(&mut arrived).wait().unwrap();
            assert!(written > 0 && arrived == pattern(written));
        });
    }
}

#[test]
fn the_futures_io_traits_ignore_a_cancel_and_a_timeout() {
    for colour in COLOURS {
        run(1, move || {
            let (mut client, server) = tcp_pair();
            server.set_read_timeout(Some(MS)).unwrap();
            let server = Arc::new(server);
            let shared = server.clone();
            let read = colour.park(async move { futures::AsyncReadExt::read(&mut &*shared, &mut [0]).await });
            read.cancel();
            assert_eq!((&*server).read(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
            client.write_all(b"x").unwrap();
            assert_eq!(read.wait().unwrap().unwrap(), 1);
        });
    }
}

#[test]
fn a_write_that_has_room_goes_ahead_and_one_that_would_wait_is_cancelled() {
    run(1, || {
        let ((mut client, server), (mut reader, writer)) = (tcp_pair(), hueless::io::pipe().unwrap());
        let [sender, receiver] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").wait().unwrap());
        let address = receiver.local_addr().unwrap();
        when_cancelled(move || {
            for stream in [&mut &server as &mut dyn Write, &mut &writer] {
                io::BufWriter::new(&mut *stream).write_all(b"last words").unwrap();
                assert_cancelled::<()>(Err(write_until_error(stream)), Reason::Requested);
            }
            sender.send_to(b"last words", address).wait().unwrap();
        });
        let mut arrived = [[0; 10]; 3];
        client.read_exact(&mut arrived[0]).unwrap();
        reader.read_exact(&mut arrived[1]).unwrap();
        receiver.recv(&mut arrived[2]).wait().unwrap();
        assert_eq!(arrived, [*b"last words"; 3]);
    });
}

#[test]
fn a_cancelled_write_finds_room_that_the_poller_has_not_told_of() {
    run(1, || {
        let (mut reader, mut writer) = hueless::io::pipe().unwrap();
        when_cancelled(move || {
            for _ in 0..100 {
                write_until_error(&writer);
                let drained = futures::AsyncReadExt::read(&mut reader, &mut vec![0; 1 << 20]).wait();
                assert!(drained.unwrap() > 0);
                writer.write_all(b"x").unwrap();
            }
        });
    });
}
