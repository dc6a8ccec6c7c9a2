//! Everything works with no set-up.

use hueless::time::{sleep, timeout};
use hueless::{Handle, Runtime, blocking, go, prelude::*, spawn, spawn_blocking};

use crate::support::{FOR_EVER, MS, alone, guarded, in_child};

#[test]
fn tasks_and_timers_need_no_runtime() {
    guarded(|| {
        assert_eq!(spawn(async { go(|| sleep(MS).wait()).await }).wait().unwrap().unwrap(), Ok(()));
        assert_eq!(spawn_blocking(|| 1).wait().unwrap() + blocking(|| 2), 3);
        assert!(timeout(MS, sleep(FOR_EVER)).wait().is_err());
    });
}

#[test]
fn the_default_runtime_follows_the_environment_and_is_left_only_inside_another() {
    alone(&[("HUELESS_WORKERS", "3")], || {
        let workers = || go(|| Handle::current().workers()).wait().unwrap();
        assert_eq!(workers(), 3);
        assert_eq!(Runtime::builder().workers(5).build().unwrap().run(workers), 5);
        assert_eq!(workers(), 3);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn the_default_runtime_starts_only_when_it_is_needed() {
    use crate::support::process::threads;
    alone(&[], || {
        let before = threads();
        assert_eq!(async { 1 }.wait(), 1);
        hueless::yield_now().wait();
        hueless::time::now();
        assert_eq!(threads(), before);
        go(|| ()).wait().unwrap();
        assert!(threads() > before);
    });
}

#[test]
fn a_bad_setting_is_named_where_there_is_no_error_to_return() {
    for entry in ["run", "spawn"] {
        let output = in_child(&[("HUELESS_WORKERS", "abc"), ("ENTRY", entry)], || {
            if std::env::var("ENTRY").unwrap() == "run" { hueless::run(|| ()) } else { drop(go(|| ())) }
        });
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && errors.contains("hueless: HUELESS_WORKERS is \"abc\""),
            "{errors}"
        );
    }
}
