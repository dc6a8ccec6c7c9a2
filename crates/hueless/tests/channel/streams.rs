//! Many streams on one channel.

use futures::{FutureExt, StreamExt};
use hueless::channel::{bounded, unbounded};
use hueless::{TaskGroup, prelude::*};

use crate::support::tasks::{Colour, Count};
use crate::support::{eventually, run};

#[test]
fn the_polls_of_many_streams_follow_the_messages() {
    const STREAMS: usize = 10_000;
    const MESSAGES: usize = 500;
    for capacity in [0, 16] {
        run(1, move || {
            let ((sender, receiver), polls, mut group) =
                (bounded(capacity), Count::default(), TaskGroup::new());
            for _ in 0..STREAMS {
                let (mut stream, polls) = (receiver.clone().into_stream(), polls.clone());
                group.spawn(async move { polls.count_polls(stream.next()).await });
            }
            eventually(|| polls.get() >= STREAMS);
            for message in 0..MESSAGES {
                sender.send(message).wait().unwrap();
                assert_eq!(group.join_next().wait().unwrap().unwrap(), Some(Ok(message)));
            }
            assert!(polls.get() - STREAMS < STREAMS * MESSAGES / 100, "{} polls", polls.get());
            drop(sender);
            assert_eq!(
                group.map(Result::unwrap).filter(|item| std::future::ready(item.is_none())).count().wait(),
                STREAMS - MESSAGES
            );
        });
    }
}

fn set_aside_streams_keep_no_message_from_one_that_waits() {
    let (sender, receiver) = unbounded();
    let mut set_aside: Vec<_> = (0..1000).map(|_| receiver.clone().into_stream()).collect();
    for stream in &mut set_aside {
        // The first may only find its task's budget spent.
        (0..2).for_each(|_| assert!(stream.next().now_or_never().is_none()));
    }
    let waiting = Colour::Async.park(receiver.into_stream().take(3).count());
    (0..3).for_each(|message| sender.try_send(message).unwrap());
    assert_eq!(waiting.wait().unwrap(), 3);
}

#[test]
fn streams_that_were_set_aside_keep_no_message_from_one_that_waits() {
    run(1, set_aside_streams_keep_no_message_from_one_that_waits);
    hueless::testing::Test::new()
        .seeds(5)
        .check(set_aside_streams_keep_no_message_from_one_that_waits)
        .unwrap();
}
