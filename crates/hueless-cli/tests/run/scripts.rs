//! Each script in `scripts/` prints what Node 20 does, which is in the `.out` file beside it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::project::{Project, run};

fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/run/scripts").join(name)
}

fn expected(name: &str) -> String {
    fs::read_to_string(script(name).with_extension("out")).unwrap()
}

macro_rules! scripts {
    ($($test:ident: $name:literal,)+) => {
        $(#[test]
        fn $test() {
            Project::new(&[]).run(script($name)).prints(&expected($name).lines().collect::<Vec<_>>());
        })+

        #[test]
        #[ignore = "needs node"]
        fn the_expected_output_is_that_of_node() {
            for name in [$($name),+] {
                let outcome = Project::new(&[]).outcome(Command::new("node").arg(script(name)));
                outcome.ends(0, &expected(name).lines().collect::<Vec<_>>());
            }
        }
    };
}

scripts! {
    argument_errors_have_nodes_codes: "arguments.cjs",
    children_get_their_arguments_as_text_and_end_as_in_node: "children.mjs",
    a_clone_keeps_types_and_identities: "clone.cjs",
    ports_keep_their_messages_in_order: "ports.mjs",
    specifiers_are_urls_and_require_loads_es_modules: "specifiers.mjs",
    workers_talk_fail_and_are_terminated_as_in_node: "workers.mjs",
}

#[test]
fn an_option_that_would_be_ignored_is_refused_by_name() {
    let source = "
        const { Worker, SHARE_ENV } = require('worker_threads'), { fork, spawn } = require('child_process');
        for (const [name, call] of [
            ['stdout', () => new Worker('./a.js', { stdout: true })],
            ['execArgv', () => new Worker('./a.js', { execArgv: ['--expose-gc'] })],
            ['SHARE_ENV', () => new Worker('./a.js', { env: SHARE_ENV })],
            ['codeRangeSizeMb', () => new Worker('./a.js', { resourceLimits: { codeRangeSizeMb: 1 } })],
            ['stackSizeMb', () => new Worker('./a.js', { resourceLimits: { stackSizeMb: 1000 } })],
            ['growable', () => structuredClone(new SharedArrayBuffer(1, { maxByteLength: 2 }))],
            ['resizable', () => structuredClone(new Uint8Array(new ArrayBuffer(1, { maxByteLength: 2 })))],
            ['Blob', () => structuredClone({ [Symbol.toStringTag]: 'Blob' })],
            ['ipc', () => spawn('true', { stdio: ['ipc'] })],
            ['stdio[3]', () => spawn('true', { stdio: [0, 1, 2, 'pipe'] })],
            ['fork', () => fork('./a.js')],
            ['flag', () => require('fs').readFileSync(__filename, { flag: 0 })],
            ['multipleResolves', () => process.on('multipleResolves', Object)],
        ]) {
            try { call(); console.log('accepted', name); }
            catch (error) { if (!error.message.includes(name)) console.log(name, error); }
        }
        console.log('done');";
    run("a.cjs", source).prints(&["done"]);
}

#[test]
fn a_workers_error_with_no_listener_ends_the_program() {
    let source =
        "new (require('worker_threads').Worker)('throw new Error(`from the worker`)', { eval: true });";
    run("a.cjs", source).ends(1, &[]).says("Error: from the worker");
}

#[test]
fn a_worker_runs_typescript_and_may_be_a_data_url() {
    let main = "const { Worker } = require('worker_threads');
        const url = { protocol: 'data:', href: 'data:text/javascript,console.log(typeof require)' };
        new Worker('./job.ts').on('exit', () => new Worker(url));";
    Project::new(&[("main.cjs", main), ("job.ts", "console.log(1 as number);")])
        .run("main.cjs")
        .prints(&["1", "undefined"]);
}

#[test]
fn a_workers_source_may_use_require_in_a_package_of_modules() {
    let main =
        "import { Worker } from 'worker_threads'; new Worker('console.log(typeof require)', { eval: true });";
    Project::new(&[("main.js", main), ("package.json", r#"{"type": "module"}"#)])
        .run("main.js")
        .prints(&["function"]);
}

#[test]
fn a_child_gets_what_was_written_just_before_the_program_exits() {
    let source = "
        const { stdin } = require('child_process').spawn('cat', { stdio: ['pipe', 'inherit', 'ignore'] });
        stdin.write('one\\n');
        stdin.end('two\\n');
        process.exit();";
    // The second `cat` ends only when the first has.
    let mut shell = Command::new("sh");
    shell.args(["-c", r#""$0" run a.cjs | cat"#, env!("CARGO_BIN_EXE_hueless")]);
    Project::new(&[("a.cjs", source)]).outcome(&mut shell).prints(&["one", "two"]);
}

#[test]
fn a_child_does_not_ignore_the_signals_that_its_parent_was_told_to() {
    let source = "console.log(require('child_process').spawnSync('sh', ['-c', 'kill -INT $$']).signal);";
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"trap '' INT; exec "$0" run a.cjs"#, env!("CARGO_BIN_EXE_hueless")]);
    Project::new(&[("a.cjs", source)]).outcome(&mut shell).prints(&["SIGINT"]);
}
