//! Locks exclude, and no permit is lost.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use hueless::sync::{Mutex, RwLock, RwLockWriteGuard, Semaphore};
use hueless::time::timeout;
use hueless::{Cancelled, prelude::*, spawn};

use crate::client::Client;
use crate::harness::{Harness, Outcome, reclaim};

const TURNS: usize = 40;

/// Counts who is inside a lock, without its help.
struct Room {
    size: usize,
    taken: AtomicUsize,
}

impl Room {
    fn new(size: usize) -> Self {
        Self { size, taken: AtomicUsize::new(0) }
    }

    async fn visit(&self, client: &Client, places: usize) -> Result<(), Cancelled> {
        struct Visit<'a>(&'a Room, usize);
        impl Drop for Visit<'_> {
            fn drop(&mut self) {
                self.0.taken.fetch_sub(self.1, Relaxed);
            }
        }
        assert!(self.taken.fetch_add(places, Relaxed) + places <= self.size, "the lock let too many in");
        let _visit = Visit(self, places);
        client.maybe_fault().await
    }
}

/// Two mutexes, used in ways that look like deadlocks and are not.
pub fn mutexes(harness: &Harness) {
    async fn contend(client: Client, [first, second]: [Arc<Mutex<Room>>; 2]) -> Outcome {
        for _ in 0..TURNS {
            client.maybe_fault().await?;
            match client.random.below(8) {
                0 => {
                    if let Some(room) = first.try_lock() {
                        room.visit(&client, 1).await?;
                    }
                }
                // The wrong order, which a time limit makes up for.
                1 => {
                    let _outer = client.retry(|| second.lock()).await?;
                    if let Ok(room) = client.finish(timeout(client.random.delay(), first.lock())).await {
                        room?.visit(&client, 1).await?;
                    }
                }
                // It asks again for a lock that it has taken, having given the guard away.
                2 => {
                    let guard = client.retry(|| first.clone().lock_owned()).await?;
                    spawn(async { drop(guard) });
                    client.retry(|| first.lock()).await?.visit(&client, 1).await?;
                }
                _ => {
                    let outer = client.retry(|| first.lock()).await?;
                    outer.visit(&client, 1).await?;
                    client.retry(|| second.lock()).await?.visit(&client, 1).await?;
                }
            }
        }
        Ok(())
    }

    let mutexes = [(); 2].map(|()| Arc::new(Mutex::new(Room::new(1))));
    harness.join([harness.spawn_clients(harness.random.within(2..=12), &mutexes, contend)]);
    // A guard may still be on its way to a task. If one is lost, this hangs.
    for mutex in mutexes {
        drop(mutex.lock().wait().expect("a scenario is shielded"));
    }
}

pub fn rw_lock(harness: &Harness) {
    const ACTORS: usize = 12;

    async fn contend(client: Client, lock: Arc<RwLock<Room>>) -> Outcome {
        for _ in 0..TURNS {
            client.maybe_fault().await?;
            if client.random.one_in(3) {
                let writing = client.retry(|| lock.write()).await?;
                writing.visit(&client, ACTORS).await?;
                if client.random.one_in(2) {
                    RwLockWriteGuard::downgrade(writing).visit(&client, 1).await?;
                }
            } else {
                client.retry(|| lock.read()).await?.visit(&client, 1).await?;
            }
        }
        Ok(())
    }

    let lock = Arc::new(RwLock::new(Room::new(ACTORS)));
    harness.join([harness.spawn_clients(harness.random.within(2..=ACTORS), &lock, contend)]);
    assert!(reclaim(lock).try_write().is_some(), "a guard is lost");
}

pub fn semaphore(harness: &Harness) {
    async fn contend(client: Client, input: Arc<(Semaphore, Room)>) -> Outcome {
        let (semaphore, room) = &*input;
        for _ in 0..TURNS {
            client.maybe_fault().await?;
            let wanted = client.random.pick(&[1, 1, client.random.within(1..=room.size)]);
            let permit = match client.random.one_in(4).then(|| semaphore.try_acquire_many(wanted)) {
                Some(Ok(permit)) => permit,
                _ => client.retry(|| semaphore.acquire_many(wanted)).await?,
            };
            room.visit(&client, wanted).await?;
            if client.random.one_in(8) {
                permit.forget();
                semaphore.add_permits(wanted);
            }
        }
        Ok(())
    }

    let permits = harness.random.within(1..=5);
    let input = Arc::new((Semaphore::new(permits), Room::new(permits)));
    harness.join([harness.spawn_clients(harness.random.within(2..=16), &input, contend)]);
    assert_eq!(reclaim(input).0.available(), permits, "permits are lost or made up");
}
