//! Cancels cross the boundary in both directions.

use std::sync::Arc;
use std::time::Duration;

use hueless::channel::{self, Receiver};
use hueless::{Cancelled, cancel, prelude::*};
use hueless_js::{Engine, ErrorKind};

use crate::{eval, patiently, plain};

/// Its function `hang` reports when it starts, and when it has been cancelled.
fn hanging() -> (Engine, Receiver<&'static str>) {
    let (events, seen) = channel::unbounded();
    let hang = move |()| -> Result<(), Cancelled> {
        cancel::shield(|| events.send("started").wait().unwrap());
        cancel::cancelled().wait();
        cancel::shield(|| events.send("cancelled").wait().unwrap());
        cancel::check()
    };
    (Engine::builder().function("hang", hang).build().unwrap(), seen)
}

#[test]
fn an_abort_signal_cancels_the_rust_function() {
    let (engine, seen) = hanging();
    eval::<()>(&engine, "var stop = new AbortController(), end = hang(stop.signal).catch((why) => why)")
        .unwrap();
    assert_eq!(patiently(seen.recv()), Ok("started"));
    assert_eq!(eval(&engine, "stop.abort('enough'); end"), Ok("enough".to_owned()));
    assert_eq!(patiently(seen.recv()), Ok("cancelled"));
    assert_eq!(eval(&engine, "hang(stop.signal).catch((why) => why)"), Ok("enough".to_owned()));
    assert!(seen.try_recv().is_err(), "a signal that is aborted already starts nothing");
}

#[test]
fn a_callers_cancel_goes_through_the_script_and_back_into_rust() {
    let (engine, seen) = hanging();
    let engine = Arc::new(engine);
    patiently(engine.run("a.mjs", "export const relay = (signal) => hang(signal);")).unwrap();
    let shared = engine.clone();
    let caller = hueless::spawn(async move { shared.call_with_signal::<()>("relay", ()).await });
    assert_eq!(patiently(seen.recv()), Ok("started"));
    caller.cancel();
    assert_eq!(caller.wait().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(patiently(seen.recv()), Ok("cancelled"));
    assert_eq!(eval(&engine, "1"), Ok(1));
}

#[test]
fn a_call_that_ends_does_not_abort_its_signal() {
    let engine = plain();
    eval::<()>(&engine, "var kept; function keep(signal) { kept = signal; }").unwrap();
    patiently(engine.call_with_signal::<()>("keep", ())).unwrap();
    assert_eq!(eval(&engine, "kept.aborted"), Ok(false));
}

#[test]
fn dropping_the_engine_interrupts_it_and_cancels_its_functions() {
    let (engine, seen) = hanging();
    eval::<()>(&engine, "hang(); void setImmediate(() => { for (;;); })").unwrap();
    assert_eq!(patiently(seen.recv()), Ok("started"));
    let endless = cancel::with_timeout(Duration::from_millis(10), || engine.eval::<()>("for (;;);").wait());
    assert_eq!(endless.unwrap_err().kind(), ErrorKind::Cancelled);
    drop(engine);
    assert_eq!(patiently(seen.recv()), Ok("cancelled"));
}

#[test]
fn stop_fails_the_calls_that_are_waiting() {
    let (engine, seen) = hanging();
    let engine = Arc::new(engine);
    let shared = engine.clone();
    let caller = hueless::go(move || eval::<()>(&shared, "hang()"));
    assert_eq!(patiently(seen.recv()), Ok("started"));
    engine.stop();
    assert_eq!(caller.wait().unwrap().unwrap_err().kind(), ErrorKind::Stopped);
    assert_eq!(patiently(seen.recv()), Ok("cancelled"));
}
