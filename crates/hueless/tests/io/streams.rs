//! TCP, Unix sockets and pipes, when all goes well.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::net::{Ipv4Addr, Shutdown};
use std::sync::Arc;
use std::task::Poll;

use futures::{AsyncRead, AsyncWrite, FutureExt};
use hueless::io::Pollable;
use hueless::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use hueless::time::timeout;
use hueless::{Runtime, prelude::*};
use socket2::SockRef;

use crate::fixtures::{Scratch, deaf_port, listener, pattern, tcp_pair};
use crate::support::tasks::{COLOURS, Colour, Flag, join_all};
use crate::support::{MS, guarded, one_thread, run, run_with};

/// More than the system will buffer.
const BULK: usize = 8 << 20;

fn pour<R, W>(make: impl Fn() -> (R, W))
where
    R: Read + AsyncRead + Unpin + Send + 'static,
    W: Write + AsyncWrite + Unpin + Send + 'static,
{
    let (mut reader, mut writer) = make();
    hueless::spawn(
        async move { futures::AsyncWriteExt::write_all(&mut writer, &pattern(BULK)).await.unwrap() },
    );
    let read = hueless::go(move || {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).map(|_| bytes)
    });
    assert!(read.wait().unwrap().unwrap() == pattern(BULK));

    let (mut reader, mut writer) = make();
    hueless::go(move || writer.write_all(&pattern(BULK)).unwrap());
    let read = hueless::spawn(async move {
        let mut bytes = Vec::new();
        futures::AsyncReadExt::read_to_end(&mut reader, &mut bytes).await.map(|_| bytes)
    });
    assert!(read.wait().unwrap().unwrap() == pattern(BULK));
}

#[test]
fn every_stream_carries_bytes_between_the_colours() {
    run(1, || {
        pour(tcp_pair);
        pour(|| UnixStream::pair().unwrap());
        pour(|| hueless::io::pipe().unwrap());
    });
}

#[test]
fn one_task_reads_a_stream_while_another_writes_it() {
    run(2, || {
        let (client, server) = tcp_pair();
        hueless::go(move || io::copy(&mut &server, &mut &server).unwrap());
        let (reader, mut writer) = client.into_split();
        hueless::go(move || writer.write_all(&pattern(BULK)).unwrap());
        let mut echo = Vec::new();
        reader.as_async().read_to_end(&mut echo).wait().unwrap();
        assert!(echo == pattern(BULK), "dropping the write half ends the echo");
    });
}

#[test]
fn a_short_read_does_not_hide_the_end_that_came_with_it() {
    run(2, || {
        for colour in COLOURS.repeat(100) {
            let (mut client, server) = tcp_pair();
            let read = colour.park(async move { server.as_async().read_to_end(&mut Vec::new()).await });
            client.write_all(b"last").unwrap();
            drop(client);
            assert_eq!(read.wait().unwrap().unwrap(), 4);
        }
    });
}

#[test]
fn a_read_that_stops_at_urgent_data_does_not_hide_what_follows() {
    for colour in COLOURS {
        run_with(one_thread(), move || {
            let (mut client, server) = tcp_pair();
            client.set_nodelay(true).unwrap();
            let read = colour.park(async move {
                let mut bytes = [0; 6];
                server.as_async().read_exact(&mut bytes, &mut 0).await.map(|()| bytes)
            });
            // On the reader's thread, so that all of it has come before the first read.
            let writer = hueless::go(move || {
                client.write_all(b"abc").unwrap();
                SockRef::from(&client).send_out_of_band(b"!").unwrap();
                client.write_all(b"def").unwrap();
                client
            });
            let _still_open = writer.wait().unwrap();
            assert_eq!(&read.wait().unwrap().unwrap(), b"abcdef");
        });
    }
}

#[test]
fn an_empty_read_returns_at_once() {
    run(1, || {
        let (_client, mut server) = tcp_pair();
        assert_eq!(server.read(&mut []).unwrap(), 0);
        assert_eq!(server.as_async().read(&mut []).wait().unwrap(), 0);
        assert_eq!(futures::AsyncReadExt::read(&mut server, &mut []).wait().unwrap(), 0);
    });
}

#[test]
fn vectored_calls_use_every_buffer_and_take_any_number() {
    fn check(mut reader: impl Read, mut writer: impl Write) {
        let parts = [IoSlice::new(b"ab"), IoSlice::new(b""), IoSlice::new(b"cde")];
        assert_eq!(writer.write_vectored(&parts).unwrap(), 5);
        let (mut head, mut tail) = ([0; 1], [0; 4]);
        assert_eq!(
            reader.read_vectored(&mut [IoSliceMut::new(&mut head), IoSliceMut::new(&mut tail)]).unwrap(),
            5
        );
        assert_eq!((&head, &tail), (b"a", b"bcde"));
        assert_eq!(writer.write_vectored(&[IoSlice::new(b"x"); 3000]).unwrap(), 1024);
    }
    run(1, || {
        let (reader, writer) = tcp_pair();
        check(&reader, &writer);
        let (reader, writer) = hueless::io::pipe().unwrap();
        check(reader, writer);
    });
}

#[test]
fn several_tasks_may_wait_on_one_socket() {
    run(2, || {
        let (listener, address) = listener();
        let listener = Arc::new(listener);
        let accept = |colour: Colour| {
            let listener = listener.clone();
            colour.park(async move { listener.accept().await.unwrap().1 })
        };
        let acceptors: Vec<_> = COLOURS.repeat(4).into_iter().map(accept).collect();
        let clients: Vec<_> = (0..8).map(|_| TcpStream::connect(address).wait().unwrap()).collect();
        let mut expected: Vec<_> = clients.iter().map(|client| client.local_addr().unwrap()).collect();
        let mut peers = join_all(acceptors);
        expected.sort();
        peers.sort();
        assert_eq!(peers, expected);
    });
}

#[test]
fn a_stream_that_is_always_ready_lets_other_tasks_run() {
    run_with(one_thread(), || {
        let (reader, mut writer) = UnixStream::pair().unwrap();
        writer.write_all(&[0; 2000]).unwrap();
        let task = hueless::spawn(async move {
            let other_ran = Flag::default();
            let flag = other_ran.clone();
            hueless::spawn(async move { flag.set() });
            for _ in 0..2000 {
                futures::AsyncReadExt::read_exact(&mut &reader, &mut [0]).await.unwrap();
            }
            other_ran.is_set()
        });
        assert!(task.wait().unwrap());
    });
}

#[test]
fn frames_arrive_whole_when_every_read_races_a_timer() {
    const FRAMES: usize = 20;
    for colour in COLOURS {
        run(2, move || {
            let (mut client, server) = tcp_pair();
            client.set_nodelay(true).unwrap();
            let reader = colour.start(async move {
                let mut frames = Vec::new();
                for _ in 0..FRAMES {
                    let (mut frame, mut filled) = ([0; 8], 0);
                    while timeout(MS, server.as_async().read_exact(&mut frame, &mut filled)).await.is_err() {
                        // Tells the peer that a read has lost its race.
                        server.as_async().write(b"!").await.unwrap();
                    }
                    frames.extend(frame);
                }
                (frames, server)
            });
            for (index, byte) in pattern(FRAMES * 8).into_iter().enumerate() {
                if index % 3 == 0 {
                    client.read_exact(&mut [0]).unwrap();
                }
                client.write_all(&[byte]).unwrap();
            }
            assert_eq!(reader.wait().unwrap().0, pattern(FRAMES * 8));
        });
    }
}

#[test]
fn a_socket_outlives_its_runtime_and_works_in_another() {
    guarded(|| {
        let (mut client, server) = tcp_pair();
        let server = Arc::new(server);
        for byte in 0..3 {
            Runtime::builder().workers(1).build().unwrap().run(|| {
                let server = server.clone();
                let read = Colour::Plain.park(async move {
                    let mut byte = [9];
                    server.as_async().read(&mut byte).await.map(|_| byte)
                });
                client.write_all(&[byte]).unwrap();
                assert_eq!(read.wait().unwrap().unwrap(), [byte]);
            });
        }
    });
}

#[test]
fn a_wait_goes_on_when_the_runtime_that_watched_the_socket_ends() {
    run(1, || {
        let (mut client, server) = tcp_pair();
        let first = Runtime::builder().workers(1).build().unwrap();
        assert!(first.block_on(async { server.as_async().read(&mut [0]).now_or_never() }).is_none());
        let read = Colour::Async.park(async move { server.as_async().read(&mut [0]).await });
        drop(first);
        client.write_all(b"x").unwrap();
        assert_eq!(read.wait().unwrap().unwrap(), 1);
    });
}

#[test]
fn an_address_takes_the_usual_forms_and_each_is_tried_in_turn() {
    run(1, || {
        let ((_held, deaf), (_listener, live)) = (deaf_port(), listener());
        let peers = [
            TcpStream::connect(live.to_string()).wait(),
            TcpStream::connect(("127.0.0.1", live.port())).wait(),
            TcpStream::connect((Ipv4Addr::LOCALHOST, live.port())).wait(),
            TcpStream::connect(&[deaf, live][..]).wait(),
        ];
        assert_eq!(peers.map(|stream| stream.unwrap().peer_addr().unwrap()), [live; 4]);
        let second = TcpListener::bind(vec![live, (Ipv4Addr::LOCALHOST, 0).into()]).wait().unwrap();
        assert_ne!(second.local_addr().unwrap(), live);
    });
}

#[test]
fn options_peeking_and_conversions_follow_std() {
    run(1, || {
        let (mut client, server) = tcp_pair();
        assert!(!client.nodelay().unwrap());
        client.set_nodelay(true).unwrap();
        client.set_ttl(7).unwrap();
        client.set_read_timeout(Some(MS)).unwrap();
        let clone = client.try_clone().unwrap();
        assert_eq!((clone.nodelay().unwrap(), clone.ttl().unwrap()), (true, 7));
        assert_eq!((clone.read_timeout().unwrap(), clone.write_timeout().unwrap()), (Some(MS), None));

        client.write_all(b"abc").unwrap();
        assert_eq!(server.peek(&mut [0; 8]).wait().unwrap(), 3);
        let server = server.into_std().unwrap();
        assert!(!SockRef::from(&server).nonblocking().unwrap());
        let server = TcpStream::from_std(server).unwrap();
        assert!(SockRef::from(&server).nonblocking().unwrap());
        client.shutdown(Shutdown::Write).unwrap();
        assert_eq!(io::read_to_string(server).unwrap(), "abc");
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_unix_connect_waits_for_room_in_the_backlog() {
    run(1, || {
        let scratch = Scratch::new();
        let path = scratch.path("socket");
        let listener = UnixListener::bind(&path).wait().unwrap();
        SockRef::from(&listener).listen(0).unwrap();
        let first = UnixStream::connect(&path).wait().unwrap();
        assert_eq!(first.peer_addr().unwrap().as_pathname(), Some(&*path));
        let second = Colour::Async.park(UnixStream::connect(path));
        listener.accept().wait().unwrap();
        second.wait().unwrap().unwrap().write_all(b"second").unwrap();
        assert_eq!(io::read_to_string(listener.accept().wait().unwrap().0).unwrap(), "second");
    });
}

#[test]
fn any_pollable_descriptor_can_be_waited_on() {
    run(1, || {
        let (reader, mut writer) = io::pipe().unwrap();
        let reader = Arc::new(Pollable::new(reader).unwrap());
        let shared = reader.clone();
        let ready = Colour::Plain.park(async move { shared.readable().await });
        writer.write_all(b"ab").unwrap();
        ready.wait().unwrap().unwrap();
        let take_one = |mut pipe: &io::PipeReader| pipe.read(&mut [0]);
        assert_eq!(reader.read_with(take_one).wait().unwrap(), 1);
        reader.readable().wait().unwrap();
        let cx = &mut std::task::Context::from_waker(std::task::Waker::noop());
        assert!(matches!(reader.poll_read_with(cx, take_one), Poll::Ready(Ok(1))));
        assert!(reader.readable().now_or_never().is_none());
    });
}

/// Kernel TLS, which a library turns on through the descriptor, ends a read at each record.
#[test]
fn a_short_read_proves_nothing_once_other_code_has_had_the_descriptor() {
    use futures::FutureExt;
    run(1, || {
        let (mut client, mut server) = tcp_pair();
        socket2::SockRef::from(&server).set_keepalive(true).unwrap();
        let duplicate = std::os::fd::AsFd::as_fd(&server).try_clone_to_owned().unwrap();
        for _ in 0..2 {
            client.write_all(b"record").unwrap();
            let readable = rustix::event::PollFd::new(&duplicate, rustix::event::PollFlags::IN);
            rustix::event::poll(&mut [readable], None).unwrap();
            assert_eq!(server.as_async().read(&mut [0; 64]).now_or_never().unwrap().unwrap(), 6);
        }
        drop(client);
        assert_eq!(server.read(&mut [0]).unwrap(), 0);
    });
}
