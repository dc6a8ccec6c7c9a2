//! Those who wait for others are woken, and not too soon.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use hueless::cancel::{self, Source};
use hueless::prelude::*;
use hueless::sync::{Barrier, Condvar, Event, Mutex, OnceCell, WaitGroup, WaitGroupGuard};

use crate::actor::Actor;
use crate::stage::{Outcome, Stage, reclaim};

const TURNS: usize = 20;

/// There is one notification for each item, so a lost one leaves a taker asleep.
pub fn condvar(stage: &Stage) {
    async fn take(actor: Actor, props: Arc<(Mutex<usize>, Condvar)>) -> Outcome {
        let (stock, restocked) = &*props;
        for _ in 0..TURNS {
            actor.dawdle().await?;
            let in_stock = || async { restocked.until(stock.lock().await?, |items| *items > 0).await };
            *actor.insist(in_stock).await? -= 1;
        }
        Ok(())
    }

    let (props, count) = (Arc::new((Mutex::new(0), Condvar::new())), stage.dice.within(1..=8));
    let takers = stage.cast(count, &props, take);
    for _ in 0..count * TURNS {
        *props.0.lock().wait().expect("a scene is shielded") += 1;
        props.1.notify_one();
        if stage.dice.one_in(8) {
            stage.pause();
        }
    }
    stage.join([takers]);
    assert!(reclaim(props).0.into_inner() == 0 || stage.is_risky);
}

pub fn barrier(stage: &Stage) {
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

    async fn attend(actor: Actor, mut party: Party) -> Outcome {
        let Meeting { parties, barrier, arrivals, leaders, called_off } = &*party.meeting;
        for turn in 1..=TURNS {
            actor.dawdle().await?;
            arrivals.fetch_add(1, Relaxed);
            let met = actor.finish(cancel::with_token_async(&called_off.token(), barrier.arrive())).await?;
            assert!(arrivals.load(Relaxed) >= turn * parties, "the barrier opened early");
            leaders.fetch_add(met.is_leader().into(), Relaxed);
        }
        party.is_done = true;
        Ok(())
    }

    let (parties, (arrivals, leaders)) = (stage.dice.within(1..=8), Default::default());
    let meeting = Arc::new(Meeting {
        parties,
        barrier: Barrier::new(parties),
        arrivals,
        leaders,
        called_off: Source::new(),
    });
    let arrive = |actor, meeting| attend(actor, Party { meeting, is_done: false });
    stage.join([stage.cast(parties, &meeting, arrive)]);
    let leaders = reclaim(meeting).leaders.into_inner();
    assert!(leaders == TURNS || (leaders < TURNS && stage.is_risky), "{leaders} leaders");
}

/// Members start at an event, and onlookers wait for them all.
pub fn wait_group(stage: &Stage) {
    async fn work(actor: Actor, start: Arc<Event>, membership: (Arc<()>, WaitGroupGuard)) -> Outcome {
        let _membership = membership;
        actor.insist(|| start.until_set()).await?;
        assert!(start.is_set());
        Ok(actor.dawdle().await?)
    }

    async fn look_on(actor: Actor, (group, at_work): (WaitGroup, std::sync::Weak<()>)) -> Outcome {
        actor.insist(|| group.join()).await?;
        assert_eq!(at_work.strong_count(), 0, "the group ended early");
        Ok(())
    }

    let (group, start, at_work) = (WaitGroup::new(), Arc::new(Event::new()), Arc::new(()));
    let enter = |actor, start| work(actor, start, (at_work.clone(), group.enter()));
    let members = stage.cast(stage.dice.pick(&[1, 4, 16, 100]), &start, enter);
    let props = (group, Arc::downgrade(&at_work));
    drop(at_work);
    let onlookers = stage.cast(stage.dice.within(1..=4), &props, look_on);
    stage.pause();
    start.set();
    stage.join([onlookers, members]);
    assert_eq!(props.0.count(), 0);
}

/// All see one value, though initialisers die and are dropped.
pub fn once_cell(stage: &Stage) {
    async fn fill(actor: Actor, cells: Arc<[(OnceCell<usize>, AtomicUsize); TURNS]>) -> Outcome {
        for (cell, values_made) in &*cells {
            let make = || async {
                // A wait on the stack would take the attempt's time limit for a cancel.
                hueless::yield_now().await;
                Ok::<_, hueless::Cancelled>(values_made.fetch_add(1, Relaxed))
            };
            actor.dawdle().await?;
            assert_eq!(*actor.insist(|| cell.get_or_try_init(make)).await?, 0);
        }
        Ok(())
    }

    let cells = Arc::default();
    stage.join([stage.cast(stage.dice.within(2..=8), &cells, fill)]);
    for (cell, values_made) in reclaim(cells) {
        assert_eq!(
            values_made.into_inner(),
            cell.into_inner().iter().count(),
            "a value is lost or made twice"
        );
    }
}
