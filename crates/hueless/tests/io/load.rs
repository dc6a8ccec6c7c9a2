//! Many connections, and too few descriptors.
#![cfg(target_os = "linux")]

use std::io::{Read, Write};
use std::time::Duration;

use futures::FutureExt;
use hueless::net::TcpStream;
use hueless::time::{ManualClock, timeout};
use hueless::{Runtime, prelude::*};
use socket2::SockRef;

use crate::fixtures::{limit_descriptors, listener};
use crate::support::process::descriptors;
use crate::support::tasks::{COLOURS, join_all};
use crate::support::{alone, run, run_with, waits_block};

const CONNECTIONS: usize = 10_000;

/// Closes without leaving a port in `TIME_WAIT`, of which a few runs would use up the system's supply.
fn abandon(stream: TcpStream) {
    SockRef::from(&stream).set_linger(Some(Duration::ZERO)).unwrap();
}

#[test]
fn ten_thousand_connections_are_served_at_once() {
    if waits_block() {
        return;
    }
    alone(&[], || {
        run(2, || {
            // Both ends are in this process, so a low hard limit allows somewhat fewer.
            let count = CONNECTIONS.min((limit_descriptors(25_000) as usize - 32) / 2);
            let (listener, address) = listener();
            let server = hueless::go(move || {
                let serve = |mut stream: TcpStream| {
                    let mut number = [0; 8];
                    stream.read_exact(&mut number).and_then(|()| stream.write_all(&number)).map(|()| stream)
                };
                let accepted = (0..count).map(|_| listener.accept().wait().unwrap().0);
                join_all(accepted.map(|stream| hueless::go(move || serve(stream).unwrap())))
            });
            let clients: Vec<_> = (0..count).map(|_| TcpStream::connect(address).wait().unwrap()).collect();
            let ask = |(number, client): (u64, TcpStream)| {
                hueless::spawn(async move {
                    let mut echo = [0; 8];
                    client.as_async().write_all(&number.to_le_bytes(), &mut 0).await.unwrap();
                    client.as_async().read_exact(&mut echo, &mut 0).await.unwrap();
                    assert_eq!(echo, number.to_le_bytes());
                    client
                })
            };
            join_all((0..).zip(clients).map(ask)).into_iter().for_each(abandon);
            assert_eq!(server.wait().unwrap().len(), count);
        });
    });
}

#[test]
fn accepts_that_time_out_lose_no_connection_and_leak_no_descriptor() {
    const BATCH: usize = 10;
    alone(&[], || {
        run(2, || {
            let before = descriptors();
            for colour in COLOURS {
                let (listener, address) = listener();
                let server = colour.start(async move {
                    let (mut accepted, mut expired) = (0, 0);
                    while accepted < CONNECTIONS / 2 || expired == 0 {
                        match timeout(Duration::from_micros(accepted as u64 % 50), listener.accept()).await {
                            Ok(connection) => {
                                connection.unwrap().0.as_async().write(b"!").await.unwrap();
                                accepted += 1;
                            }
                            Err(_) => expired += 1,
                        }
                    }
                });
                for _ in 0..CONNECTIONS / 2 / BATCH {
                    for mut client in [(); BATCH].map(|()| TcpStream::connect(address).wait().unwrap()) {
                        client.read_exact(&mut [0]).unwrap();
                        abandon(client);
                    }
                }
                server.wait().unwrap();
            }
            assert_eq!(descriptors(), before);
        });
    });
}

#[test]
fn a_listener_out_of_descriptors_pauses_and_then_resumes() {
    const CLIENTS: usize = 200;
    alone(&[], || {
        let clock = ManualClock::new();
        run_with(Runtime::builder().workers(1).clock(clock.clone()), move || {
            let (listener, address) = listener();
            for _ in 0..CLIENTS {
                // It stays in the backlog, and costs this process no descriptor.
                TcpStream::connect(address).wait().unwrap().write_all(b"x").unwrap();
            }
            limit_descriptors(64);
            let (mut held, mut served, mut failures) = (Vec::new(), 0, 0);
            while served < CLIENTS {
                match listener.accept().wait() {
                    Ok((mut stream, _)) => {
                        served += stream.read(&mut [0]).unwrap();
                        held.push(stream);
                    }
                    Err(error) => {
                        assert_eq!(error.raw_os_error(), Some(libc::EMFILE));
                        failures += 1;
                        assert!(listener.accept().now_or_never().is_none(), "it would spin");
                        held.clear();
                        clock.advance(Duration::from_millis(20));
                    }
                }
            }
            assert!(failures >= CLIENTS / 64);
        });
    });
}
