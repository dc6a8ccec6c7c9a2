//! What is posted to an event loop runs there, in Node's order.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use hueless::channel::oneshot;
use hueless::event_loop::{LocalHandle, RemoteHandle, on_pool};

use crate::client::Client;
use crate::harness::{Harness, Outcome};

pub fn callbacks(harness: &Harness) {
    harness.join([harness.spawn_clients(harness.random.within(1..=6), harness.event_loop(), post)]);
}

async fn post(client: Client, remote: RemoteHandle) -> Outcome {
    for serial in 0..20 {
        client.maybe_fault().await?;
        let (delay, (tell, order)) = (client.random.delay(), oneshot::channel());
        remote.post(move || queue_one_of_each(delay, tell))?;
        assert_eq!(client.finish(order).await?, ["tick", "microtask", "immediate", "timer"]);

        let there_and_back = move || async move {
            let home = std::thread::current().id();
            let answer = on_pool(async move { serial }).await;
            assert_eq!(std::thread::current().id(), home, "a local task has left its loop");
            answer
        };
        // With a shutdown under way, the pool's part may not run.
        assert_eq!(client.finish(remote.spawn(there_and_back)).await.unwrap()?, serial);
    }
    Ok(())
}

fn queue_one_of_each(delay: Duration, tell: oneshot::Sender<Vec<&'static str>>) {
    let (local, order) =
        (LocalHandle::current().expect("a post runs on its loop"), Rc::new(RefCell::new(vec![])));
    let note = |name| {
        let order = order.clone();
        move || order.borrow_mut().push(name)
    };
    local.set_immediate(note("immediate"));
    local.queue_microtask(note("microtask"));
    local.next_tick(note("tick"));
    local.set_timeout(delay, note("cancelled timer")).cancel();
    local.set_timeout(delay, note("timer"));
    local.set_timeout(delay, move || drop(tell.send(order.take())));
}
