//! Those who wait for others are woken, and not too soon.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use hueless::cancel::{self, Source};
use hueless::prelude::*;
use hueless::sync::{Barrier, Condvar, Event, Mutex, OnceCell, WaitGroup, WaitGroupGuard};

use crate::client::Client;
use crate::harness::{Harness, Outcome, reclaim};

const TURNS: usize = 20;

/// There is one notification for each item, so a lost one leaves a taker asleep.
pub fn condvar(harness: &Harness) {
    async fn take(client: Client, input: Arc<(Mutex<usize>, Condvar)>) -> Outcome {
        let (stock, restocked) = &*input;
        for _ in 0..TURNS {
            client.maybe_fault().await?;
            let in_stock = || async { restocked.until(stock.lock().await?, |items| *items > 0).await };
            *client.retry(in_stock).await? -= 1;
        }
        Ok(())
    }

    let (input, count) = (Arc::new((Mutex::new(0), Condvar::new())), harness.random.within(1..=8));
    let takers = harness.spawn_clients(count, &input, take);
    for _ in 0..count * TURNS {
        *input.0.lock().wait().expect("a scenario is shielded") += 1;
        input.1.notify_one();
        if harness.random.one_in(8) {
            harness.pause();
        }
    }
    harness.join([takers]);
    assert!(reclaim(input).0.into_inner() == 0 || harness.is_risky);
}

pub fn barrier(harness: &Harness) {
    struct Meeting {
        parties: usize,
        barrier: Barrier,
        arrivals: AtomicUsize,
        leaders: AtomicUsize,
        called_off: Source,
    }

    /// A party that dies calls the meeting off, since the others would wait for it for ever.
    struct Party {
        meeting: Arc<Meeting>,
        is_done: bool,
    }

    impl Drop for Party {
        fn drop(&mut self) {
            if !self.is_done {
                self.meeting.called_off.cancel();
            }
        }
    }

    async fn attend(client: Client, mut party: Party) -> Outcome {
        let Meeting { parties, barrier, arrivals, leaders, called_off } = &*party.meeting;
        for turn in 1..=TURNS {
            client.maybe_fault().await?;
            arrivals.fetch_add(1, Relaxed);
            let met = client.finish(cancel::with_token_async(&called_off.token(), barrier.arrive())).await?;
            assert!(arrivals.load(Relaxed) >= turn * parties, "the barrier opened early");
            leaders.fetch_add(met.is_leader().into(), Relaxed);
        }
        party.is_done = true;
        Ok(())
    }

    let (parties, (arrivals, leaders)) = (harness.random.within(1..=8), Default::default());
    let meeting = Arc::new(Meeting {
        parties,
        barrier: Barrier::new(parties),
        arrivals,
        leaders,
        called_off: Source::new(),
    });
    let arrive = |client, meeting| attend(client, Party { meeting, is_done: false });
    harness.join([harness.spawn_clients(parties, &meeting, arrive)]);
    let leaders = reclaim(meeting).leaders.into_inner();
    assert!(leaders == TURNS || (leaders < TURNS && harness.is_risky), "{leaders} leaders");
}

/// Members start at an event, and onlookers wait for them all.
pub fn wait_group(harness: &Harness) {
    async fn work(client: Client, start: Arc<Event>, membership: (Arc<()>, WaitGroupGuard)) -> Outcome {
        let _membership = membership;
        client.retry(|| start.until_set()).await?;
        assert!(start.is_set());
        Ok(client.maybe_fault().await?)
    }

    async fn look_on(client: Client, (group, at_work): (WaitGroup, std::sync::Weak<()>)) -> Outcome {
        client.retry(|| group.join()).await?;
        assert_eq!(at_work.strong_count(), 0, "the group ended early");
        Ok(())
    }

    let (group, start, at_work) = (WaitGroup::new(), Arc::new(Event::new()), Arc::new(()));
    let enter = |client, start| work(client, start, (at_work.clone(), group.enter()));
    let members = harness.spawn_clients(harness.random.pick(&[1, 4, 16, 100]), &start, enter);
    let input = (group, Arc::downgrade(&at_work));
    drop(at_work);
    let onlookers = harness.spawn_clients(harness.random.within(1..=4), &input, look_on);
    harness.pause();
    start.set();
    harness.join([onlookers, members]);
    assert_eq!(input.0.count(), 0);
}

/// All see one value, though initialisers die and are dropped.
pub fn once_cell(harness: &Harness) {
    async fn fill(client: Client, cells: Arc<[(OnceCell<usize>, AtomicUsize); TURNS]>) -> Outcome {
        for (cell, values_made) in &*cells {
            let make = || async {
                // A wait on the stack would take the attempt's time limit for a cancel.
                hueless::yield_now().await;
                Ok::<_, hueless::Cancelled>(values_made.fetch_add(1, Relaxed))
            };
            client.maybe_fault().await?;
            assert_eq!(*client.retry(|| cell.get_or_try_init(make)).await?, 0);
        }
        Ok(())
    }

    let cells = Arc::default();
    harness.join([harness.spawn_clients(harness.random.within(2..=8), &cells, fill)]);
    for (cell, values_made) in reclaim(cells) {
        assert_eq!(
            values_made.into_inner(),
            cell.into_inner().iter().count(),
            "a value is lost or made twice"
        );
    }
}
