//! Child processes of an embedded script.

use std::time::Duration;

use hueless_js::{Builder, Engine, ErrorKind};

use crate::{eval, patiently};

fn ready(builder: Builder) -> Engine {
    let engine = builder.build().unwrap();
    patiently(engine.run("prelude.cjs", "Object.assign(globalThis, require('child_process'))")).unwrap();
    engine
}

fn outcome(engine: &Engine, call: &str) -> String {
    eval(engine, &format!("try {{ String({call}) }} catch (error) {{ error.code }}")).unwrap()
}

#[test]
fn a_script_starts_only_the_programs_that_it_was_granted() {
    assert_eq!(outcome(&ready(Engine::builder()), "spawn('env')"), "ERR_ACCESS_DENIED");
    let engine = ready(Engine::builder().allow_run("env").env("ONLY", "this").on_output(|_, _| ()));
    assert_eq!(outcome(&engine, "execFileSync('env')"), "ONLY=this\n");
    assert_eq!(outcome(&engine, "execFileSync('env', { env: { PATH: '/absent' } })"), "PATH=/absent\n");
    for call in [
        "spawn('true')",
        "spawnSync('./env')",
        "exec('env')",
        "spawn('env', { shell: true })",
        "spawn('env', { env: { LD_PRELOAD: 'a.so' } })",
        "spawn('env', { argv0: 'sh' })",
        "spawn('env', { uid: 0 })",
        "spawn('env', { stdio: ['inherit'] })",
        "spawn('env', { stdio: ['ignore', 'inherit'] })",
    ] {
        assert_eq!(outcome(&engine, call), "ERR_ACCESS_DENIED", "{call}");
    }
    let error = Engine::builder().allow_run("no-such-program").build().unwrap_err();
    assert!(error.kind() == ErrorKind::Setup && error.to_string().contains("no-such-program"), "{error}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_child_is_killed_when_the_engine_stops() {
    for start in ["spawn", "spawnSync"] {
        let directory = tempfile::tempdir().unwrap();
        let fifo = directory.path().join("alive");
        rustix::fs::mkfifoat(rustix::fs::CWD, &fifo, rustix::fs::Mode::RWXU).unwrap();
        let engine = ready(Engine::builder().allow_run("sh").env("PATH", std::env::var("PATH").unwrap()));
        let script =
            format!("setImmediate(() => {start}('sh', ['-c', 'exec sleep 1000 > \"$0\"', {fifo:?}])); 0");
        eval::<u8>(&engine, &script).unwrap();
        // This opens once the child has, and reaches its end once the child has gone.
        let mut alive = std::fs::File::open(&fifo).unwrap();
        engine.stop();
        let read = hueless::spawn_blocking(move || std::io::Read::read(&mut alive, &mut [0]).unwrap());
        assert_eq!(patiently(read).unwrap(), 0);
    }
}

#[test]
fn the_limits_hold_over_a_sync_child() {
    let engine = ready(Engine::builder().allow_run("yes").memory_limit(8 << 20));
    let flood = eval::<()>(&engine, "void spawnSync('yes', { maxBuffer: Infinity })");
    assert_eq!(flood.unwrap_err().kind(), ErrorKind::MemoryLimit);

    let engine = Engine::builder().allow_run("sleep").time_limit(Duration::from_millis(200)).build().unwrap();
    let wait = patiently(engine.run("a.cjs", "require('child_process').spawnSync('sleep', ['1000'])"));
    assert_eq!(wait.unwrap_err().kind(), ErrorKind::TimeLimit);
}
