use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use hueless::prelude::*;
use hueless::sync::WaitGroup;
use hueless::{spawn, yield_now};

use crate::support::run;
use crate::tools::parked;

#[test]
fn a_group_waits_for_a_thousand_children_though_one_panics() {
    static ENDED: AtomicUsize = AtomicUsize::new(0);
    async fn child(number: usize) {
        yield_now().await;
        ENDED.fetch_add(1, SeqCst);
        assert_ne!(number, 500, "on purpose");
    }
    for as_fibers in [false, true] {
        let parent = async move {
            let group = WaitGroup::new();
            let start = |number| match as_fibers {
                true => group.go(move || child(number).wait()),
                false => group.spawn(child(number)),
            };
            let children: Vec<_> = (0..1_000).map(start).collect();
            group.join().await.unwrap();
            assert_eq!(ENDED.swap(0, SeqCst), 1_000);
            children
        };
        run(2, || {
            let children = spawn(parent).wait().unwrap();
            assert_eq!(children.into_iter().filter_map(|child| child.wait().err()).count(), 1);
        });
    }
}

#[test]
fn a_task_counts_until_what_it_owns_is_dropped_even_if_it_is_aborted() {
    struct SeesCount(WaitGroup);
    impl Drop for SeesCount {
        fn drop(&mut self) {
            assert_eq!(self.0.count(), 1);
        }
    }
    run(1, || {
        let parent = spawn(async {
            for (as_closure, abort) in [(false, false), (false, true), (true, false), (true, true)] {
                let group = WaitGroup::new();
                let owned = SeesCount(group.clone());
                let task = match as_closure {
                    true => group.go(move || _ = std::hint::black_box(&owned)),
                    false => group.spawn(async move { _ = std::hint::black_box(&owned) }),
                };
                if abort {
                    task.abort();
                }
                group.join().await.unwrap();
                assert!(!task.await.is_err_and(|error| error.is_panic()));
            }
        });
        parent.wait().unwrap();
    });
}

#[test]
fn every_guard_counts_and_a_moment_of_emptiness_is_enough() {
    let group = WaitGroup::default();
    group.join().wait().unwrap();
    let member = group.enter();
    let another = member.clone();
    let joiners = [(); 2].map(|()| parked(group.join()));
    drop(member);
    assert!(group.count() == 1 && !joiners[0].is_woken());
    drop(another);
    let _next_batch = group.enter();
    assert_eq!(joiners.map(|joiner| joiner.finish()), [Ok(()); 2]);
    parked(group.join());
}
