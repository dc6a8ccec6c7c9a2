//! No child outlives its parent, and no result is lost.

use std::collections::HashSet;
use std::sync::Arc;

use hueless::{SharedHandle, TaskGroup, combine, go, prelude::*, spawn, try_scope};

use crate::actor::Actor;
use crate::stage::{Outcome, Stage};

hueless::task_local!(static FAMILY: usize);

fn child_of(actor: &Actor) -> Actor {
    Actor { dice: actor.dice.fork(), may_wait: true, ..*actor }
}

/// Trees of scopes whose children borrow.
pub fn scopes(stage: &Stage) {
    /// Checks its children as it leaves the stack, also in a panic.
    struct Lender(Arc<()>);

    impl Drop for Lender {
        fn drop(&mut self) {
            assert_eq!(Arc::strong_count(&self.0), 1, "a child has outlived its scope");
        }
    }

    fn branch(actor: &Actor, depth: usize) -> Outcome {
        assert_eq!(FAMILY.get(), actor.number, "a task sees another's task-local");
        actor.dawdle().wait()?;
        let lender = Lender(Arc::default());
        try_scope(|scope| {
            for _ in 0..actor.dice.within(0..=depth * 2) {
                let (child, loan) = (child_of(actor), lender.0.clone());
                let descend = move || branch(&child, depth - 1).map(|()| loan);
                let child =
                    if actor.dice.one_in(2) { scope.go(descend) } else { scope.spawn(async { descend() }) };
                if actor.dice.one_in(4) {
                    child.wait()?;
                }
            }
            if actor.weather.deadly && actor.dice.one_in(20) {
                scope.cancel();
            }
            Ok(actor.dawdle().wait()?)
        })
    }

    async fn grow(actor: Actor, (): ()) -> Outcome {
        if actor.may_wait { FAMILY.sync_scope(actor.number, || branch(&actor, 3)) } else { Ok(()) }
    }

    stage.join([stage.cast(stage.dice.within(2..=8), &(), grow)]);
}

/// A group gives each result once, and a shared handle gives one to all.
pub fn groups(stage: &Stage) {
    async fn gather(actor: Actor, (): ()) -> Outcome {
        let (mut group, mut expected) = (TaskGroup::new(), HashSet::new());
        for number in 0..actor.dice.pick(&[1, 10, 100]) {
            let child = child_of(&actor);
            let work = async move { (number, child.dawdle().await) };
            let _ = if actor.dice.one_in(2) { group.spawn(work) } else { group.go(|| work.wait()) };
            expected.insert(number);
        }
        let mut failures = 0;
        while !group.is_empty() {
            match actor.attempt(group.join_next()).await.flatten() {
                Some(Ok((number, _))) => assert!(expected.remove(&number), "a result came twice"),
                Some(Err(_)) => failures += 1,
                None => {}
            }
            actor.dawdle().await?;
        }
        assert_eq!(expected.len(), failures, "results are lost");
        assert!(failures == 0 || actor.weather.deadly);

        let shared = SharedHandle::new(go(move || actor.number));
        let readers = [(); 3].map(|()| spawn(shared.clone()));
        for reader in combine::all_settled(readers).await {
            assert_eq!(reader.unwrap().unwrap(), actor.number);
        }
        Ok(())
    }

    stage.join([stage.cast(stage.dice.within(1..=4), &(), gather)]);
}

/// Maps keep their order, with many of one task's waits pending at once.
pub fn maps(stage: &Stage) {
    const ITEMS: usize = 50;

    async fn map(actor: Actor, (): ()) -> Outcome {
        let (limit, actor) = (actor.dice.within(1..=ITEMS), &actor);
        let work = |item| async move { actor.dawdle().await.map(|()| item) };
        let mapped = if actor.may_wait && actor.dice.one_in(2) {
            combine::map(0..ITEMS, limit, |item| work(item).wait())
        } else {
            combine::map_async(0..ITEMS, limit, work).await
        };
        let results: Result<Vec<_>, _> = mapped.map_err(|stopped| stopped.cancelled())?.into_iter().collect();
        assert!(results?.into_iter().eq(0..ITEMS), "results are lost or out of order");
        Ok(())
    }

    stage.join([stage.cast(stage.dice.within(1..=4), &(), map)]);
}
