use std::future::pending;
use std::sync::Arc;

use futures::FutureExt;
use hueless::{TaskGroup, prelude::*, scope, yield_now};

use crate::{OnDrop, everywhere, panic_of, support};

hueless::task_local! {
    static ID: u32;
    /// A second key of the same type.
    static OTHER: u32;
    static RESOURCE: Arc<()>;
}

#[test]
fn every_kind_of_child_inherits() {
    everywhere(|| {
        let read = || ID.get();
        let tasks = ID.sync_scope(7, || {
            assert_eq!(hueless::blocking(read), 7);
            assert_eq!(scope(|s| s.go(read).wait()), Ok(7));
            let mut group = TaskGroup::new();
            group.go(read);
            assert_eq!(group.join_next().wait().unwrap().unwrap(), 7);
            [
                hueless::go(read),
                hueless::go_now(read),
                hueless::spawn_blocking(read),
                hueless::spawn(async move { hueless::go(read).await.unwrap() }),
            ]
        });
        assert_eq!(tasks.map(|task| task.wait().unwrap()), [7; 4]);
    });
}

#[test]
fn tasks_on_one_thread_never_see_each_others_values() {
    async fn watch(expected: Option<u32>) {
        for _ in 0..20 {
            assert_eq!(ID.try_with(|&id| id).ok(), expected);
            yield_now().await;
            assert_eq!(ID.try_with(|&id| id).ok(), expected);
            yield_now().wait();
        }
    }
    support::run(1, || {
        scope(|s| {
            for id in 0..20 {
                s.go(move || ID.sync_scope(id, || watch(Some(id)).wait()));
                s.spawn(ID.scope(id + 100, watch(Some(id + 100))));
                ID.sync_scope(id + 200, || s.go(move || watch(Some(id + 200)).wait()));
                s.spawn(watch(None));
            }
        });
    });
}

#[test]
fn values_nest_and_are_put_back_even_by_a_panic() {
    everywhere(|| {
        let both = || (ID.get(), OTHER.get());
        assert_eq!(ID.scope(1, OTHER.scope(2, async { both() })).wait(), (1, 2));
        ID.sync_scope(1, || {
            assert_eq!(OTHER.sync_scope(2, || ID.sync_scope(3, both)), (3, 2));
            panic_of(|| ID.sync_scope(4, || panic!("inside")));
            assert_eq!(ID.get(), 1);
        });
        assert!(panic_of(|| ID.get()).contains("`ID` is not set"));
    });
}

#[test]
fn the_destructors_of_a_dropped_future_see_its_value() {
    let mut seen = 0;
    let guard = OnDrop(|| seen = ID.get());
    assert!(ID.scope(7, async move { drop((pending::<()>().await, guard)) }).now_or_never().is_none());
    assert_eq!(seen, 7);
}

#[test]
fn an_inherited_value_is_released_when_the_task_ends_though_its_waker_lives() {
    everywhere(|| {
        let resource = Arc::new(());
        let own_waker = || std::future::poll_fn(|cx| std::task::Poll::Ready(cx.waker().clone()));
        let _wakers = RESOURCE.sync_scope(resource.clone(), || {
            (hueless::spawn(own_waker()).wait(), scope(|s| s.spawn(own_waker()).wait()))
        });
        assert_eq!(Arc::strong_count(&resource), 1);
    });
}
