//! Calls in both directions.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use hueless::channel::oneshot;
use hueless::{prelude::*, time::sleep};
use hueless_js::{Engine, ErrorKind, Stream};

use crate::{eval, patiently, plain};

#[test]
fn functions_of_both_colours_return_promises() {
    let engine = Engine::builder()
        .function("repeat", |(text, times): (String, Option<usize>)| {
            sleep(Duration::from_millis(1)).wait().map(|()| text.repeat(times.unwrap_or(2)))
        })
        .async_function("total", |(prices,): (BTreeMap<String, u32>,)| async move {
            sleep(Duration::from_millis(1)).await.map(|()| prices.values().sum::<u32>())
        })
        .function("nothing", |()| Ok::<_, Infallible>(()))
        .build()
        .unwrap();
    let all = eval(
        &engine,
        "Promise.all([repeat('好'), total({ a: 1, b: 2 }, 'extra'), nothing() instanceof Promise])",
    );
    assert_eq!(all, Ok(("好好".to_owned(), 3, true)));
}

#[test]
fn an_error_a_panic_and_wrong_arguments_reject() {
    let engine = Engine::builder()
        .function("fails", |(_,): (u8,)| Err::<(), _>("out of tea"))
        .function("panics", |()| -> Result<(), Infallible> { panic!("spilt") })
        .build()
        .unwrap();
    for (call, message) in
        [("fails(1)", "out of tea"), ("panics()", "spilt"), ("fails('x')", "arguments for fails")]
    {
        let caught: String = eval(&engine, &format!("{call}.catch((error) => error.message)")).unwrap();
        assert!(caught.contains(message), "{caught}");
    }
}

#[test]
fn tasks_fibers_and_threads_call_one_engine() {
    let engine = Arc::new(plain());
    patiently(engine.run("sum.ts", "let sum = 0; export const add = async (n: number) => (sum += n);"))
        .unwrap();
    let (a, b, c) = (engine.clone(), engine.clone(), engine.clone());
    let task = hueless::spawn(async move { a.call::<u32>("add", (1,)).await });
    let fiber = hueless::go(move || b.call::<u32>("add", (2,)).wait());
    thread::spawn(move || c.call::<u32>("add", (4,)).wait()).join().unwrap().unwrap();
    task.wait().unwrap().and(fiber.wait().unwrap()).unwrap();
    assert_eq!(patiently(engine.call("add", (0,))), Ok(7));
}

#[test]
fn a_function_may_call_back_into_its_engine() {
    let slot = Arc::new(std::sync::OnceLock::<std::sync::Weak<Engine>>::new());
    let seen = slot.clone();
    let outer = move |()| seen.get().unwrap().upgrade().unwrap().eval::<u32>("6 * 7").wait();
    let engine = Arc::new(Engine::builder().function("outer", outer).build().unwrap());
    slot.set(Arc::downgrade(&engine)).unwrap();
    assert_eq!(eval(&engine, "outer()"), Ok(42));
}

#[test]
fn a_promise_that_another_thread_settles_keeps_the_loop_alive() {
    let (settle, settled) = oneshot::channel();
    let (settled, printed) = (Mutex::new(Some(settled)), Arc::new(Mutex::new(Vec::new())));
    let sink = printed.clone();
    let engine = Engine::builder()
        .async_function("outside", move |()| settled.lock().unwrap().take().unwrap())
        .on_output(move |stream, text| sink.lock().unwrap().push((stream, text.to_owned())))
        .build()
        .unwrap();
    eval::<()>(&engine, "void outside().then(console.error)").unwrap();
    let outside = thread::spawn(|| {
        thread::sleep(Duration::from_millis(100));
        settle.send("late").unwrap();
    });
    assert_eq!(patiently(engine.finish()), Ok(0));
    assert_eq!(*printed.lock().unwrap(), [(Stream::Stderr, "late\n".to_owned())]);
    outside.join().unwrap();
}

#[test]
fn a_failed_call_leaves_the_engine_running() {
    let engine = plain();
    patiently(engine.run("a.cjs", "\nexports.fail = async () => { throw new TypeError('no'); };")).unwrap();
    let error = patiently(engine.call::<()>("fail", ())).unwrap_err();
    assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::Exception, "TypeError: no"));
    assert!(error.stack().unwrap().contains("a.cjs:2:"), "{error:?}");
    assert!(patiently(engine.call::<()>("absent", ())).unwrap_err().to_string().contains("'absent'"));
    assert_eq!(patiently(engine.call::<()>("fail", 1)).unwrap_err().kind(), ErrorKind::Conversion);
    assert_eq!(patiently(engine.run("b.mjs", "await 1; throw 2")).unwrap_err().to_string(), "2");
    for (source, kind) in [
        ("'text'", ErrorKind::Conversion),
        ("var a = []; a[0] = a", ErrorKind::Conversion),
        ("1 +", ErrorKind::Exception),
        ("throw { get stack() { throw 1; } }", ErrorKind::Exception),
        ("new Promise(() => {})", ErrorKind::Exception),
    ] {
        assert_eq!(eval::<u32>(&engine, source).unwrap_err().kind(), kind, "{source}");
    }
    assert_eq!(patiently(engine.finish()), Ok(0));
}

#[test]
fn an_uncaught_error_or_an_exit_ends_only_the_engine() {
    for (callback, kind) in [
        ("throw new Error('boom')", ErrorKind::Uncaught),
        ("Promise.reject(1)", ErrorKind::Uncaught),
        ("process.exit(3)", ErrorKind::Exited(3)),
    ] {
        let engine = plain();
        let source = format!("setTimeout(() => {{ {callback} }}); new Promise((r) => setTimeout(r, 1e7))");
        assert_eq!(eval::<()>(&engine, &source).unwrap_err().kind(), kind);
        assert_eq!(eval::<()>(&engine, "").unwrap_err().kind(), kind);
    }
}

#[test]
fn timers_and_performance_now_follow_a_virtual_clock() {
    let an_hour_passes = || {
        let engine = plain();
        let script = "new Promise((resolve) => setTimeout(() => resolve(performance.now()), 3_600_000))";
        assert_eq!(engine.eval::<u32>(script).wait(), Ok(3_600_000));
        assert_eq!(engine.finish().wait(), Ok(0));
    };
    hueless::testing::Test::new().check(an_hour_passes).unwrap();
}

#[test]
fn a_panic_in_on_output_stops_the_engine_and_cannot_be_caught() {
    let engine = Engine::builder().on_output(|_, _| panic!("spilt")).build().unwrap();
    let error = eval::<u32>(&engine, "try { console.log('a') } catch {} 1").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Stopped);
    assert!(error.to_string().contains("on_output"), "{error}");
}

#[test]
fn a_panic_while_arguments_are_read_rejects() {
    struct Touchy;
    impl<'de> serde::Deserialize<'de> for Touchy {
        fn deserialize<D: serde::Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
            panic!("spilt")
        }
    }
    let engine = Engine::builder().function("take", |_: (Touchy,)| Ok::<_, Infallible>(())).build().unwrap();
    assert_eq!(eval(&engine, "take(1).catch((error) => error.code)"), Ok("ERR_HOST_FUNCTION".to_owned()));
}

#[test]
fn a_detached_buffer_is_empty() {
    let script = "const [kept, gone] = [Buffer.from('a'), Buffer.alloc(8)];
        gone.buffer.transfer();
        [Buffer.compare(kept, gone), Buffer.compare(gone, kept), Buffer.compare(gone, gone)]";
    assert_eq!(eval(&plain(), script), Ok([1, -1, 0]));
}

#[test]
fn a_module_may_be_run_again_under_the_same_name() {
    let engine = plain();
    for version in 1..=2 {
        patiently(engine.run("a.mjs", format!("export const version = () => {version}"))).unwrap();
        assert_eq!(patiently(engine.call("version", ())), Ok(version));
    }
}
