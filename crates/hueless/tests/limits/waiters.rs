//! A wait of each sort in each sort of place, for a fault to meet.

use std::io::{self, Write};
use std::os::unix::net;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Instant;

use futures::FutureExt;
use futures::future::BoxFuture;
use hueless::event_loop::EventLoop;
use hueless::net::UnixStream;
use hueless::process::Command;
use hueless::sync::Mutex;
use hueless::time::sleep;
use hueless::{JoinHandle, cancel, channel, go, prelude::*, spawn, spawn_blocking, spawn_thread};

use crate::support::tasks::{Gate, join_all};
use crate::support::{FOR_EVER, MS};

type Waiting = BoxFuture<'static, io::Result<()>>;
type Place = fn(Waiting) -> JoinHandle<io::Result<()>>;
type Release = Box<dyn FnOnce()>;

const PLACES: [Place; 4] = [
    |wait| spawn(wait),
    |wait| go(|| wait.wait()),
    |wait| spawn_blocking(|| wait.wait()),
    |wait| spawn_thread(|| EventLoop::new()?.block_on(wait)),
];

const WAITS: [fn() -> (Waiting, Release); 5] =
    [for_a_value, for_a_lock, for_a_socket, for_a_child, for_a_timer];

pub struct Waiters {
    tasks: Vec<JoinHandle<io::Result<()>>>,
    releases: Vec<Release>,
}

impl Waiters {
    /// Returns once each has been pending. Afterwards it sleeps a little, to show that its timers work.
    pub fn start() -> Self {
        let start = |place: Place, (wait, release): (Waiting, Release)| {
            let pending = Gate::new();
            let wait = pending.open_when_pending(wait);
            let task = place(Box::pin(async {
                wait.await?;
                let start = Instant::now();
                sleep(3 * MS).await?;
                assert!(start.elapsed() >= 3 * MS, "a timer fired early");
                Ok(())
            }));
            pending.opened().wait();
            (task, release)
        };
        let (tasks, releases) =
            PLACES.iter().flat_map(|&place| WAITS.map(|wait| start(place, wait()))).unzip();
        Self { tasks, releases }
    }

    /// Checks that no wait has ended by itself, and that each succeeds once it can. It needs no new descriptor.
    pub fn finish(self) {
        assert!(!self.tasks.iter().any(JoinHandle::is_finished), "a wait has ended early");
        self.releases.into_iter().for_each(|release| release());
        join_all(self.tasks).into_iter().for_each(Result::unwrap);
    }
}

fn for_a_value() -> (Waiting, Release) {
    let (sender, receiver) = channel::bounded(0);
    (async move { Ok(receiver.recv().await?) }.boxed(), Box::new(move || sender.send(()).wait().unwrap()))
}

fn for_a_lock() -> (Waiting, Release) {
    let mutex = Arc::new(Mutex::new(()));
    let held = mutex.clone().lock_owned().wait().unwrap();
    (async move { Ok(mutex.lock().await.map(drop)?) }.boxed(), Box::new(|| drop(held)))
}

fn for_a_socket() -> (Waiting, Release) {
    let (near, mut far) = net::UnixStream::pair().unwrap();
    let near = UnixStream::from_std(near).unwrap();
    let read = async move { near.as_async().read(&mut [0; 8]).await.map(|count| assert_eq!(count, 4)) };
    (read.boxed(), Box::new(move || far.write_all(b"ping").unwrap()))
}

fn for_a_child() -> (Waiting, Release) {
    let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().wait().unwrap();
    let input = child.stdin.take();
    (
        async move { child.status().await.map(|status| assert!(status.success())) }.boxed(),
        Box::new(|| drop(input)),
    )
}

fn for_a_timer() -> (Waiting, Release) {
    let source = cancel::Source::new();
    let token = source.token();
    let slept = async move {
        cancel::with_token_async(&token, sleep(FOR_EVER)).await.expect_err("a timer fired early");
        Ok(())
    };
    (slept.boxed(), Box::new(move || source.cancel()))
}
