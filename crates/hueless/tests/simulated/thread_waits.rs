//! Waits that block their thread.

use hueless::testing::{FailureKind, Test};
use hueless::time::{now, sleep};
use hueless::{WaitMode, channel, prelude::*, without_switching};

use crate::support::{MS, switching};
use crate::{HOUR, SECOND, expect, impatient, in_mode};

#[hueless::test(seeds = 10)]
fn others_run_and_the_clock_jumps_during_a_wait_without_switching() {
    let start = now();
    let child = || {
        sleep(HOUR).wait().unwrap();
        without_switching(|| hueless::spawn(async { sleep(HOUR).await }).wait())
    };
    without_switching(|| hueless::go(child).wait()).unwrap().unwrap().unwrap();
    assert_eq!(now() - start, 2 * HOUR);
}

#[hueless::test(seeds = 5)]
fn a_destructor_may_wait_while_unwinding() {
    struct Lingers;
    impl Drop for Lingers {
        fn drop(&mut self) {
            sleep(HOUR).wait().unwrap();
        }
    }
    let start = now();
    let child = hueless::go(|| {
        let _lingers = Lingers;
        std::panic::resume_unwind(Box::new(()));
    });
    assert!(child.wait().unwrap_err().is_panic());
    assert_eq!(now() - start, HOUR);
}

#[test]
fn many_blocked_threads_wake_at_their_exact_times() {
    let body = || {
        let start = now();
        hueless::scope(|scope| {
            for seconds in 1..=40 {
                scope.go(move || {
                    sleep(seconds * SECOND).wait().unwrap();
                    assert_eq!(now() - start, seconds * SECOND);
                });
            }
        });
    };
    in_mode(WaitMode::Block).seeds(2).check(body).unwrap();
}

#[test]
fn a_wait_that_blocks_its_thread_may_need_a_fiber() {
    let body = || {
        let (sender, receiver) = channel::bounded(1);
        hueless::go_now(move || sleep(SECOND).wait().map(|()| sender.try_send(())));
        let _ = without_switching(|| receiver.recv().wait());
    };
    impatient().runtime(switching(1)).check(body).unwrap();

    let with_one_thread: Test = impatient().runtime(switching(1).max_threads(1).grace_period(MS));
    let failure = expect(FailureKind::Deadlock, with_one_thread.check(body));
    assert!(failure.to_string().contains("`max_threads`"), "{failure}");
}
