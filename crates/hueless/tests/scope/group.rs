use std::future::pending;

use futures::channel::oneshot;
use futures::{FutureExt, StreamExt};
use hueless::cancel::{self, Reason};
use hueless::report::Report;
use hueless::{Runtime, SharedHandle, TaskGroup, prelude::*, scope};

use crate::support::{self, MS, Reports};
use crate::{Counter, everywhere, until};

#[test]
fn a_group_gives_results_in_order_of_completion() {
    everywhere(|| {
        let mut group = TaskGroup::new();
        let mut gates: Vec<_> = (0..4)
            .map(|n| {
                let (open, gate) = oneshot::channel();
                let task = gate.map(move |_| n);
                _ = if n % 2 == 0 { group.spawn(task) } else { group.go(|| task.wait()) };
                Some(open)
            })
            .collect();
        assert!(group.try_join_next().is_none() && group.join_next().now_or_never().is_none());
        for n in [2, 3, 0, 1] {
            gates[n].take().unwrap().send(()).unwrap();
            assert_eq!(group.join_next().wait().unwrap().unwrap(), n);
        }
        assert!(group.is_empty() && group.join_next().wait().is_none());

        group.go(|| 9);
        let result = std::iter::repeat_with(|| (hueless::yield_now().wait(), group.try_join_next()));
        assert_eq!(result.filter_map(|((), result)| result).next().unwrap().unwrap(), 9);
    });
}

#[test]
fn a_panic_in_a_group_is_one_result_among_the_others() {
    everywhere(|| {
        let mut group = TaskGroup::new();
        group.go(|| panic!("one of them"));
        assert!(group.next().wait().unwrap().unwrap_err().is_panic());
        group.go(cancel::check);
        assert_eq!(group.next().wait().unwrap().unwrap(), Ok(()));
    });
}

#[test]
fn a_group_is_cancelled_by_hand_with_its_scope_and_by_its_drop() {
    everywhere(|| {
        let ended = Counter::default();
        let group = || {
            let (mut group, ended) = (TaskGroup::new(), ended.clone());
            group.spawn(cancel::cancelled().map(move |cancelled| (ended.add(), cancelled.reason()).1));
            group
        };
        let mut by_hand = group();
        by_hand.cancel();
        assert_eq!(by_hand.join_next().wait().unwrap().unwrap(), Reason::Requested);
        assert_eq!(
            cancel::with_timeout(MS, || group().join_next().wait()).unwrap().unwrap(),
            Reason::Deadline
        );
        drop(group());
        until(|| ended.get() == 3);
    });
}

#[test]
fn a_member_that_ignores_its_cancel_is_aborted() {
    support::run_with(Runtime::builder().grace_period(MS), || {
        let mut group = TaskGroup::new();
        group.spawn(pending::<()>());
        group.cancel();
        assert!(group.join_next().wait().unwrap().unwrap_err().is_cancelled());
    });
}

#[test]
fn cancelling_a_group_of_200_000_tasks_ends_them_all() {
    support::run(2, || {
        let (mut group, waiting) = (TaskGroup::new(), Counter::default());
        for waiting in std::iter::repeat_n(waiting.clone(), 200_000) {
            group.spawn(async move { (waiting.add(), cancel::cancelled().await).1 });
        }
        until(|| waiting.get() == 200_000);
        group.cancel();
        assert_eq!(group.filter(|result| std::future::ready(result.is_ok())).count().wait(), 200_000);
    });
}

#[test]
fn a_shared_handle_gives_its_result_to_early_and_late_waiters() {
    everywhere(|| {
        let (send, receive) = oneshot::channel();
        let shared = SharedHandle::new(hueless::spawn(receive));
        assert!(shared.clone().now_or_never().is_none());
        scope(|s| {
            let early: Vec<_> =
                (0..20).flat_map(|_| [s.spawn(shared.clone()), s.go(|| shared.clone().wait())]).collect();
            send.send(7).unwrap();
            early.into_iter().for_each(|waiter| assert_eq!(waiter.wait().unwrap().unwrap(), Ok(7)));
        });
        assert!(shared.is_finished());
        assert_eq!(shared.wait().unwrap(), Ok(7));

        let finished = hueless::go(|| 8);
        until(|| finished.is_finished());
        assert_eq!(SharedHandle::new(finished).wait().unwrap(), 8);

        let cancelled = SharedHandle::new(hueless::spawn(cancel::cancelled()));
        cancelled.clone().cancel();
        assert_eq!(cancelled.wait().unwrap().reason(), Reason::Requested);
    });
}

#[test]
fn shared_handles_work_whatever_is_left_of_the_budget() {
    everywhere(|| {
        let tasks: Vec<_> =
            (0..500).map(|_| SharedHandle::new(hueless::spawn(cancel::cancelled()))).collect();
        assert!(!tasks.iter().any(SharedHandle::is_finished));
        tasks.iter().for_each(SharedHandle::cancel);
        until(|| tasks.iter().all(SharedHandle::is_finished));
        assert!(tasks.into_iter().all(|task| task.wait().is_ok()));
    });
}

#[test]
fn a_shared_panic_is_reported_only_if_nobody_saw_it() {
    let reports = Reports::default();
    support::run_with(reports.attach(Runtime::builder()), || {
        let seen = SharedHandle::<()>::new(hueless::go(|| panic!("seen")));
        assert!(seen.clone().wait().unwrap_err().is_panic() && seen.wait().unwrap_err().is_panic());
        let unseen = hueless::go(|| panic!("unseen"));
        until(|| unseen.is_finished());
        drop(SharedHandle::<()>::new(unseen));
    });
    let panics = reports.all().into_iter().filter_map(|report| match report {
        Report::UnobservedPanic { message, .. } => Some(message),
        _ => None,
    });
    assert_eq!(panics.collect::<Vec<_>>(), ["unseen"]);
}
