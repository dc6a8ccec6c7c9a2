//! Polls 1,000 devices that take 50 ms each, at most 20 at a time, under a deadline.
//!
//! With 5 s it reads them all in about 2.5 s. With 1 s it keeps what has been read, and leaves nothing
//! running. Run it with `cargo run --example devices`.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use hueless::combine::{self, Stopped};
use hueless::{Cancelled, cancel, prelude::*, time};

const DEVICES: u32 = 1_000;
const AT_ONCE: usize = 20;

type Reading = Result<u32, Cancelled>;

fn survey(network: &Network, limit: Duration) -> Vec<Reading> {
    cancel::with_timeout(limit, || combine::map(0..DEVICES, AT_ONCE, |id| network.read(id).wait()))
        .unwrap_or_else(Stopped::into_results)
}

async fn survey_async(network: &Network, limit: Duration) -> Vec<Reading> {
    cancel::with_timeout_async(limit, combine::map_async(0..DEVICES, AT_ONCE, |id| network.read(id)))
        .await
        .unwrap_or_else(Stopped::into_results)
}

#[hueless::main]
fn main() {
    for limit in [Duration::from_secs(5), Duration::from_secs(1)] {
        show("closures", limit, |network| survey(network, limit));
        show("futures", limit, |network| survey_async(network, limit).wait());
    }
}

fn show(colour: &str, limit: Duration, survey: impl FnOnce(&Network) -> Vec<Reading>) {
    let (network, start) = (Network::default(), Instant::now());
    let read = survey(&network).iter().flatten().count();
    println!(
        "{colour:8} within {limit:?}: read {read} of {DEVICES} in {:.2?}, at most {} at once, {} left running",
        start.elapsed(),
        network.most.load(SeqCst),
        network.open.load(SeqCst),
    );
}

/// A stand-in for the devices, which counts its open requests.
#[derive(Default)]
struct Network {
    open: AtomicUsize,
    most: AtomicUsize,
}

impl Network {
    async fn read(&self, id: u32) -> Reading {
        self.most.fetch_max(self.open.fetch_add(1, SeqCst) + 1, SeqCst);
        let answered = time::sleep(Duration::from_millis(50)).await;
        self.open.fetch_sub(1, SeqCst);
        answered.map(|()| id % 100)
    }
}
