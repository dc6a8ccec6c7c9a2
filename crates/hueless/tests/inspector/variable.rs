//! `HUELESS_INSPECT`, which every runtime of a process and all its children see.

use std::net::TcpListener;

use hueless::Runtime;

use crate::client::{Directory, get};
use crate::support::alone;

const VARIABLE: &str = "HUELESS_INSPECT";

#[test]
fn it_is_off_when_the_variable_is_empty_or_says_so() {
    for value in ["", " ", "off", "0", "False"] {
        let errors =
            alone(&[(VARIABLE, value)], || assert_eq!(Runtime::new().unwrap().inspector_address(), None));
        assert_eq!(errors, "");
    }
}

#[test]
fn a_wrong_value_is_an_error_unless_the_builder_overrides_it() {
    alone(&[(VARIABLE, "0.0.0.0:0")], || {
        let error = Runtime::new().unwrap_err().to_string();
        assert!(error.starts_with("HUELESS_INSPECT is \"0.0.0.0:0\", but must be"), "{error}");
        assert_eq!(Runtime::builder().inspect("off").build().unwrap().inspector_address(), None);
    });
}

#[test]
fn the_first_runtime_gets_the_socket_and_the_others_run_without() {
    let errors = alone(&[(VARIABLE, "./app-{pid}.sock")], || {
        let directory = Directory::new();
        std::env::set_current_dir(&directory.0).unwrap();
        let first = Runtime::new().unwrap();
        assert!(first.inspector_address().unwrap().ends_with(&format!("/app-{}.sock", std::process::id())));
        for _ in 0..3 {
            let other = Runtime::new().unwrap();
            assert_eq!(other.inspector_address(), None);
            assert_eq!(other.block_on(other.go(|| 42)).unwrap(), 42);
        }
        assert_eq!(get(&first, "/").status, 200);
        drop(first);
        assert_eq!(get(&Runtime::new().unwrap(), "/").status, 200);
    });
    assert_eq!(errors.lines().count(), 1, "{errors}");
    assert!(errors.contains("this runtime has no inspector") && errors.contains("in use"), "{errors}");
}

#[test]
fn a_child_that_inherits_an_address_it_cannot_have_runs_without() {
    let child = || assert_eq!(hueless::run(|| hueless::Handle::current().inspector_address()), None);
    // The child runs the test from its start, and must not get as far as making a directory.
    alone(&[(VARIABLE, "off")], child);
    let directory = Directory::new();
    let parent = Runtime::builder().workers(1).inspect(directory.socket()).build().unwrap();
    let port = TcpListener::bind("127.0.0.1:0").unwrap();
    let elsewhere = directory.0.join("missing/app.sock").display().to_string();
    for address in [parent.inspector_address().unwrap(), port.local_addr().unwrap().to_string(), elsewhere] {
        let errors = alone(&[(VARIABLE, &address)], child);
        assert!(errors.contains(&format!("cannot listen at {address:?}")), "{errors}");
    }
    assert_eq!(get(&parent, "/").status, 200);
}

#[test]
fn with_port_zero_each_runtime_has_an_inspector_and_says_where() {
    let errors = alone(&[(VARIABLE, "localhost:0")], || {
        for runtime in &[Runtime::new().unwrap(), Runtime::new().unwrap()] {
            assert_eq!(get(runtime, "/").status, 200);
            eprintln!("hueless: the inspector is at {}", runtime.inspector_address().unwrap());
        }
    });
    let lines: Vec<_> = errors.lines().collect();
    assert_eq!(lines[..2], lines[2..]);
    assert_ne!(lines[0], lines[1]);
}
