//! Locks exclude, and no permit is lost.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use hueless::sync::{Mutex, RwLock, RwLockWriteGuard, Semaphore};
use hueless::time::timeout;
use hueless::{Cancelled, prelude::*, spawn};

use crate::actor::Actor;
use crate::stage::{Outcome, Stage, reclaim};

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

    async fn visit(&self, actor: &Actor, places: usize) -> Result<(), Cancelled> {
        struct Visit<'a>(&'a Room, usize);
        impl Drop for Visit<'_> {
            fn drop(&mut self) {
                self.0.taken.fetch_sub(self.1, Relaxed);
            }
        }
        assert!(self.taken.fetch_add(places, Relaxed) + places <= self.size, "the lock let too many in");
        let _visit = Visit(self, places);
        actor.dawdle().await
    }
}

/// Two mutexes, used in ways that look like deadlocks and are not.
pub fn mutexes(stage: &Stage) {
    async fn contend(actor: Actor, [first, second]: [Arc<Mutex<Room>>; 2]) -> Outcome {
        for _ in 0..TURNS {
            actor.dawdle().await?;
            match actor.dice.below(8) {
                0 => {
                    if let Some(room) = first.try_lock() {
                        room.visit(&actor, 1).await?;
                    }
                }
                // The wrong order, which a time limit makes up for.
                1 => {
                    let _outer = actor.insist(|| second.lock()).await?;
                    if let Ok(room) = actor.finish(timeout(actor.dice.moment(), first.lock())).await {
                        room?.visit(&actor, 1).await?;
                    }
                }
                // It asks again for a lock that it has taken, having given the guard away.
                2 => {
                    let guard = actor.insist(|| first.clone().lock_owned()).await?;
                    spawn(async { drop(guard) });
                    actor.insist(|| first.lock()).await?.visit(&actor, 1).await?;
                }
                _ => {
                    let outer = actor.insist(|| first.lock()).await?;
                    outer.visit(&actor, 1).await?;
                    actor.insist(|| second.lock()).await?.visit(&actor, 1).await?;
                }
            }
        }
        Ok(())
    }

    let mutexes = [(); 2].map(|()| Arc::new(Mutex::new(Room::new(1))));
    stage.join([stage.cast(stage.dice.within(2..=12), &mutexes, contend)]);
    // A guard may still be on its way to a task. If one is lost, this hangs.
    for mutex in mutexes {
        drop(mutex.lock().wait().expect("a scene is shielded"));
    }
}

pub fn rw_lock(stage: &Stage) {
    const ACTORS: usize = 12;

    async fn contend(actor: Actor, lock: Arc<RwLock<Room>>) -> Outcome {
        for _ in 0..TURNS {
            actor.dawdle().await?;
            if actor.dice.one_in(3) {
                let writing = actor.insist(|| lock.write()).await?;
                writing.visit(&actor, ACTORS).await?;
                if actor.dice.one_in(2) {
                    RwLockWriteGuard::downgrade(writing).visit(&actor, 1).await?;
                }
            } else {
                actor.insist(|| lock.read()).await?.visit(&actor, 1).await?;
            }
        }
        Ok(())
    }

    let lock = Arc::new(RwLock::new(Room::new(ACTORS)));
    stage.join([stage.cast(stage.dice.within(2..=ACTORS), &lock, contend)]);
    assert!(reclaim(lock).try_write().is_some(), "a guard is lost");
}

pub fn semaphore(stage: &Stage) {
    async fn contend(actor: Actor, props: Arc<(Semaphore, Room)>) -> Outcome {
        let (semaphore, room) = &*props;
        for _ in 0..TURNS {
            actor.dawdle().await?;
            let wanted = actor.dice.pick(&[1, 1, actor.dice.within(1..=room.size)]);
            let permit = match actor.dice.one_in(4).then(|| semaphore.try_acquire_many(wanted)) {
                Some(Ok(permit)) => permit,
                _ => actor.insist(|| semaphore.acquire_many(wanted)).await?,
            };
            room.visit(&actor, wanted).await?;
            if actor.dice.one_in(8) {
                permit.forget();
                semaphore.add_permits(wanted);
            }
        }
        Ok(())
    }

    let permits = stage.dice.within(1..=5);
    let props = Arc::new((Semaphore::new(permits), Room::new(permits)));
    stage.join([stage.cast(stage.dice.within(2..=16), &props, contend)]);
    assert_eq!(reclaim(props).0.available(), permits, "permits are lost or made up");
}
