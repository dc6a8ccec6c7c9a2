//! Workers under their parent's grants and limits.

use std::sync::mpsc;
use std::time::Duration;

use hueless_js::{Engine, ErrorKind};
use serde_json::{Value, json};

use crate::{PATIENCE, eval, patiently};

/// `work(source, options)` promises a worker's first message, or the code of its error.
const PRELUDE: &str = "
    const { Worker } = require('worker_threads');
    globalThis.require = require;
    globalThis.start = (source, options) =>
        new Worker(`const { parentPort, Worker } = require('worker_threads'); ${source}`, { eval: true, ...options });
    globalThis.work = (source, options) => new Promise((resolve) =>
        start(source, options).on('message', resolve).on('error', (error) => resolve(error.code)));";

fn ready(builder: hueless_js::Builder) -> Engine {
    let engine = builder.build().unwrap();
    patiently(engine.run("prelude.cjs", PRELUDE)).unwrap();
    engine
}

#[test]
fn a_worker_has_its_parents_grants_and_no_more() {
    let directory = tempfile::tempdir().unwrap();
    let [open, secret] = ["open.txt", "secret.cjs"].map(|name| directory.path().join(name));
    std::fs::write(&open, "text").unwrap();
    std::fs::write(&secret, "").unwrap();
    let engine = ready(Engine::builder().allow_read(&open).env("ONLY", "this"));
    for (expression, expected) in [
        (format!("require('fs').readFileSync({open:?}, 'utf8')"), json!("text")),
        (format!("[{open:?}, {secret:?}].map(require('fs').existsSync)"), json!([true, false])),
        ("({ ...process.env })".into(), json!({"ONLY": "this"})),
        (format!("require('fs').readFileSync({secret:?})"), json!("ERR_ACCESS_DENIED")),
        ("require('child_process').execSync('true')".into(), json!("ERR_ACCESS_DENIED")),
    ] {
        let source = format!("parentPort.postMessage({expression})");
        assert_eq!(patiently(engine.call::<Value>("work", (source,))), Ok(expected), "{expression}");
    }
    let from_a_file = format!("new Worker({secret:?})");
    assert_eq!(patiently(engine.call("work", (from_a_file,))), Ok(json!("ERR_ACCESS_DENIED")));
}

#[test]
fn workers_messages_and_shared_buffers_count_towards_the_memory_limit() {
    for script in [
        // Each would fit alone.
        "for (let i = 0; i < 3; i++) start('globalThis.kept = new ArrayBuffer(4e6); setInterval(Object, 1e6)')",
        "start('new Worker(`for (let list; ; ) list = { list };`, { eval: true })')",
        "for (;;) start('setInterval(Object, 1e6)')",
        "for (const all = []; ; ) try { all.push(new SharedArrayBuffer(1e6)); } catch {}",
        "for (const { port1 } = new MessageChannel(); ; ) try { port1.postMessage('x'.repeat(1e5)); } catch {}",
    ] {
        let engine = ready(Engine::builder().memory_limit(10 << 20));
        let _may_stop_at_once = eval::<()>(&engine, &format!("{script}; undefined"));
        assert_eq!(patiently(engine.finish()).unwrap_err().kind(), ErrorKind::MemoryLimit, "{script}");
    }
}

#[test]
fn what_a_worker_or_a_message_took_is_given_back() {
    let engine = ready(Engine::builder().memory_limit(10 << 20));
    let script = "(async () => {
        for (let i = 0; i < 8; i++) {
            const worker = start('parentPort.postMessage([new ArrayBuffer(1e6), new SharedArrayBuffer(1e6)])');
            await new Promise((resolve) => worker.on('exit', resolve));
        }
        return 'fits';
    })()";
    assert_eq!(eval(&engine, script), Ok(json!("fits")));
}

#[test]
fn a_workers_own_limit_stops_only_that_worker() {
    let engine = ready(Engine::builder());
    let limits = json!({"resourceLimits": {"maxOldGenerationSizeMb": 0.01}});
    assert_eq!(patiently(engine.call("work", ("", limits))), Ok(json!("ERR_WORKER_OUT_OF_MEMORY")));
    assert_eq!(eval(&engine, "1 + 1"), Ok(2));
}

#[test]
fn a_message_that_a_worker_had_no_memory_for_is_not_sent_in_part() {
    let engine = ready(Engine::builder());
    let source = "parentPort.postMessage(Array(8).fill('x'.repeat(3 << 20)))";
    let limits = json!({"resourceLimits": {"maxOldGenerationSizeMb": 12}});
    assert_eq!(patiently(engine.call("work", (source, limits))), Ok(json!("ERR_WORKER_OUT_OF_MEMORY")));
}

#[test]
fn the_output_of_all_workers_sync_children_counts_towards_the_memory_limit() {
    let builder = Engine::builder().allow_run("sh").env("PATH", std::env::var("PATH").unwrap());
    let engine = ready(builder.memory_limit(10 << 20));
    // Each would fit alone.
    let script = "for (let i = 0; i < 2; i++) start(`require('child_process')
        .spawnSync('sh', ['-c', 'head -c 6000000 /dev/zero; exec sleep 1000'], { maxBuffer: Infinity })`)";
    let _may_stop_at_once = eval::<()>(&engine, &format!("{script}; undefined"));
    assert_eq!(patiently(engine.finish()).unwrap_err().kind(), ErrorKind::MemoryLimit);
}

#[test]
fn a_worker_that_passes_the_time_limit_stops_the_engine() {
    let engine = Engine::builder().time_limit(Duration::from_millis(200)).build().unwrap();
    // The parent may pass the limit too on a busy machine, but an engine that went on would never finish.
    let _ =
        patiently(engine.run("a.cjs", "new (require('worker_threads').Worker)('for (;;);', { eval: true })"));
    assert_eq!(patiently(engine.finish()).unwrap_err().kind(), ErrorKind::TimeLimit);
}

#[test]
fn workers_print_to_on_output_and_end_with_the_engine() {
    let (say, said) = mpsc::channel();
    let engine = ready(Engine::builder().on_output(move |_, text| drop(say.send(text.to_owned()))));
    for busy in [
        "for (;;);",
        "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)",
        "setInterval(Object, 1e6)",
    ] {
        eval::<()>(&engine, &format!("void start('console.log(`here`); {busy}')")).unwrap();
        assert_eq!(said.recv_timeout(PATIENCE).unwrap(), "here\n");
    }
    drop(engine);
    // The last engine to end drops the function.
    assert_eq!(said.recv_timeout(PATIENCE), Err(mpsc::RecvTimeoutError::Disconnected));
}
