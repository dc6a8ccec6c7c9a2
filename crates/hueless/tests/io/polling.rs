//! How a worker takes events: in batches, and of room only when a write needs it.

use std::io::{Read, Write};
use std::pin::pin;
use std::sync::Arc;

use futures::future::{Either, select};
use hueless::net::UnixStream;
use hueless::{JoinHandle, prelude::*};

use crate::fixtures::{pattern, tcp_pair};
use crate::support::tasks::{COLOURS, Colour, Flag, Gate, join_all};
use crate::support::{MS, one_thread, run, run_with};

/// Several small batches.
const SOCKETS: usize = 100;

/// Tasks that wait for a byte or for the gate, and say whether they got the byte. The ends to write to come too.
fn readers(gate: &Gate) -> (Vec<JoinHandle<bool>>, Vec<UnixStream>) {
    let reader = |_| {
        let ((ours, theirs), opened) = (UnixStream::pair().unwrap(), gate.opened());
        let task = Colour::Async.park(async move {
            matches!(
                select(pin!(ours.as_async().read(&mut [0])), pin!(opened)).await,
                Either::Left((Ok(1), _))
            )
        });
        (task, theirs)
    };
    (0..SOCKETS).map(reader).unzip()
}

#[test]
fn a_burst_of_events_is_served_beside_tasks_that_keep_yielding() {
    run(1, || {
        let (never, is_over) = (Gate::new(), Flag::default());
        let (tasks, ends) = readers(&never);
        let yielder = |is_over: Flag| {
            hueless::spawn(async move {
                while !is_over.is_set() {
                    hueless::yield_now().await;
                }
            })
        };
        let yielders = Vec::from_iter(vec![is_over.clone(); SOCKETS].into_iter().map(yielder));
        ends.iter().for_each(|mut end| end.write_all(b"x").unwrap());
        assert_eq!(join_all(tasks), [true; SOCKETS]);
        is_over.set();
        join_all(yielders);
    });
}

/// Writes to each end, and then has another thread open the gate, all without a yield.
fn write_and_then_fire(ends: &[std::os::unix::net::UnixStream], timer: Gate) {
    // The first readers to run then have the last events.
    ends.iter().rev().for_each(|mut end| end.write_all(b"x").unwrap());
    let firing = std::thread::spawn(move || {
        // Long enough for a poll to be due.
        std::thread::sleep(MS);
        timer.open();
    });
    while !firing.is_finished() {
        std::hint::spin_loop();
    }
}

#[test]
fn a_timer_of_another_thread_does_not_overtake_data_that_has_arrived() {
    run_with(one_thread(), || {
        let timer = Gate::new();
        let (tasks, ends) = readers(&timer);
        let ends = Arc::new(Vec::from_iter(ends.into_iter().map(|end| end.into_std().unwrap())));
        let _kept_open = ends.clone();
        hueless::spawn(async move { write_and_then_fire(&ends, timer) }).wait().unwrap();
        let got_data = join_all(tasks);
        // After a handoff the monitor polls in the worker's place, and the order is not promised.
        assert!(
            got_data == [true; SOCKETS] || hueless::Handle::current().metrics().handoffs > 0,
            "{got_data:?}"
        );
    });
}

#[test]
fn a_write_finds_room_on_a_socket_that_had_only_waited_to_read() {
    const LENGTH: usize = 16 << 20;
    for colour in COLOURS {
        run(2, move || {
            let (ours, mut theirs) = tcp_pair();
            let (to_read, to_write) = (Arc::new(ours), pattern(LENGTH));
            let ours = to_read.clone();
            let reader = colour.park(async move { to_read.as_async().read(&mut [0]).await.unwrap() });
            let writer = colour.park(async move { ours.as_async().write_all(&to_write, &mut 0).await });
            let mut received = vec![0; LENGTH];
            theirs.read_exact(&mut received).unwrap();
            assert!(received == pattern(LENGTH));
            writer.wait().unwrap().unwrap();
            theirs.write_all(b"x").unwrap();
            assert_eq!(reader.wait().unwrap(), 1);
        });
    }
}
