//! No child outlives its parent, and no result is lost.

use std::collections::HashSet;
use std::sync::Arc;

use hueless::{SharedHandle, TaskGroup, combine, go, prelude::*, spawn, try_scope};

use crate::client::Client;
use crate::harness::{Harness, Outcome};

hueless::task_local!(static FAMILY: usize);

fn child_of(client: &Client) -> Client {
    Client { random: client.random.fork(), may_wait: true, ..*client }
}

/// Trees of scopes whose children borrow.
pub fn scopes(harness: &Harness) {
    /// Checks its children as it leaves the stack, also in a panic.
    struct Lender(Arc<()>);

    impl Drop for Lender {
        fn drop(&mut self) {
            assert_eq!(Arc::strong_count(&self.0), 1, "a child has outlived its scope");
        }
    }

    fn branch(client: &Client, depth: usize) -> Outcome {
        assert_eq!(FAMILY.get(), client.number, "a task sees another's task-local");
        client.maybe_fault().wait()?;
        let lender = Lender(Arc::default());
        try_scope(|scope| {
            for _ in 0..client.random.within(0..=depth * 2) {
                let (child, loan) = (child_of(client), lender.0.clone());
                let descend = move || branch(&child, depth - 1).map(|()| loan);
                let child = if client.random.one_in(2) {
                    scope.go(descend)
                } else {
                    scope.spawn(async { descend() })
                };
                if client.random.one_in(4) {
                    child.wait()?;
                }
            }
            if client.faults.kills && client.random.one_in(20) {
                scope.cancel();
            }
            Ok(client.maybe_fault().wait()?)
        })
    }

    async fn grow(client: Client, (): ()) -> Outcome {
        if client.may_wait { FAMILY.sync_scope(client.number, || branch(&client, 3)) } else { Ok(()) }
    }

    harness.join([harness.spawn_clients(harness.random.within(2..=8), &(), grow)]);
}

/// A group gives each result once, and a shared handle gives one to all.
pub fn groups(harness: &Harness) {
    async fn gather(client: Client, (): ()) -> Outcome {
        let (mut group, mut expected) = (TaskGroup::new(), HashSet::new());
        for number in 0..client.random.pick(&[1, 10, 100]) {
            let child = child_of(&client);
            let work = async move { (number, child.maybe_fault().await) };
            let _ = if client.random.one_in(2) { group.spawn(work) } else { group.go(|| work.wait()) };
            expected.insert(number);
        }
        let mut failures = 0;
        while !group.is_empty() {
            match client.attempt(group.join_next()).await.flatten() {
                Some(Ok((number, _))) => assert!(expected.remove(&number), "a result came twice"),
                Some(Err(_)) => failures += 1,
                None => {}
            }
            client.maybe_fault().await?;
        }
        assert_eq!(expected.len(), failures, "results are lost");
        assert!(failures == 0 || client.faults.kills);

        let shared = SharedHandle::new(go(move || client.number));
        let readers = [(); 3].map(|()| spawn(shared.clone()));
        for reader in combine::all_settled(readers).await {
            assert_eq!(reader.unwrap().unwrap(), client.number);
        }
        Ok(())
    }

    harness.join([harness.spawn_clients(harness.random.within(1..=4), &(), gather)]);
}

/// Maps keep their order, with many of one task's waits pending at once.
pub fn maps(harness: &Harness) {
    const ITEMS: usize = 50;

    async fn map(client: Client, (): ()) -> Outcome {
        let (limit, client) = (client.random.within(1..=ITEMS), &client);
        let work = |item| async move { client.maybe_fault().await.map(|()| item) };
        let mapped = if client.may_wait && client.random.one_in(2) {
            combine::map(0..ITEMS, limit, |item| work(item).wait())
        } else {
            combine::map_async(0..ITEMS, limit, work).await
        };
        let results: Result<Vec<_>, _> = mapped.map_err(|stopped| stopped.cancelled())?.into_iter().collect();
        assert!(results?.into_iter().eq(0..ITEMS), "results are lost or out of order");
        Ok(())
    }

    harness.join([harness.spawn_clients(harness.random.within(1..=4), &(), map)]);
}
