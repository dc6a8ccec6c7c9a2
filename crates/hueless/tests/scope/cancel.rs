use std::future::pending;
use std::io;

use futures::FutureExt;
use hueless::cancel::{self, Reason, Source, Token};
use hueless::report::Report;
use hueless::time::{self, sleep, timeout};
use hueless::{Runtime, prelude::*, scope};

use crate::support::tasks::Gate;
use crate::support::{self, FOR_EVER, MS, Reports};
use crate::{Counter, SECOND, everywhere, until, with_clock};

fn cause_text() -> String {
    cancel::cause().expect("the scope is cancelled").to_string()
}

#[test]
fn every_level_and_every_later_child_sees_the_first_cause() {
    fn level(depth: u32, waiting: &Counter, source: &Source) {
        scope(|s| {
            if depth > 0 {
                s.go(move || level(depth - 1, waiting, source));
                s.spawn(async move { level(depth - 1, waiting, source) });
            }
            waiting.add();
            cancel::cancelled().wait();
            source.cancel_with("second");
            s.cancel_with("third");
            assert_eq!(cause_text(), "cancelled: first");
            assert_eq!(s.go(cause_text).wait().unwrap(), "cancelled: first");
            assert_eq!(s.spawn(async { scope(|_| cause_text()) }).wait().unwrap(), "cancelled: first");
        });
    }
    everywhere(|| {
        let (source, waiting) = (Source::new(), Counter::default());
        scope(|s| {
            s.go(|| cancel::with_token(&source.token(), || level(2, &waiting, &source)));
            until(|| waiting.get() == 7);
            source.cancel_with("first");
        });
    });
}

#[test]
fn a_cause_keeps_the_cancellers_error() {
    let source = Source::new();
    assert!(source.token().cause().is_none());
    source.cancel_with(io::Error::from(io::ErrorKind::BrokenPipe));
    let cause = source.token().cause().unwrap();
    assert_eq!(cause.reason(), Reason::Requested);
    assert_eq!(cause.error().unwrap().downcast_ref::<io::Error>().unwrap().kind(), io::ErrorKind::BrokenPipe);
}

#[test]
fn a_deadline_fails_waits_inside_it_and_none_outside() {
    everywhere(|| {
        let wait = || sleep(FOR_EVER);
        let outcomes = [
            cancel::with_timeout(MS, || wait().wait()),
            cancel::with_deadline(time::now(), || wait().wait()),
            cancel::with_timeout(MS, || cancel::with_timeout(FOR_EVER, || wait().wait())),
            cancel::with_timeout_async(MS, wait()).wait(),
            cancel::with_timeout_async(MS, async { wait().wait() }).wait(),
            cancel::with_deadline_async(time::now(), cancel::with_timeout_async(FOR_EVER, wait())).wait(),
        ];
        assert_eq!(outcomes.map(|outcome| outcome.unwrap_err().reason()), [Reason::Deadline; 6]);
        assert_eq!(sleep(MS).wait(), Ok(()));
    });
}

#[test]
fn an_outer_cancel_is_not_taken_for_an_inner_deadline() {
    support::run(2, || {
        let tasks = [
            hueless::go(|| cancel::with_timeout(FOR_EVER, || cancel::cancelled().wait())),
            hueless::spawn(cancel::with_timeout_async(FOR_EVER, cancel::cancelled())),
        ];
        for task in tasks {
            task.cancel();
            assert_eq!(task.wait().unwrap().reason(), Reason::Requested);
        }
    });
}

#[test]
fn a_timeout_still_drops_a_future_that_has_a_scope_of_its_own() {
    everywhere(|| {
        assert!(timeout(MS, cancel::with_timeout_async(FOR_EVER, sleep(FOR_EVER))).wait().is_err());
        let nested = cancel::with_timeout_async(FOR_EVER, async { sleep(FOR_EVER).wait() });
        assert_eq!(timeout(MS, nested).wait().unwrap().unwrap_err().reason(), Reason::Deadline);
    });
}

#[test]
fn a_shield_hides_a_cancel_until_it_ends_and_keeps_its_own_deadline() {
    everywhere(|| {
        scope(|s| {
            s.cancel();
            assert_eq!(cancel::shield(|| sleep(MS).wait()), Ok(()));
            assert_eq!(cancel::shield_async(sleep(MS)).wait(), Ok(()));
            let bounded = cancel::shield_async(cancel::with_timeout_async(MS, cancel::cancelled()));
            assert_eq!(bounded.wait().reason(), Reason::Deadline);
            assert_eq!(sleep(MS).wait().unwrap_err().reason(), Reason::Requested);
        });
    });
}

#[test]
fn a_scoped_future_follows_the_task_that_it_is_moved_to() {
    support::run(2, || {
        let mut future = Box::pin(cancel::with_token_async(&Source::new().token(), cancel::cancelled()));
        assert!(scope(|_| future.as_mut().now_or_never()).is_none());
        let task = hueless::spawn(future);
        task.cancel();
        assert_eq!(task.wait().unwrap().reason(), Reason::Requested);
    });
}

#[test]
fn a_linked_source_follows_any_of_its_tokens_and_not_the_reverse() {
    for first in 0..3 {
        let sources = [Source::new(), Source::new(), Source::new()];
        let tokens = sources.each_ref().map(Source::token);
        Source::linked(&tokens).cancel();
        assert!(!tokens.iter().any(Token::is_cancelled));
        let linked = Source::linked(&tokens).token();
        sources[first].cancel_with(first.to_string());
        assert_eq!(linked.cause().unwrap().to_string(), format!("cancelled: {first}"));
        assert!(Source::linked(&tokens).token().check().is_err());
    }
}

#[test]
fn a_chain_deeper_than_a_stack_is_cancelled_and_dropped() {
    for cancels in [true, false] {
        let (root, other) = (Source::new(), Source::new().token());
        let leaf = (0..200_000).fold(root.token(), |parent, _| Source::linked([&other, &parent]).token());
        if cancels {
            root.cancel();
        }
        assert_eq!(leaf.is_cancelled(), cancels);
    }
}

#[test]
fn a_sources_deadline_can_be_moved_and_outlasts_it() {
    with_clock(|clock| {
        let source = Source::new();
        let listener = Source::linked([&source.token()]).token();
        source.cancel_after(SECOND);
        source.cancel_at(clock.now() + 3 * SECOND);
        drop(source);
        clock.advance(2 * SECOND);
        assert_eq!(listener.check(), Ok(()));
        clock.advance(SECOND);
        assert_eq!(listener.check().unwrap_err().reason(), Reason::Deadline);
    });
}

#[test]
fn a_deadline_neither_comes_early_nor_is_lost_when_its_runtime_shuts_down() {
    let (far, near) = (Source::new(), Source::new());
    support::guarded(move || {
        hueless::run(|| {
            far.cancel_after(FOR_EVER);
            near.cancel_after(100 * MS);
        });
        assert_eq!(near.token().cancelled().wait().unwrap().reason(), Reason::Deadline);
        assert!(!far.token().is_cancelled());
    });
}

#[test]
fn a_callback_runs_once_unless_it_is_withdrawn_and_its_panic_is_reported() {
    let reports = Reports::default();
    support::run_with(reports.attach(Runtime::builder()), || {
        let (source, calls) = (Source::new(), Counter::default());
        let register = || {
            let calls = calls.clone();
            source.token().on_cancel(move || _ = calls.add())
        };
        let _panics = source.token().on_cancel(|| panic!("in a callback"));
        let _kept = register();
        drop(register());
        source.cancel();
        source.cancel();
        assert_eq!(calls.get(), 1);
        let _late = register();
        assert_eq!(calls.get(), 2);
    });
    reports.wait_for(
        |report| matches!(report, Report::WakerPanic { message, .. } if message == "in a callback"),
    );
}

#[test]
fn waiting_for_a_token_tells_its_cancel_from_the_waiters_own() {
    support::run(2, || {
        let source = Source::new();
        let [patient, cancelled] = [(); 2].map(|()| hueless::spawn(source.token().cancelled()));
        cancelled.cancel();
        assert!(cancelled.wait().unwrap().is_err());
        let mut foreign = source.token().cancelled();
        assert!((&mut foreign).now_or_never().is_none());
        source.cancel_with("now");
        assert_eq!(patient.wait().unwrap().unwrap().to_string(), "cancelled: now");
        assert!(futures::executor::block_on(foreign).is_ok());

        let own = hueless::go(|| Token::current().cancelled().wait());
        own.cancel();
        assert!(own.wait().unwrap().is_ok());
    });
}

#[test]
fn a_task_that_outruns_its_cancel_finds_its_own_token_cancelled() {
    support::run(1, || {
        let (waiting, ended) = (Gate::new(), Gate::new());
        let outcome = scope(|s| {
            let child = s.spawn(async {
                let outcome = waiting.open_when_pending(Token::current().cancelled()).await;
                ended.open();
                outcome
            });
            waiting.block_until_open();
            // It holds the cancel up between the child and the child's token.
            let ended = ended.clone();
            let _callback = Token::current().on_cancel(move || ended.block_until_open());
            s.cancel_with("now");
            child.wait().unwrap()
        });
        assert_eq!(outcome.unwrap().to_string(), "cancelled: now");
    });
}

#[test]
fn check_sees_a_pending_timeout() {
    with_clock(|clock| {
        let checks = timeout(SECOND, async {
            let before = cancel::check();
            clock.advance(SECOND);
            (before, cancel::check(), cancel::cause(), cancel::shield(cancel::check))
        });
        let (before, after, cause, shielded) = checks.wait().unwrap();
        assert_eq!((before, shielded), (Ok(()), Ok(())));
        assert_eq!([after.unwrap_err().reason(), cause.unwrap().reason()], [Reason::Deadline; 2]);
    });
}

#[test]
fn a_deadline_ends_a_loop_that_never_waits() {
    everywhere(|| {
        let stop = cancel::with_timeout(MS, || std::iter::repeat_with(cancel::check).find_map(Result::err));
        assert_eq!(stop.unwrap().reason(), Reason::Deadline);
    });
}

#[test]
fn a_wrapped_foreign_future_is_dropped_by_a_cancel_and_keeps_what_came_before() {
    everywhere(|| {
        let dropped = Counter::default();
        let guard = dropped.on_drop();
        let mut endless = Box::pin(cancel::cancellable(async move { drop((pending::<()>().await, guard)) }));
        assert!(cancel::with_timeout(MS, || endless.as_mut().wait()).is_err());
        assert_eq!(dropped.get(), 1);

        scope(|s| {
            let (send, receive) = futures::channel::oneshot::channel();
            let mut receive = cancel::cancellable(receive);
            // Twice, since one poll may only find the budget spent.
            (0..2).for_each(|_| assert!((&mut receive).now_or_never().is_none()));
            send.send(7).unwrap();
            s.cancel();
            assert_eq!(receive.wait(), Ok(Ok(7)));
            assert!(cancel::cancellable(async { 7 }).wait().is_err());
        });
    });
}
