//! Results, and how often a task is polled, woken and dropped.

use std::collections::HashSet;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::mpsc;
use std::task::{Context, Poll};

use hueless::{go, prelude::*, spawn, yield_now};

use crate::support::tasks::{COLOURS, Count, Gate, join_all, on_drop, own_waker, waker};
use crate::support::{eventually, one_thread, run, run_with};

/// Returns when a runtime with one thread has run what was ready.
fn settle() {
    for _ in 0..3 {
        spawn(yield_now()).wait().unwrap();
        go(|| yield_now().wait()).wait().unwrap();
    }
}

#[test]
fn either_colour_joins_either() {
    run(2, || {
        for (parent, child) in COLOURS.into_iter().flat_map(|a| COLOURS.map(|b| (a, b))) {
            let task = parent.start(async move { child.start(async { vec![1, 2] }).await.unwrap() });
            assert_eq!(task.wait().unwrap(), [1, 2]);
        }
    });
}

#[test]
fn large_and_strictly_aligned_values_pass_through_a_task() {
    #[repr(align(256))]
    struct Aligned([u8; 10_000]);
    run(1, || {
        let value = Aligned([7; 10_000]);
        let task = go(move || {
            yield_now().wait();
            assert!(std::ptr::from_ref(&value).is_aligned());
            value
        });
        assert_eq!(task.wait().unwrap().0, [7; 10_000]);
    });
}

#[test]
fn a_join_resolves_only_after_the_future_is_dropped() {
    for colour in COLOURS {
        run(2, move || {
            let (dropping, release) = (Gate::new(), Gate::new());
            let (tell, released) = (dropping.clone(), release.opened());
            let guard = on_drop(move || tell.open_when_pending(released).wait());
            let task = colour.start(poll_fn(move |_| {
                let _owned = &guard;
                Poll::Ready(5)
            }));
            dropping.opened().wait();
            assert!(!task.is_finished());
            release.open();
            assert_eq!(task.wait().unwrap(), 5);
        });
    }
}

#[test]
fn a_task_runs_on_when_its_handle_is_dropped() {
    for colour in COLOURS {
        run(1, move || {
            let (release, drops) = (Gate::new(), Count::default());
            let (released, output) = (release.opened(), drops.on_drop());
            drop(colour.park(async { (released.await, output) }));
            assert_eq!(drops.get(), 0);
            release.open();
            eventually(|| drops.get() == 1);
        });
    }
}

#[test]
fn an_unclaimed_output_goes_with_the_handle_even_if_a_waker_remains() {
    run(1, || {
        let (drops, (tell, wakers)) = (Count::default(), mpsc::channel());
        let output = drops.on_drop();
        let task = spawn(async move { (tell.send(own_waker().await), output) });
        let _waker = wakers.recv().unwrap();
        eventually(|| task.is_finished());
        assert_eq!(drops.get(), 0);
        drop(task);
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn futures_and_outputs_are_dropped_once_when_the_handle_races_the_end() {
    const TASKS: usize = 20_000;
    let (futures, outputs) = (Count::default(), Count::default());
    let (made, counts) = (Count::default(), (futures.clone(), outputs.clone()));
    let making = made.clone();
    run(2, move || {
        for number in 0..TASKS {
            let (held, outputs, making) = (counts.0.on_drop(), counts.1.clone(), making.clone());
            let task = spawn(async move {
                let _held = held;
                (making.add(), outputs.on_drop())
            });
            match number % 3 {
                0 => task.abort(),
                1 => (0..number % 200).for_each(|_| std::hint::spin_loop()),
                _ => _ = futures::FutureExt::now_or_never(task),
            }
        }
    });
    eventually(|| futures.get() == TASKS && outputs.get() == made.get());
}

#[test]
fn a_task_is_polled_once_for_any_number_of_wakes_and_never_without_one() {
    for colour in COLOURS {
        run_with(one_thread(), move || {
            let (polls, (tell, wakers)) = (Count::default(), mpsc::channel());
            let count = polls.clone();
            let task = colour.start(poll_fn(move |cx| {
                tell.send(cx.waker().clone()).unwrap();
                if count.add() < 3 { Poll::Pending } else { Poll::Ready(()) }
            }));
            let waker = wakers.recv().unwrap();
            settle();
            assert_eq!(polls.get(), 1);

            waker.wake();
            let waker = wakers.recv().unwrap();
            settle();
            assert_eq!(polls.get(), 2);

            let late = waker.clone();
            go(move || (0..100).for_each(|_| waker.wake_by_ref())).wait().unwrap();
            task.wait().unwrap();
            late.wake();
            settle();
            assert_eq!(polls.get(), 3);
        });
    }
}

#[test]
fn a_wake_during_a_poll_gives_another_poll() {
    for (colour, from_outside) in COLOURS.into_iter().flat_map(|colour| [(colour, false), (colour, true)]) {
        run(1, move || {
            let mut polls = 0;
            let task = colour.start(poll_fn(move |cx| {
                polls += 1;
                let waker = cx.waker().clone();
                match polls {
                    1 if from_outside => std::thread::spawn(|| waker.wake()).join().unwrap(),
                    1 => waker.wake_by_ref(),
                    2 => waker.wake(),
                    _ => return Poll::Ready(polls),
                }
                Poll::Pending
            }));
            assert_eq!(task.wait().unwrap(), 3);
        });
    }
}

#[test]
fn only_the_latest_joiner_is_woken_and_only_once() {
    run(1, || {
        let (release, first, second) = (Gate::new(), Count::default(), Count::default());
        let mut task = spawn(release.opened());
        for joiner in [&first, &second] {
            assert!(Pin::new(&mut task).poll(&mut Context::from_waker(&joiner.waker())).is_pending());
        }
        release.open();
        eventually(|| second.get() > 0);
        task.wait().unwrap();
        assert_eq!((first.get(), second.get()), (0, 1));
    });
}

#[test]
fn a_dropped_handle_lets_go_of_its_waker() {
    run(1, || {
        let (release, drops) = (Gate::new(), Count::default());
        let mut task = spawn(release.opened());
        let held = drops.on_drop();
        let waker = waker(move || _ = &held);
        assert!(Pin::new(&mut task).poll(&mut Context::from_waker(&waker)).is_pending());
        drop((waker, task));
        assert_eq!(drops.get(), 1);
        release.open();
    });
}

#[test]
fn ids_differ_across_threads() {
    run(4, || {
        let parents = (0..8).map(|_| go(|| (0..3000).map(|_| spawn(async {}).id()).collect::<Vec<_>>()));
        assert_eq!(join_all(parents).into_iter().flatten().collect::<HashSet<_>>().len(), 24_000);
    });
}
