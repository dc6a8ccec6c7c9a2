//! A busy program with a leak and a deadlock, to look at with `hueless top ./shop.sock`. It ends in ten minutes.
//!
//! Run it with `HUELESS_INSPECT=./shop.sock cargo run --example shop`.

use std::sync::Arc;
use std::time::Duration;

use hueless::channel::{self, Receiver};
use hueless::inspect::Traced;
use hueless::sync::{Barrier, Mutex, Semaphore};
use hueless::time::sleep;
use hueless::{TaskBuilder, prelude::*};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const MS: Duration = Duration::from_millis(1);

fn transfer(from: &Mutex<u32>, to: &Mutex<u32>, both_started: &Barrier) -> Result {
    let mut from = from.lock().wait()?;
    both_started.arrive().wait()?;
    *to.lock().wait()? += std::mem::take(&mut *from);
    Ok(())
}

fn pack(orders: &Receiver<u32>) -> Result {
    loop {
        orders.recv().wait()?;
        sleep(5 * MS).wait()?;
    }
}

async fn query(database: &Semaphore) -> Result {
    let _connection = database.acquire().await?;
    Ok(sleep(20 * MS).await?)
}

fn main() -> Result {
    hueless::run(|| {
        let shared = Arc::new((Mutex::new(1), Mutex::new(2), Barrier::new(2)));
        let other = shared.clone();
        TaskBuilder::new().name("charge").go(move || transfer(&shared.0, &shared.1, &shared.2));
        TaskBuilder::new().name("refund").go(move || transfer(&other.1, &other.0, &other.2));

        let (orders, to_pack) = channel::bounded(16);
        for number in 1..=8 {
            let to_pack = to_pack.clone();
            TaskBuilder::new().name(format!("packer {number}")).go(move || pack(&to_pack));
        }

        let database = Arc::new(Semaphore::new(4));
        for _ in 0..250 {
            let (database, orders) = (database.clone(), orders.clone());
            TaskBuilder::new().label("customer").spawn(async move {
                while query(&database).traced("query").await.is_ok() && orders.send(1).await.is_ok() {}
            });
        }

        // Nobody reads the receipts, so each sender stays for ever.
        let (receipts, _unread) = channel::bounded(0);
        for number in 0..12_000 {
            let receipts = receipts.clone();
            TaskBuilder::new().label("receipt").spawn(async move { receipts.send(number).await });
            sleep(50 * MS).wait()?;
        }
        Ok(())
    })
}
