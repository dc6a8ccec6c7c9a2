//! Every timer fires, and none early.

use std::future::pending;
use std::time::{Duration, Instant};

use hueless::cancel::{self, Reason};
use hueless::combine;
use hueless::time::{interval_at, sleep, sleep_until, timeout_at};

use crate::actor::Actor;
use crate::stage::{Outcome, Stage};

const FOR_EVER: Duration = Duration::from_secs(1_000_000);

pub fn timers(stage: &Stage) {
    stage.join([stage.cast(stage.dice.pick(&[1, 4, 40]), &(), keep_time)]);
}

async fn keep_time(actor: Actor, (): ()) -> Outcome {
    for _ in 0..20 {
        actor.dawdle().await?;
        let due = Instant::now() + actor.dice.moment();
        match actor.dice.below(6) {
            0 => actor.insist(|| sleep_until(due)).await?,
            1 => _ = actor.finish(timeout_at(due, pending::<()>())).await,
            2 => actor.finish(combine::race((sleep(FOR_EVER), sleep_until(due)))).await?,
            3 => {
                // It is armed here, and may be moved from another thread.
                let mut timer = sleep(FOR_EVER);
                actor.finish(combine::race((&mut timer, sleep(actor.dice.moment())))).await?;
                timer.reset(due);
                actor.finish(timer).await?;
            }
            4 => actor.finish(interval_at(due, FOR_EVER).tick()).await.map(drop)?,
            _ => {
                let ended = actor.finish(cancel::with_deadline_async(due, sleep(FOR_EVER))).await;
                cancel::check()?;
                assert_eq!(ended.map_err(|cancelled| cancelled.reason()), Err(Reason::Deadline));
            }
        }
        assert!(Instant::now() >= due, "a timer fired early");
    }
    Ok(())
}
