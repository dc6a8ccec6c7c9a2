//! Everything at once, from a seed. A lost wake-up shows as a hang, and a lost task in the counts.

use std::sync::mpsc;
use std::time::Duration;

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::BoxFuture;
use hueless::time::{sleep, timeout};
use hueless::{Runtime, blocking, prelude::*, spawn_blocking, spawn_now, without_switching, yield_now};

use crate::support::tasks::{COLOURS, Colour, Count, hold_for_ever, join_all, thread_id};
use crate::support::{FOR_EVER, MS, run_with, waits_block};

const STEPS: usize = 12;

type Errand = Box<dyn FnOnce() + Send>;

/// One task's share of the test.
#[derive(Clone)]
struct Actor {
    random: u64,
    /// Generations that may still follow it.
    depth: u32,
    /// A plain thread that runs whatever is sent to it.
    outside: mpsc::Sender<Errand>,
    made: Count,
    dropped: Count,
}

impl Actor {
    fn below(&mut self, bound: u64) -> u64 {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.random >> 32) % bound
    }

    fn colour(&mut self) -> Colour {
        COLOURS[self.below(2) as usize]
    }

    fn moment(&mut self) -> Duration {
        Duration::from_micros(self.below(400))
    }

    fn token(&self) -> impl Send + use<> {
        self.made.add();
        self.dropped.on_drop()
    }

    fn child(&mut self) -> Self {
        Self { random: self.below(u32::MAX.into()), depth: self.depth - 1, ..self.clone() }
    }

    fn answer_from_outside(&self) -> impl Future<Output = ()> + use<> {
        let (ask, answer) = oneshot::channel();
        self.outside.send(Box::new(|| ask.send(()).unwrap())).unwrap();
        answer.map(Result::unwrap)
    }

    /// Takes its steps, each in a random colour.
    fn act(mut self) -> BoxFuture<'static, ()> {
        let token = self.token();
        Box::pin(async move {
            let _token = token;
            for _ in 0..STEPS {
                if self.below(2) == 0 {
                    self.step().await;
                } else {
                    let home = thread_id();
                    self.step().wait();
                    assert_eq!(thread_id(), home);
                }
            }
        })
    }

    async fn step(&mut self) {
        let (colour, moment) = (self.colour(), self.moment());
        match self.below(32) {
            0..=2 if self.depth > 0 => {
                let children = [colour.start(self.child().act()), self.colour().start(self.child().act())];
                futures::future::try_join_all(children).await.unwrap();
            }
            3 if self.depth > 0 => spawn_now(self.child().act()).await.unwrap(),
            4..=7 => sleep(moment).await.unwrap(),
            8..=11 => self.answer_from_outside().await,
            12..=14 => {
                let sleeper = colour.start(sleep(FOR_EVER));
                sleep(moment / 8).await.unwrap();
                sleeper.cancel();
                sleeper.await.unwrap().unwrap_err();
            }
            15..=16 => {
                let idler = hueless::spawn(hold_for_ever(self.token()));
                yield_now().await;
                idler.abort();
                assert!(idler.await.unwrap_err().is_cancelled());
            }
            17 => assert!(timeout(moment, sleep(FOR_EVER)).await.is_err()),
            18 => assert!(timeout(moment, async { sleep(FOR_EVER).wait() }).await.unwrap().is_err()),
            19 => assert_eq!(blocking(|| moment), moment),
            20 => assert_eq!(spawn_blocking(move || moment).await.unwrap(), moment),
            21 => without_switching(|| self.answer_from_outside().wait()),
            22 if self.below(16) == 0 => {
                std::thread::sleep(if self.below(8) == 0 { 15 * MS } else { 2 * MS })
            }
            23 => drop(colour.start(std::future::ready(self.token()))),
            24 if self.below(4) == 0 => self.accept_from_outside().await,
            25 if self.below(8) == 0 => {
                // Each label is marked and kept apart, while the sites of the actors are not.
                let label = self.below(4).to_string();
                let stalls = async move {
                    sleep(moment).await.unwrap();
                    std::thread::sleep(12 * MS);
                    yield_now().await;
                };
                let task = hueless::TaskBuilder::new().label(label);
                if colour == Colour::Async { task.spawn(stalls) } else { task.go(|| stalls.wait()) }
                    .await
                    .unwrap();
            }
            _ => yield_now().await,
        }
    }

    async fn accept_from_outside(&self) {
        let listener = hueless::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let connect =
            async { self.outside.send(Box::new(move || drop(std::net::TcpStream::connect(address)))) };
        let (accepted, asked) = futures::join!(listener.accept(), connect);
        assert!(accepted.is_ok() && asked.is_ok());
    }
}

fn stress(workers: usize, cap: usize, seed: u64) {
    let (outside, asked) = mpsc::channel::<Errand>();
    let answerer = std::thread::spawn(|| asked.into_iter().for_each(|errand| errand()));
    let (made, dropped) = (Count::default(), Count::default());
    let mut root = Actor { random: seed, depth: 3, outside, made: made.clone(), dropped: dropped.clone() };
    // Spares come and go all the time, and no wait is given up on for being slow.
    let builder = Runtime::builder()
        .workers(workers)
        .max_threads(cap)
        .thread_keep_alive(2 * MS)
        .grace_period(crate::support::HANG);
    let actors = if waits_block() { 4 } else { 16 };
    run_with(builder.on_report(|_| ()), move || {
        join_all((0..actors).map(|_| root.colour().start(root.child().act())));
    });
    answerer.join().unwrap();
    assert_eq!(made.get(), dropped.get());
}

/// `STRESS_SEED` picks another run.
#[test]
fn a_mix_of_everything_ends_with_one_to_eight_workers() {
    let seed: u64 = std::env::var("STRESS_SEED").map_or(1, |seed| seed.parse().unwrap());
    for workers in 1..=8 {
        for cap in [workers, workers + 2, 512] {
            println!("{workers} workers, at most {cap} threads, seed {seed}");
            stress(workers, cap, seed * 8 + workers as u64);
        }
    }
}
