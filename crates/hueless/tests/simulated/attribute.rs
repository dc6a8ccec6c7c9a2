//! The attribute, and what a user of `cargo test` sees.

use std::cell::Cell;
use std::process::Command;
use std::rc::Rc;

use hueless::time::{now, sleep};
use hueless::{channel, prelude::*, testing};

use crate::support::MS;
use crate::{HOUR, seeds};

#[hueless::test]
fn a_sync_body_may_wait_and_return_a_result() -> Result<(), Box<dyn std::error::Error>> {
    let start = now();
    hueless::go(|| sleep(HOUR).wait()).wait()??;
    assert_eq!(now() - start, HOUR);
    Ok(())
}

#[hueless::test(seeds = 3)]
async fn an_async_body_keeps_locals_that_are_not_send() -> Result<(), hueless::Cancelled> {
    let (count, thread) = (Rc::new(Cell::new(1)), std::thread::current().id());
    sleep(HOUR).await?;
    assert_eq!((count.get(), std::thread::current().id()), (1, thread));
    Ok(())
}

#[hueless::test]
#[should_panic(expected = "a \"quoted\" word")]
async fn should_panic_sees_the_bodys_message() {
    sleep(HOUR).await.unwrap();
    panic!("a {:?} word", "quoted");
}

#[should_panic(expected = "deadlock")]
#[hueless::test(patience = MS)]
fn should_panic_sees_a_deadlock() {
    let (_sender, receiver) = channel::bounded::<()>(1);
    let _ = receiver.recv().wait();
}

#[hueless::test(seed = 77, allow_leaks = true)]
fn settings_reach_the_test() {
    hueless::spawn(sleep(HOUR));
    assert_eq!(testing::seed(), 77);
}

/// These fail, or only print. The tests below run them as a user would.
mod specimens {
    use super::*;

    #[hueless::test(seeds = 100)]
    #[ignore = "run by another test"]
    fn overdraws() {
        seeds::overdraw();
    }

    #[hueless::test(seed = 5, seeds = 2)]
    #[ignore = "run by another test"]
    fn prints_its_seeds() {
        println!("<{}>", testing::seed());
    }

    #[hueless::test]
    #[ignore = "run by another test"]
    async fn returns_an_error() -> Result<(), String> {
        Err("out of cheese".into())
    }

    #[hueless::test(patience = HOUR)]
    #[ignore = "run by another test"]
    async fn deadlocks() {
        let (_sender, receiver) = channel::bounded::<()>(1);
        receiver.recv().await.unwrap();
    }

    #[hueless::test]
    #[ignore = "run by another test"]
    async fn spins() {
        loop {
            hueless::yield_now().await;
        }
    }
}

/// Whether it passed, and what the harness printed.
fn run(specimen: &str, variables: &[(&str, &str)]) -> (bool, String) {
    let (runner, this) = (std::env::var_os("HUELESS_TEST_RUNNER"), std::env::current_exe().unwrap());
    let mut child = Command::new(runner.as_deref().unwrap_or(this.as_os_str()));
    child.args(runner.is_some().then_some(&this));
    child.args([&format!("attribute::specimens::{specimen}"), "--exact", "--ignored", "--show-output"]);
    for variable in ["HUELESS_TEST_SEED", "HUELESS_TEST_SEEDS", "RUST_TEST_NOCAPTURE", "RUST_BACKTRACE"] {
        child.env_remove(variable);
    }
    let output = child.envs(variables.iter().copied()).output().unwrap();
    // The harness captures nothing that a fiber prints.
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(printed.contains("running 1 test"), "{printed}");
    (output.status.success(), printed)
}

#[test]
fn a_failure_is_replayed_from_the_variable_that_it_printed() {
    let (passed, first) = run("overdraws", &[]);
    assert!(!passed && first.contains("overdrawn"), "{first}");
    let seed = first.split("HUELESS_TEST_SEED=").nth(1).unwrap().split(',').next().unwrap();
    let (passed, again) = run("overdraws", &[("HUELESS_TEST_SEED", seed)]);
    assert!(!passed && again.contains(&format!("failed with seed {seed},")), "{again}");
}

#[test]
fn variables_choose_the_seeds_as_people_type_them() {
    let seeds = |variables: &[(&str, &str)]| {
        let (passed, printed) = run("prints_its_seeds", variables);
        assert!(passed, "{printed}");
        printed.lines().filter(|line| line.starts_with('<')).collect::<String>()
    };
    assert_eq!(seeds(&[("HUELESS_TEST_SEED", ""), ("HUELESS_TEST_TIMEOUT", "10 min")]), "<5><6>");
    assert_eq!(seeds(&[("HUELESS_TEST_SEED", " 1_000\r\n")]), "<1000>");
    assert_eq!(seeds(&[("HUELESS_TEST_SEEDS", "3")]), "<5><6><7>");
    let last = [("HUELESS_TEST_SEED", "0xFFFFFFFFFFFFFFFF"), ("HUELESS_TEST_SEEDS", "2")];
    assert_eq!(seeds(&last), format!("<{}><0>", u64::MAX));
}

#[test]
fn a_bad_variable_is_named_and_nothing_runs() {
    let bad = [
        ("HUELESS_TEST_SEED", "abc"),
        ("HUELESS_TEST_SEED", "-1"),
        ("HUELESS_TEST_SEED", "18446744073709551616"),
        ("HUELESS_TEST_SEEDS", "0"),
        ("HUELESS_TEST_TIMEOUT", "soon"),
        ("HUELESS_TEST_TIMEOUT", "-3s"),
        ("HUELESS_WAIT_MODE", "sideways"),
    ];
    for (variable, value) in bad {
        let (passed, printed) = run("prints_its_seeds", &[(variable, value)]);
        assert!(!passed && !printed.contains("<5>"), "{printed}");
        assert!(printed.contains(&format!("{variable} is {value:?}, but must be")), "{printed}");
    }
}

#[test]
fn a_returned_error_is_printed_with_the_seed() {
    let (passed, printed) = run("returns_an_error", &[]);
    assert!(!passed && printed.contains("out of cheese") && printed.contains("seed 0"), "{printed}");
}

#[test]
fn the_variable_sets_the_timeout() {
    let (passed, printed) = run("spins", &[("HUELESS_TEST_TIMEOUT", "50ms")]);
    assert!(!passed && printed.contains("has not ended in 50ms"), "{printed}");
}

/// The feature `tokio` starts a thread, and so does an emulator.
#[cfg(all(target_os = "linux", not(feature = "tokio")))]
#[test]
fn a_deadlock_needs_no_patience_in_a_process_with_no_other_thread() {
    if std::env::var_os("HUELESS_TEST_RUNNER").is_none() {
        let (passed, printed) = run("deadlocks", &[]);
        assert!(!passed && printed.contains("nothing can wake them"), "{printed}");
        assert!(printed.contains("test body") && !printed.contains("Cancelled"), "{printed}");
    }
}
