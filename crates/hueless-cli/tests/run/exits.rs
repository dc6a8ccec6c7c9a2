//! `process`, errors that nothing catches, and exit codes.

use std::process::Stdio;

use crate::project::{Process, Project, hueless_run, run};

#[test]
fn a_rejection_that_is_caught_at_once_is_silent() {
    run("main.js", "Promise.reject(new Error('no')).catch(() => console.log('caught'))").prints(&["caught"]);
}

#[test]
fn a_rejection_that_is_never_caught_is_reported_once() {
    for (file, script) in [
        ("main.cjs", "Promise.reject(new Error('boom'))"),
        ("main.cjs", "Promise.reject('boom')"),
        ("main.mjs", "await null; throw new Error('boom')"),
        ("main.mjs", "throw new Error('boom')"),
    ] {
        let outcome = run(file, &format!("setTimeout(() => console.log('never'), 1e7); {script}"));
        assert_eq!(outcome.ends(1, &[]).stderr.matches("boom").count(), 1, "{outcome:?}");
    }
}

#[test]
fn an_uncaught_error_is_printed_with_its_place_after_the_exit_event() {
    let script = "process.on('exit', (code) => console.log('exit', code));
        setTimeout(() => { throw new RangeError('boom'); });
        setTimeout(() => console.log('never'));";
    run("main.js", script).ends(1, &["exit 1"]).says("RangeError: boom\n").says("main.js:2:");
}

#[test]
fn listeners_take_exceptions_and_rejections() {
    let script = "process.on('uncaughtException', (error, origin) => console.log(error.message, origin));
        Promise.reject(new Error('a'));
        setTimeout(() => {
            process.on('unhandledRejection', (reason, promise) => console.log(reason, promise instanceof Promise));
            setTimeout(() => Promise.reject('c'));
            throw new Error('b');
        });";
    run("main.js", script).prints(&["a unhandledRejection", "b uncaughtException", "c true"]);
}

#[test]
fn exit_codes_are_nodes() {
    for (code, file, script) in [
        (3, "main.js", "process.exitCode = 3"),
        (4, "main.js", "process.exitCode = 4; process.exit()"),
        (5, "main.js", "process.on('exit', () => { process.exitCode = 5; }); throw 1"),
        (6, "main.js", "process.on('exit', () => process.exit(6)); process.exit('2')"),
        (8, "main.js", "process.on('exit', async () => { await null; process.exitCode = 8; })"),
        (7, "main.js", "process.on('uncaughtException', () => { throw 2; }); throw 1"),
        (13, "main.mjs", "await new Promise(() => {})"),
        (255, "main.js", "process.exit(-1)"),
        (1, "main.js", "process.exit('soon')"),
    ] {
        assert_eq!(run(file, script).code, Some(code), "{script}");
    }
}

#[test]
fn nothing_runs_after_process_exit() {
    let script = "setTimeout(() => console.log('timer'));
        process.nextTick(() => console.log('tick'));
        try { new Promise(() => process.exit(2)); } finally { console.log('finally'); }
        for (;;);";
    run("main.js", script).ends(2, &[]);
}

#[test]
fn before_exit_may_start_more_work() {
    let script = "let rounds = 0;
        process.on('beforeExit', () => { if (rounds++ < 2) setImmediate(console.log, 'more'); });
        process.on('exit', () => { console.log(rounds); setTimeout(console.log, 0, 'never'); });";
    run("main.js", script).prints(&["more", "more", "3"]);
}

#[test]
fn a_program_has_its_arguments_and_environment() {
    let script = "process.env.N = 1;
        console.log(process.argv[1] === __filename, process.argv.slice(2).join('|'), process.env.WHO, typeof process.env.N);";
    let project = Project::new(&[("main.js", script)]);
    let outcome = project.outcome(hueless_run().args(["main.js", "--help", "两 个"]).env("WHO", "世界"));
    outcome.prints(&["true --help|两 个 世界 string"]);
}

#[test]
fn endless_recursion_can_be_caught() {
    let script = "const f = () => f() + 1, g = async () => await g();
        try { f(); } catch (error) { console.log(error.name); }
        g().catch((error) => console.log(error.name));";
    run("main.js", script).prints(&["RangeError", "RangeError"]);
}

#[test]
fn a_program_ends_when_its_reader_has_gone() {
    let project = Project::new(&[("main.js", "for (;;) console.log('y')")]);
    let mut process =
        Process(hueless_run().arg(project.path("main.js")).stdout(Stdio::piped()).spawn().unwrap());
    process.0.stdout.take();
    assert_eq!(process.exit_code(), Some(141));
}

/// A name with a zero in it fails before any resolver is asked.
#[test]
fn a_host_that_has_no_address_is_not_found() {
    for start in ["get({ host: 'a\\0b', setHost: false })", "createServer().listen(0, 'a\\0b')"] {
        let script = format!("require('http').{start}");
        run("main.js", &script).ends(1, &[]).says("getaddrinfo ENOTFOUND a").says("code: 'ENOTFOUND'");
    }
}
