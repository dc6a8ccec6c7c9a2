use futures::FutureExt;
use hueless::prelude::*;
use hueless::sync::Notify;

use crate::support::run;
use crate::support::tasks::{COLOURS, Gate};

#[test]
fn one_notification_is_stored() {
    let notify = Notify::new();
    (0..2).for_each(|_| notify.notify_one());
    assert_eq!([(); 2].map(|()| notify.notified().now_or_never()), [Some(Ok(())), None]);
}

#[test]
fn notify_waiters_reaches_those_made_before_it_and_stores_nothing() {
    let notify = Notify::new();
    let (unpolled, mut polled) = (notify.notified(), notify.notified());
    assert!(!polled.enable());
    notify.notify_waiters();
    assert_eq!(
        [unpolled, polled, notify.notified()].map(|it| it.now_or_never().is_some()),
        [true, true, false]
    );
}

#[test]
fn a_waiter_that_is_dropped_passes_its_notification_on() {
    let notify = Notify::new();
    let (mut first, mut second) = (notify.notified(), notify.notified());
    assert!(!first.enable() && !second.enable());
    notify.notify_one();
    assert!(!second.enable());
    drop(first);
    assert!(second.enable());
    drop(second);
    let mut third = notify.notified();
    assert!(third.enable());
    drop(third);
    assert!(notify.notified().now_or_never().is_some());
}

#[test]
fn a_parked_waiter_is_woken_or_cancelled() {
    static NOTIFY: Notify = Notify::new();
    for colour in COLOURS {
        run(2, move || {
            let [cancelled, woken] = [(); 2].map(|()| colour.park(NOTIFY.notified()));
            cancelled.cancel();
            assert!(cancelled.wait().unwrap().is_err());
            NOTIFY.notify_one();
            assert_eq!(woken.wait().unwrap(), Ok(()));
        });
    }
}

#[test]
fn a_frozen_waiter_is_passed_over_and_enable_keeps_the_waker() {
    static NOTIFY: Notify = Notify::new();
    run(1, || {
        let other = COLOURS[0].park(async {
            let mut notified = NOTIFY.notified();
            std::future::poll_fn(|cx| (notified.poll_unpin(cx), notified.enable()).0).await
        });
        NOTIFY.notify_one();
        assert_eq!(other.wait().unwrap(), Ok(()));

        let task = hueless::go(|| {
            let waits_for_the_other = async {
                let other = COLOURS[0].park(NOTIFY.notified());
                // The first waiter is frozen only while this task is inside a wait.
                let frozen = Gate::new();
                let opened = frozen.opened();
                let notifier =
                    hueless::spawn(async { (opened.await, NOTIFY.notify_one(), other.await.is_ok()).2 });
                frozen.open_when_pending(notifier).wait().unwrap()
            };
            hueless::select_wait! { biased; _ = NOTIFY.notified() => false, is_ok = waits_for_the_other => is_ok }
        });
        assert!(task.wait().unwrap());
    });
}
