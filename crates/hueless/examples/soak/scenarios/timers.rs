//! Every timer fires, and none early.

use std::future::pending;
use std::time::{Duration, Instant};

use hueless::cancel::{self, Reason};
use hueless::combine;
use hueless::time::{interval_at, sleep, sleep_until, timeout_at};

use crate::client::Client;
use crate::harness::{Harness, Outcome};

const FOR_EVER: Duration = Duration::from_secs(1_000_000);

pub fn timers(harness: &Harness) {
    harness.join([harness.spawn_clients(harness.random.pick(&[1, 4, 40]), &(), keep_time)]);
}

async fn keep_time(client: Client, (): ()) -> Outcome {
    for _ in 0..20 {
        client.maybe_fault().await?;
        let due = Instant::now() + client.random.delay();
        match client.random.below(6) {
            0 => client.retry(|| sleep_until(due)).await?,
            1 => _ = client.finish(timeout_at(due, pending::<()>())).await,
            2 => client.finish(combine::race((sleep(FOR_EVER), sleep_until(due)))).await?,
            3 => {
                // It is armed here, and may be moved from another thread.
                let mut timer = sleep(FOR_EVER);
                client.finish(combine::race((&mut timer, sleep(client.random.delay())))).await?;
                timer.reset(due);
                client.finish(timer).await?;
            }
            4 => client.finish(interval_at(due, FOR_EVER).tick()).await.map(drop)?,
            _ => {
                let ended = client.finish(cancel::with_deadline_async(due, sleep(FOR_EVER))).await;
                cancel::check()?;
                assert_eq!(ended.map_err(|cancelled| cancelled.reason()), Err(Reason::Deadline));
            }
        }
        assert!(Instant::now() >= due, "a timer fired early");
    }
    Ok(())
}
