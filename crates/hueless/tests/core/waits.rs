//! `.wait()`, from every place that it can be called.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::mpsc;
use std::task::{Context, Poll};

use futures::future::join;
use hueless::cancel::Reason;
use hueless::time::sleep;
use hueless::{Handle, Runtime, go, prelude::*, spawn, yield_now};

use crate::support::tasks::{
    COLOURS, Colour, Count, Gate, hold_for_ever, join_all, on_drop, own_waker, thread_id, waker,
};
use crate::support::{FOR_EVER, MS, guarded, one_thread, run, run_with, waits_block};

fn wait_on_a_chain(depth: usize) -> usize {
    let child = spawn(async move {
        if depth == 1 { sleep(MS).await.map(|()| 0).unwrap() } else { wait_on_a_chain(depth - 1) }
    });
    child.wait().unwrap() + 1
}

#[test]
fn sync_calls_wait_on_tasks_a_hundred_deep() {
    for colour in COLOURS {
        assert_eq!(run(1, move || colour.start(async { wait_on_a_chain(100) }).wait().unwrap()), 100);
    }
}

#[test]
fn a_thousand_callers_wait_on_one_worker() {
    let callers = if waits_block() { 50 } else { 1000 };
    for colour in COLOURS {
        let depths =
            run(1, move || join_all((0..callers).map(|_| colour.start(async { wait_on_a_chain(5) }))));
        assert_eq!(depths, vec![5; callers]);
    }
}

#[test]
fn a_destructor_waits_however_its_task_ends() {
    run(1, || {
        let (tell, depths) = mpsc::channel();
        let guard = || {
            let tell = tell.clone();
            on_drop(move || tell.send(wait_on_a_chain(10)).unwrap())
        };
        for colour in COLOURS {
            let held = guard();
            colour.start(async move { drop(held) }).wait().unwrap();
            assert_eq!(depths.try_recv(), Ok(10));

            let (output, detached) = (guard(), Gate::new());
            let proceed = detached.opened();
            drop(colour.start(async move { (proceed.await, output) }));
            detached.open();
            assert_eq!(depths.recv(), Ok(10));
        }
        let held = guard();
        let aborted = Colour::Async.park(hold_for_ever(held));
        aborted.abort();
        assert!(aborted.wait().unwrap_err().is_cancelled());
        assert_eq!(depths.try_recv(), Ok(10));
    });
}

/// At each level, waits for that level's gate beside a call that nests the rest. Returns the depth.
fn nest(gates: &[Gate], innermost: &dyn Fn()) -> usize {
    let Some((gate, deeper)) = gates.split_first() else {
        innermost();
        return 0;
    };
    join(gate.opened(), async { nest(deeper, innermost) }).wait().1 + 1
}

#[test]
fn a_wake_for_an_outer_wait_is_kept_while_an_inner_one_is_parked() {
    for (colour, depth) in COLOURS.into_iter().flat_map(|colour| (1..=12).map(move |depth| (colour, depth))) {
        run(2, move || {
            let gates: Vec<Gate> = (0..=depth).map(|_| Gate::new()).collect();
            let (levels, parked, release) = (gates.clone(), Gate::new(), Gate::new());
            let (tell, released) = (parked.clone(), release.clone());
            let task = colour.start(async move {
                let innermost = move || tell.open_when_pending(released.opened()).wait();
                join(levels[0].opened(), async { nest(&levels[1..], &innermost) }).await.1
            });
            parked.opened().wait();
            gates.iter().for_each(Gate::open);
            release.open();
            assert_eq!(task.wait().unwrap(), depth);
        });
    }
}

#[test]
fn deep_waits_are_woken_one_by_one_from_the_inside() {
    run(2, || {
        let gates: Vec<Gate> = (0..20).map(|_| Gate::new()).collect();
        let (left, (tell, parked)) = (gates.clone(), mpsc::channel());
        fn descend(gates: &[Gate], tell: &mpsc::Sender<usize>) {
            let Some((gate, deeper)) = gates.split_first() else { return };
            let level = async {
                descend(deeper, tell);
                tell.send(deeper.len()).unwrap();
                gate.opened().await;
            };
            level.wait();
        }
        let task = go(move || descend(&left, &tell));
        for (below, gate) in gates.iter().rev().enumerate() {
            assert_eq!(parked.recv(), Ok(below));
            gate.open();
        }
        task.wait().unwrap();
    });
}

#[test]
fn a_cancel_reaches_an_operation_at_every_level() {
    fn sleep_at_each_level(levels: usize, parked: &Gate) -> Vec<Reason> {
        if levels == 0 {
            return vec![parked.open_when_pending(sleep(FOR_EVER)).wait().unwrap_err().reason()];
        }
        let (slept, mut reasons) =
            join(sleep(FOR_EVER), async { sleep_at_each_level(levels - 1, parked) }).wait();
        reasons.push(slept.unwrap_err().reason());
        reasons
    }
    for levels in 0..12 {
        run(2, move || {
            let parked = Gate::new();
            let tell = parked.clone();
            let task = go(move || sleep_at_each_level(levels, &tell));
            parked.opened().wait();
            task.cancel();
            assert_eq!(task.wait().unwrap(), vec![Reason::Requested; levels + 1]);
        });
    }
}

#[test]
fn only_the_first_wake_for_the_task_polls_its_inner_wait() {
    run_with(one_thread().stall_threshold(std::time::Duration::MAX), || {
        let (polls, release, (tell, wakers)) = (Count::default(), Gate::new(), mpsc::channel());
        let (count, released) = (polls.clone(), release.opened());
        let task = spawn(async move {
            let outer = own_waker().await;
            let mut released = pin!(released);
            let inner = poll_fn(|cx| {
                count.add();
                let polled = released.as_mut().poll(cx);
                tell.send(outer.clone()).unwrap();
                polled
            });
            inner.wait();
        });
        let outer = wakers.recv().unwrap();
        // Once another task has had the one thread, this one is parked.
        let until_parked = || spawn(yield_now()).wait().unwrap();
        until_parked();
        for _ in 0..10 {
            outer.wake_by_ref();
            until_parked();
        }
        assert_eq!(polls.get(), 2);
        release.open();
        task.wait().unwrap();
        assert_eq!(polls.get(), 3);
    });
}

#[test]
fn a_waker_may_wait_when_a_task_ends() {
    run(1, || {
        let (release, (tell, answer)) = (Gate::new(), mpsc::channel());
        let mut task = spawn(release.opened());
        let waits = waker(move || tell.send(wait_on_a_chain(3)).unwrap());
        assert!(Pin::new(&mut task).poll(&mut Context::from_waker(&waits)).is_pending());
        release.open();
        assert_eq!(answer.recv(), Ok(3));
    });
}

/// Polls a short sleep with a waker that waits for a task that sleeps, and returns what that got.
async fn wait_in_a_timers_waker() -> usize {
    loop {
        let (tell, mut answer) = futures::channel::mpsc::unbounded();
        let waits = waker(move || {
            sleep(MS).wait().unwrap();
            tell.unbounded_send(wait_on_a_chain(3)).unwrap();
        });
        let mut timer = sleep(5 * MS);
        // On a busy machine the time may be up before the first poll.
        if Pin::new(&mut timer).poll(&mut Context::from_waker(&waits)) == Poll::Pending {
            return futures::StreamExt::next(&mut answer).await.unwrap();
        }
    }
}

#[test]
fn a_waker_may_wait_when_a_workers_timer_fires() {
    assert_eq!(run(1, || spawn(wait_in_a_timers_waker()).wait().unwrap()), 3);
}

#[test]
fn a_waker_may_wait_when_a_plain_threads_timer_fires() {
    assert_eq!(run(1, || wait_in_a_timers_waker().wait()), 3);
}

type Destructor = Cell<Option<Box<dyn Send>>>;

#[test]
fn a_thread_locals_destructor_may_wait() {
    thread_local!(static EARLY: Destructor = const { Cell::new(None) });
    thread_local!(static LATE: Destructor = const { Cell::new(None) });
    run(1, || {
        let (runtime, (tell, depths)) = (Handle::current(), mpsc::channel());
        let thread = std::thread::spawn(move || {
            let guard = || -> Option<Box<dyn Send>> {
                let (runtime, tell) = (runtime.clone(), tell.clone());
                Some(Box::new(on_drop(move || tell.send(runtime.run(|| wait_on_a_chain(2))).unwrap())))
            };
            // One is dropped before the runtime's own thread-locals, and one after.
            EARLY.set(guard());
            runtime.run(|| wait_on_a_chain(1));
            LATE.set(guard());
        });
        thread.join().unwrap();
        assert_eq!(depths.iter().collect::<Vec<_>>(), [2, 2]);
    });
}

#[test]
fn a_workers_thread_local_may_wait_as_the_runtime_ends() {
    thread_local!(static HELD: Destructor = const { Cell::new(None) });
    guarded(|| {
        let (tell, slept) = mpsc::channel();
        let runtime = Runtime::builder().workers(1).build().unwrap();
        let guard = on_drop(move || tell.send(sleep(MS).wait()).unwrap());
        runtime.go(|| HELD.set(Some(Box::new(guard)))).wait().unwrap();
        drop(runtime);
        assert_eq!(slept.recv(), Ok(Ok(())));
    });
}

#[test]
fn plain_threads_wait_where_they_are() {
    run(2, || {
        let runtime = Handle::current();
        let work = || {
            let home = thread_id();
            let polled_on = runtime.block_on(async {
                sleep(MS).await.unwrap();
                yield_now().await;
                thread_id()
            });
            assert_eq!(polled_on, home);
            assert_eq!(
                (0..200).map(|number| runtime.go(move || number).wait().unwrap()).sum::<u32>(),
                19_900
            );
        };
        std::thread::scope(|threads| (0..8).for_each(|_| drop(threads.spawn(work))));
    });
}

#[test]
fn a_wait_leaves_the_threads_park_token_alone() {
    run(1, || {
        std::thread::current().unpark();
        sleep(2 * MS).wait().unwrap();
        // It would hang if the wait had used up the token.
        std::thread::park();
    });
}

#[test]
fn a_task_waits_in_another_runtime_and_its_neighbours_stay_in_their_own() {
    run_with(one_thread(), || {
        let other = Runtime::builder().workers(3).build().unwrap();
        let (handle, release) = (other.handle().clone(), Gate::new());
        let (parked, released) = (Gate::new(), release.opened());
        let waiting = parked.open_when_pending(released);
        let visitor = go(move || {
            let inside = handle.run(|| {
                waiting.wait();
                go(|| Handle::current().workers()).wait().unwrap()
            });
            (inside, Handle::current().workers())
        });
        parked.opened().wait();
        assert_eq!(go(|| Handle::current().workers()).wait().unwrap(), 1);
        release.open();
        assert_eq!(visitor.wait().unwrap(), (3, 1));
    });
}
