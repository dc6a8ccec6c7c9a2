//! Servers that run until the test ends.

use std::future::pending;
use std::io;

use hueless::net::{TcpListener, TcpStream};
use hueless::testing::{self, FailureKind, Test};
use hueless::{channel, prelude::*};

use crate::expect;

#[hueless::test(seeds = 10)]
fn a_server_on_a_real_socket_stops_with_the_tasks_that_it_started() -> io::Result<()> {
    let (listener, (accepted, has_accepted)) =
        (TcpListener::bind("127.0.0.1:0").wait()?, channel::bounded(1));
    let _client = TcpStream::connect(listener.local_addr()?).wait()?;
    let server = move || {
        loop {
            let connection = listener.accept().wait().unwrap();
            hueless::spawn(async move { (pending::<()>().await, connection) });
            accepted.send(()).wait().unwrap();
        }
    };
    testing::background(|| hueless::go(server));
    assert_eq!(has_accepted.recv().wait(), Ok(()));
    Ok(())
}

#[test]
fn other_tasks_still_leak_and_the_failure_names_the_way_out() {
    let outcome = Test::new().check(|| {
        testing::background(|| hueless::spawn(pending::<()>()));
        hueless::spawn(pending::<()>());
    });
    let text = expect(FailureKind::Leak, outcome).to_string();
    assert!(text.contains("1 task is left") && text.contains("testing::background(||"), "{text}");
}

#[test]
fn a_panic_before_the_end_still_fails_the_test() {
    let outcome = Test::new().check(|| {
        testing::background(|| drop(hueless::go(|| panic!("in the server"))));
        testing::idle().wait();
    });
    expect(FailureKind::UnobservedPanic, outcome);
}
