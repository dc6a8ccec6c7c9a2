//! Each mishap gives the error that std gives. Where it can, a test asks std too.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr};
use std::time::Duration;

use hueless::net::{TcpListener, TcpStream, UnixStream};
use hueless::time::ManualClock;
use hueless::{Cancelled, Runtime, prelude::*};
use socket2::SockRef;

use crate::fixtures::{deaf_port, listener, tcp_pair, write_until_error};
use crate::support::tasks::{COLOURS, Colour};
use crate::support::{MS, alone, run, run_with};

#[track_caller]
fn assert_same(ours: io::Error, theirs: io::Error) {
    assert_eq!((ours.kind(), ours.raw_os_error()), (theirs.kind(), theirs.raw_os_error()));
}

fn reset(stream: TcpStream) {
    SockRef::from(&stream).set_linger(Some(Duration::ZERO)).unwrap();
}

#[test]
fn a_reset_ends_a_waiting_read_with_stds_error() {
    for colour in COLOURS {
        run(1, move || {
            let (client, server) = tcp_pair();
            let read = colour.park(async move { server.as_async().read(&mut [0]).await });
            reset(client);
            let (client, server) = tcp_pair();
            reset(client);
            let theirs = server.into_std().unwrap().read(&mut [0]).unwrap_err();
            assert_eq!(theirs.kind(), ErrorKind::ConnectionReset);
            assert_same(read.wait().unwrap().unwrap_err(), theirs);
        });
    }
}

#[test]
fn a_half_close_ends_one_direction_only() {
    run(1, || {
        let (mut client, mut server) = tcp_pair();
        client.write_all(b"question").unwrap();
        futures::AsyncWriteExt::close(&mut client).wait().unwrap();
        assert_eq!(io::read_to_string(&server).unwrap(), "question");
        assert_eq!(server.read_exact(&mut [0]).unwrap_err().kind(), ErrorKind::UnexpectedEof);
        server.write_all(b"answer").unwrap();
        server.shutdown(Shutdown::Write).unwrap();
        assert_eq!(io::read_to_string(&client).unwrap(), "answer");
        assert_same(client.write(b"x").unwrap_err(), client.into_std().unwrap().write(b"x").unwrap_err());
    });
}

#[test]
fn a_shutdown_ends_a_read_that_waits_on_the_same_socket() {
    run(1, || {
        let (_client, server) = tcp_pair();
        let clone = server.try_clone().unwrap();
        let read = Colour::Plain.park(async move { server.as_async().read(&mut [0]).await });
        clone.shutdown(Shutdown::Read).unwrap();
        assert_eq!(read.wait().unwrap().unwrap(), 0);
    });
}

#[test]
fn a_peer_that_never_reads_or_writes_gives_stds_timeout() {
    run(1, || {
        let ((mut ours, _peer), (theirs, _their_peer)) = (tcp_pair(), tcp_pair());
        let mut theirs = theirs.into_std().unwrap();
        ours.set_write_timeout(Some(MS)).unwrap();
        ours.set_read_timeout(Some(MS)).unwrap();
        theirs.set_write_timeout(Some(MS)).unwrap();
        theirs.set_read_timeout(Some(MS)).unwrap();
        assert_same(write_until_error(&ours), write_until_error(&theirs));
        assert_same(ours.read(&mut [0]).unwrap_err(), theirs.read(&mut [0]).unwrap_err());
        let zero = Some(Duration::ZERO);
        assert_same(ours.set_read_timeout(zero).unwrap_err(), theirs.set_read_timeout(zero).unwrap_err());
    });
}

#[test]
fn a_timeout_follows_the_clock_and_starts_afresh_with_each_read() {
    const LIMIT: Duration = Duration::from_secs(3600);
    let clock = ManualClock::new();
    run_with(Runtime::builder().workers(1).clock(clock.clone()), move || {
        let (mut client, server) = tcp_pair();
        server.set_read_timeout(Some(LIMIT)).unwrap();
        let (mut bytes, mut filled) = ([0; 3], 0);
        let read = server.as_async().read_exact(&mut bytes, &mut filled);
        let mut read = Box::pin(read);
        for _ in 0..2 {
            assert!(futures::FutureExt::now_or_never(&mut read).is_none());
            clock.advance(LIMIT - MS);
            client.write_all(b"x").unwrap();
            server.peek(&mut [0]).wait().unwrap();
        }
        assert!(futures::FutureExt::now_or_never(&mut read).is_none());
        clock.advance(LIMIT);
        let error = read.wait().unwrap_err();
        assert_eq!((error.kind(), Cancelled::from_io(&error), filled), (ErrorKind::WouldBlock, None, 2));
    });
}

#[test]
fn a_write_to_a_closed_socket_raises_no_signal() {
    alone(&[], || {
        // SAFETY: it installs no handler.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        let (mut ours, _) = UnixStream::pair().unwrap();
        assert_eq!(ours.write(b"x").unwrap_err().kind(), ErrorKind::BrokenPipe);
        let parts = [io::IoSlice::new(b"x"); 2];
        assert_eq!(ours.write_vectored(&parts).unwrap_err().kind(), ErrorKind::BrokenPipe);
    });
}

#[test]
fn a_waiting_write_fails_when_the_pipes_reader_goes() {
    run(1, || {
        let (reader, writer) = hueless::io::pipe().unwrap();
        let write =
            Colour::Async.park(async move { writer.as_async().write_all(&vec![0; 8 << 20], &mut 0).await });
        drop(reader);
        assert_eq!(write.wait().unwrap().unwrap_err().kind(), ErrorKind::BrokenPipe);
    });
}

#[test]
fn a_bad_address_gives_stds_error() {
    run(1, || {
        let ((_held, deaf), (_listener, taken)) = (deaf_port(), listener());
        assert_same(
            TcpStream::connect(deaf).wait().unwrap_err(),
            std::net::TcpStream::connect(deaf).unwrap_err(),
        );
        assert_same(
            TcpListener::bind(taken).wait().unwrap_err(),
            std::net::TcpListener::bind(taken).unwrap_err(),
        );
        for text in ["", "127.0.0.1", "127.0.0.1:", "127.0.0.1:65536"] {
            assert_eq!(TcpListener::bind(text).wait().unwrap_err().kind(), ErrorKind::InvalidInput);
        }
        let none: &[SocketAddr] = &[];
        assert_same(
            TcpStream::connect(none).wait().unwrap_err(),
            std::net::TcpStream::connect(none).unwrap_err(),
        );
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_fails_the_write_itself_with_stds_error() {
    run(1, || {
        let theirs = || std::fs::write("/dev/full", "x").unwrap_err();
        assert_eq!(theirs().kind(), ErrorKind::StorageFull);
        let mut file = hueless::fs::File::create("/dev/full").wait().unwrap();
        assert_same(file.write(b"x").unwrap_err(), theirs());
        assert_same(file.as_async().write(b"x").wait().unwrap_err(), theirs());
        assert_same(futures::AsyncWriteExt::write(&mut file, b"x").wait().unwrap_err(), theirs());
        assert_same(hueless::fs::write("/dev/full", "x").wait().unwrap_err(), theirs());
    });
}
