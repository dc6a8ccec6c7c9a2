//! Memory, stack and time.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use hueless::prelude::*;
use hueless_js::{Engine, ErrorKind};

use crate::{eval, patiently, plain};

#[test]
fn endless_recursion_is_an_error_that_can_be_caught_from_a_task_a_fiber_and_main() {
    const CATCH: &str = "try { dive() } catch (error) { error.name }";
    let engine = Arc::new(plain());
    eval::<()>(&engine, "function dive() { return dive() + 1; }").unwrap();
    let (a, b) = (engine.clone(), engine.clone());
    let from_task = hueless::spawn(async move { a.eval::<String>(CATCH).await }).wait().unwrap();
    let from_fiber = hueless::go(move || eval(&b, CATCH)).wait().unwrap();
    for caught in [from_task, from_fiber, eval(&engine, CATCH)] {
        assert_eq!(caught.unwrap(), "RangeError");
    }
    let error = patiently(engine.call::<()>("dive", ())).unwrap_err();
    assert_eq!(error.to_string(), "RangeError: Maximum call stack size exceeded");
}

#[test]
fn the_stack_limit_sets_the_depth() {
    let [shallow, deep] = [256 << 10, 16 << 20].map(|bytes| {
        let engine = Engine::builder().stack_limit(bytes).build().unwrap();
        eval::<u32>(&engine, "var n = 0; try { (function f() { n++; f(); })() } catch {} n").unwrap()
    });
    assert!(shallow > 0 && deep > 32 * shallow, "{shallow} and {deep}");
}

#[test]
fn no_way_of_computing_escapes_the_time_limit() {
    for script in [
        "for (;;) try { for (;;); } catch {} finally { continue; }",
        "for (;;) try { new Promise(() => { for (;;); }); } catch {}",
        "(async () => { for (;;) await null; })()",
        "(function again() { process.nextTick(again); })(); globalThis.p = new Promise(() => {})",
        "/(a+)+b/.test('a'.repeat(60))",
        "for (;;) try { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); } catch {}",
        "({ toJSON() { for (;;); } })",
        "throw { get stack() { for (;;); } }",
    ] {
        let engine = Engine::builder().time_limit(Duration::from_millis(30)).build().unwrap();
        let error = eval::<()>(&engine, script).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TimeLimit, "{script}");
        assert!(error.to_string().contains("time limit of 30ms"));
        assert_eq!(patiently(engine.finish()), Err(error));
    }
}

#[test]
fn the_time_limit_is_looked_at_every_few_native_calls() {
    let calls = Arc::new(AtomicU32::new(0));
    let counted = calls.clone();
    // Each call takes at least a millisecond, and a busy machine only makes them fewer.
    let engine = Engine::builder().time_limit(Duration::from_millis(50)).on_output(move |_, _| {
        counted.fetch_add(1, Ordering::Relaxed);
        std::thread::sleep(Duration::from_millis(1));
    });
    let error = eval::<()>(&engine.build().unwrap(), "for (;;) console.log('')").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TimeLimit);
    assert!(calls.load(Ordering::Relaxed) <= 50 + 32, "{calls:?}");
}

#[test]
fn an_engine_has_a_memory_limit_unless_it_is_lifted() {
    const SCRIPT: &str = "new ArrayBuffer(513 << 20).byteLength";
    assert_eq!(eval::<u32>(&plain(), SCRIPT).unwrap_err().kind(), ErrorKind::MemoryLimit);
    assert_eq!(eval(&Engine::builder().memory_limit(usize::MAX).build().unwrap(), SCRIPT), Ok(513 << 20));
}

fn nest(open: &str, inner: &str, close: &str, depth: usize) -> String {
    format!("{}{inner}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn source_that_would_keep_the_parser_busy_is_refused() {
    let engine = plain();
    for expression in [
        nest("f<{[ ", "1", "]:1}>1", 40),
        nest("f<{ get [`${/\"/, ", "1", "}`]():1}>1", 40),
        nest("f<(a = ", "1", ") => 1>1", 40),
        nest("x as ({[", "1", "]: a})", 40),
        format!("x as {}", nest("(infer A extends ", "1", " ? 1 : 1)", 40)),
        nest("a < ", "1", "", 50_000),
        nest("a ? (b) : c => ", "1", "", 20_000),
    ] {
        let error = patiently(engine.run("a.ts", format!("let y = {expression}"))).unwrap_err();
        assert!(error.to_string().contains("too much ambiguous syntax"), "{expression:.40}: {error}");
    }
}

#[test]
fn deep_and_long_source_that_parses_quickly_is_not_refused() {
    let engine = plain();
    for source in [
        format!("type T = {}", nest("Array<{ a: 1; [k: string]: unknown; b: [", "1", "] }>", 40)),
        format!("let f = (x: any) => x, a = {}", nest("f({ m() { let b = 1 < 2; b = ", "1", " } })", 40)),
        "0 < 1 ? (1) : 2\n".repeat(5000),
    ] {
        assert_eq!(patiently(engine.run("a.ts", &source)), Ok(()), "{source:.40}");
    }
}

#[test]
fn the_time_limit_does_not_wait_for_the_parser() {
    // The parser's time doubles with each level.
    let source = format!("let f, x = {}1{}", "f<{[ ".repeat(16), "]:1}>1".repeat(16));
    let engine = Engine::builder().time_limit(Duration::from_millis(30)).build().unwrap();
    assert_eq!(patiently(engine.run("a.ts", source)).unwrap_err().kind(), ErrorKind::TimeLimit);
}

#[test]
fn no_way_of_growing_escapes_the_memory_limit() {
    for script in [
        "for (const all = []; ; ) try { all.push('x'.repeat(1e4)); } catch {}",
        "for (let list; ; ) list = { list };",
        "try { new ArrayBuffer(1e9) } catch {}; 1",
        "for (;;) setTimeout(Object, 1e6);",
        "for (;;) process.nextTick(Object);",
        "(async function grow() { await null; await Promise.all([grow(), grow()]); })()",
    ] {
        let engine = Engine::builder().memory_limit(2 << 20).build().unwrap();
        let error = eval::<u32>(&engine, script).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::MemoryLimit, "{script}");
        assert!(error.to_string().contains("2097152 bytes"));
        assert_eq!(patiently(engine.finish()), Err(error));
    }
}

#[test]
fn garbage_does_not_count_against_the_memory_limit() {
    let engine = Engine::builder().memory_limit(4 << 20).build().unwrap();
    let script = "for (var i = 0; i < 500; i++) { const a = { b: new ArrayBuffer(1e5) }; a.a = a; } i";
    assert_eq!(eval(&engine, script), Ok(500));
}

#[test]
fn settings_that_cannot_work_are_refused() {
    for (builder, cause) in [
        (Engine::builder().memory_limit(64), "64 bytes is below 1 MiB"),
        (Engine::builder().stack_limit(0), "between 256 KiB and 16 MiB"),
        (Engine::builder().stack_limit(usize::MAX), "between 256 KiB and 16 MiB"),
        (Engine::builder().allow_net("http://localhost/"), "write HOST or HOST:PORT"),
        (Engine::builder().allow_read(""), "cannot grant"),
    ] {
        let error = builder.build().unwrap_err();
        assert!(error.kind() == ErrorKind::Setup && error.to_string().contains(cause), "{error}");
    }
}
