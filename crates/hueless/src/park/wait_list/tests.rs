use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Place, WaitList, Waiter, Wakes};
use crate::Wait;

/// The waiters that have been woken, in order.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<usize>>>);

struct Logger(Log, usize);

impl Wake for Logger {
    fn wake(self: Arc<Self>) {
        self.0.0.lock().unwrap().push(self.1);
    }
}

impl Log {
    fn waiter(&self, id: usize) -> Waiter {
        Waiter::new(&Waker::from(Arc::new(Logger(self.clone(), id))))
    }

    fn take(&self) -> Vec<usize> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

const WAITERS: usize = 6;

#[derive(Clone, Debug)]
enum Step {
    Wait(usize),
    Leave(usize),
    Wake(usize),
    WakeOne,
    WakeAll,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        8 => (0..WAITERS).prop_map(Step::Wait),
        3 => (0..WAITERS).prop_map(Step::Leave),
        2 => (0..WAITERS).prop_map(Step::Wake),
        3 => Just(Step::WakeOne),
        1 => Just(Step::WakeAll),
    ]
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn it_behaves_as_a_deque(steps in prop::collection::vec(step(), 0..80)) {
        let (log, mut list) = (Log::default(), WaitList::with_notes());
        let mut places: [Place; WAITERS] = Default::default();
        let (mut asleep, mut woken) = (VecDeque::new(), [false; WAITERS]);
        for step in steps {
            let mut wakes = Wakes::default();
            let mut due = Vec::new();
            match step {
                Step::Wait(id) => {
                    list.wait_with(&mut places[id], log.waiter(id), id, &mut wakes);
                    if std::mem::take(&mut woken[id]) {
                        asleep.push_front(id);
                    } else if !asleep.contains(&id) {
                        asleep.push_back(id);
                    }
                }
                Step::Leave(id) => {
                    prop_assert_eq!(list.leave(&mut places[id], &mut wakes), std::mem::take(&mut woken[id]));
                    asleep.retain(|&other| other != id);
                }
                Step::Wake(id) => {
                    places[id].key().inspect(|&key| list.wake(key, &mut wakes));
                    due.extend(asleep.iter().position(|&other| other == id).and_then(|at| asleep.remove(at)));
                }
                Step::WakeOne => {
                    list.wake_one(&mut wakes);
                    due.extend(asleep.pop_front());
                }
                Step::WakeAll => {
                    list.wake_all(&mut wakes);
                    due.extend(asleep.drain(..));
                }
            }
            due.iter().for_each(|&id| woken[id] = true);

            prop_assert!(log.take().is_empty(), "a waker ran under the caller's lock");
            drop(wakes);
            prop_assert_eq!(log.take(), due);
            prop_assert_eq!(list.first_sleeper().map(|key| *list.note(key)), asleep.front().copied());
            prop_assert_eq!(list.len(), asleep.len() + woken.iter().filter(|&&woken| woken).count());
            prop_assert_eq!(places.each_ref().map(|place| list.is_woken(place)), woken);
            // Each waker that is not in the queue has been dropped.
            prop_assert_eq!(Arc::strong_count(&log.0), 1 + asleep.len());
        }
    }
}

#[test]
fn wake_one_goes_on_past_a_frozen_waiter() {
    let (log, mut list) = (Log::default(), WaitList::new());
    let mut places: [Place; 3] = Default::default();
    list.wait(&mut places[0], log.waiter(0), &mut Wakes::default());
    let in_a_deeper_wait = async {
        list.wait(&mut places[1], log.waiter(1), &mut Wakes::default());
        list.wait(&mut places[2], log.waiter(2), &mut Wakes::default());
        list.wake_one(&mut Wakes::default());
    };
    in_a_deeper_wait.wait();
    assert_eq!(log.take(), [0, 1]);
}

#[test]
fn a_list_that_was_long_gives_its_memory_back() {
    let mut list = WaitList::new();
    let mut places: Vec<_> = (0..5_000).map(|_| Place::default()).collect();
    for place in &mut places {
        list.wait(place, Waiter::new(Waker::noop()), &mut Wakes::default());
    }
    for place in &mut places {
        list.leave(place, &mut Wakes::default());
    }
    assert_eq!(list.entries.capacity(), 0);
}
