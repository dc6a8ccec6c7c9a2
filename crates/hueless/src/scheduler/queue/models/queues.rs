//! Whatever goes into a queue comes out once, or is refused.

use std::rc::Rc;

use crate::scheduler::queue::injector::Injector;
use crate::scheduler::queue::{Lane, RunQueue};
use crate::sys::models::{check, fork};

fn sorted<const N: usize>(parts: [Vec<u32>; N]) -> Vec<u32> {
    let mut tasks = parts.concat();
    tasks.sort_unstable();
    tasks
}

fn open_queue() -> Rc<RunQueue<u32>> {
    let queue = RunQueue::new();
    queue.open();
    Rc::new(queue)
}

fn steal(queue: &RunQueue<u32>, lane: Lane) -> Vec<u32> {
    let mut batch = Vec::new();
    queue.steal(lane, &mut batch);
    batch
}

#[test]
fn an_owner_that_finds_its_queue_empty_has_left_nothing_in_it() {
    for lane in [Lane::Next, Lane::Woken, Lane::Fresh] {
        check(3, move || {
            let queue = open_queue();
            let thief = fork(&queue, move |queue| steal(queue, lane));
            (1..=2).for_each(|task| queue.push(task, lane).unwrap());
            queue.rotate(true);
            let popped = std::iter::from_fn(|| queue.pop(false)).collect();
            assert_eq!(sorted([popped, thief.join().unwrap()]), [1, 2]);
        });
    }
}

#[test]
fn push_steal_and_close_lose_and_duplicate_nothing() {
    check(2, || {
        let queue = open_queue();
        let thief = fork(&queue, |queue| steal(queue, Lane::Woken));
        let closer = fork(&queue, |queue| queue.close().collect());
        let mut refused = vec![1, 2];
        queue.push_all(&mut refused, Lane::Woken);
        refused.extend(queue.push(3, Lane::Next).err());
        assert_eq!(sorted([refused, thief.join().unwrap(), closer.join().unwrap()]), [1, 2, 3]);
        assert!(queue.load().is_empty());
    });
}

#[test]
fn an_exchange_that_races_a_thief_and_a_close_loses_and_duplicates_nothing() {
    check(2, || {
        let queue = open_queue();
        queue.push(1, Lane::Woken).unwrap();
        let thief = fork(&queue, |queue| steal(queue, Lane::Woken));
        let closer = fork(&queue, |queue| queue.close().collect());
        let kept = Vec::from_iter(queue.exchange(2, false).unwrap_or_else(Some));
        assert_eq!(sorted([kept, thief.join().unwrap(), closer.join().unwrap()]), [1, 2]);
        assert!(queue.load().is_empty());
    });
}

#[test]
fn the_injector_gives_each_task_to_a_taker_the_closer_or_back() {
    check(2, || {
        let injector = Rc::new(Injector::new());
        let taker = fork(&injector, |injector| {
            let mut taken = Vec::new();
            injector.take(1, 1, &mut taken);
            taken
        });
        let closer = fork(&injector, |injector| injector.drain(true).collect());
        let refused = (1..=2).filter_map(|task| injector.push(task, task == 2).err()).collect();
        assert_eq!(sorted([refused, taker.join().unwrap(), closer.join().unwrap()]), [1, 2]);
        assert_eq!(injector.len(), 0);
    });
}

#[test]
fn a_worker_gets_nothing_from_an_exchange_once_its_queue_is_closed() {
    check(2, || {
        let queue = open_queue();
        queue.push(1, Lane::Woken).unwrap();
        let closer = fork(&queue, |queue| Vec::from_iter(queue.close()));
        let outcome = (queue.exchange(2, false), closer.join().unwrap());
        assert!(outcome == (Ok(Some(1)), vec![2]) || outcome == (Err(2), vec![1]), "{outcome:?}");
    });
}
