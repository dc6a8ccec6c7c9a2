use std::future::{pending, poll_fn, ready};
use std::task::Poll;

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::BoxFuture;
use hueless::combine::{all, all_settled, first_ok, race};
use hueless::time::sleep;
use hueless::{cancel, prelude::*, yield_now};

use crate::support::{self, FOR_EVER, MS};
use crate::{Counter, everywhere, panic_of};

type Outcome = Result<u32, &'static str>;

/// Finishes at its `polls`th wake-up.
fn after(polls: u32, outcome: Outcome) -> BoxFuture<'static, Outcome> {
    Box::pin(async move {
        for _ in 0..polls {
            yield_now().await;
        }
        outcome
    })
}

fn never(dropped: &Counter) -> BoxFuture<'static, Outcome> {
    let guard = dropped.on_drop();
    Box::pin(async move { (pending().await, guard).0 })
}

#[test]
fn all_gives_values_in_input_order() {
    everywhere(|| {
        assert_eq!(all((after(2, Ok(1)), ready(Ok("two")), after(1, Ok(3)))).wait(), Ok((1, "two", 3)));
        assert_eq!(all((0..50).map(|n| after(n * 7 % 11, Ok(n)))).wait(), Ok((0..50).collect()));
        assert_eq!(all((0..0).map(|n| after(0, Ok(n)))).wait(), Ok(vec![]));
    });
}

#[test]
fn all_drops_the_rest_at_the_first_error() {
    let dropped = Counter::default();
    let futures = || [never(&dropped), after(3, Err("late")), after(1, Err("early"))];
    let mut tuple = all(<(_, _, _)>::from(futures()));
    let mut collection = all(futures());
    assert_eq!(((&mut tuple).wait(), (&mut collection).wait()), (Err("early"), Err("early")));
    assert_eq!(dropped.get(), 2);
}

#[test]
fn all_settled_waits_out_errors() {
    assert_eq!(
        all_settled((after(2, Ok(1)), after(0, Err("no")), ready('x'))).wait(),
        (Ok(1), Err("no"), 'x')
    );
    assert_eq!(all_settled([after(2, Ok(1)), after(0, Err("no"))]).wait(), [Ok(1), Err("no")]);
}

#[test]
fn race_gives_the_first_output_and_drops_the_rest() {
    let dropped = Counter::default();
    let futures = || [never(&dropped), after(3, Ok(1)), after(1, Err("first"))];
    assert_eq!([race(futures()).wait(), race(<(_, _, _)>::from(futures())).wait()], [Err("first"); 2]);
    assert_eq!(dropped.get(), 2);
    assert_eq!([race([ready(1), ready(2)]).wait(), race((ready(1), ready(2))).wait()], [1, 1]);
    assert!(panic_of(|| race((0..0).map(ready)).wait()).contains("no futures"));
}

#[test]
fn first_ok_passes_over_errors_and_gives_them_all_if_nothing_succeeds() {
    let dropped = Counter::default();
    let futures = || [never(&dropped), after(0, Err("no")), after(2, Ok(7))];
    assert_eq!([first_ok(futures()).wait(), first_ok(<(_, _, _)>::from(futures())).wait()], [Ok(7), Ok(7)]);
    assert_eq!(dropped.get(), 2);
    let failures = || [after(2, Err("a")), after(0, Err("b"))];
    assert_eq!(first_ok(failures()).wait(), Err(vec!["a", "b"]));
    assert_eq!(first_ok(<(_, _)>::from(failures())).wait(), Err(vec!["a", "b"]));
    assert_eq!(first_ok(failures().into_iter().take(0)).wait(), Err(vec![]));
}

#[test]
fn a_cancel_reaches_every_future_of_a_collection() {
    everywhere(|| {
        let outcomes = cancel::with_timeout(5 * MS, || all_settled((0..500).map(|_| sleep(FOR_EVER))).wait());
        assert_eq!(outcomes.iter().filter(|outcome| outcome.is_err()).count(), 500);
    });
}

#[test]
fn a_wake_up_polls_only_its_own_future() {
    let (polls, (senders, receivers)): (Counter, (Vec<_>, Vec<_>)) =
        (Counter::default(), (0..100).map(|_| oneshot::channel::<()>()).unzip());
    let polls = &polls;
    let counted =
        |mut receiver: oneshot::Receiver<()>| poll_fn(move |cx| (polls.add(), receiver.poll_unpin(cx)).1);
    let mut joined = all(receivers.into_iter().map(counted));
    for sender in senders {
        assert!((&mut joined).now_or_never().is_none());
        sender.send(()).unwrap();
    }
    assert!(joined.wait().is_ok());
    assert_eq!(polls.get(), 200);
}

#[test]
fn a_collection_that_is_always_ready_lets_its_task_yield() {
    let busy = || {
        poll_fn(|cx| {
            cx.waker().wake_by_ref();
            Poll::<()>::Pending
        })
    };
    assert!(support::guarded(move || race([busy(), busy()]).now_or_never()).is_none());
}

#[test]
fn combinators_that_borrow_can_be_part_of_a_task() {
    support::run(2, || {
        let task = hueless::spawn(async {
            let words = [String::from("a"), String::from("bb")];
            let length = async |word: &String| word.len();
            let lengths = all_settled(words.iter().map(|word| async move { word.len() })).await;
            let mapped = hueless::combine::map_async(0..2, 1, |n| length(&words[n])).await.unwrap();
            (lengths, mapped, race((length(&words[0]), pending())).await)
        });
        assert_eq!(task.wait().unwrap(), (vec![1, 2], vec![1, 2], 1));
    });
}

#[test]
fn a_token_can_race_a_timer() {
    everywhere(|| {
        let source = cancel::Source::new();
        source.cancel_after(MS);
        let winner = race((sleep(FOR_EVER).map(|_| "timer"), source.token().cancelled().map(|_| "token")));
        assert_eq!(winner.wait(), "token");
    });
}
