//! Each script in `scripts/` prints what its `.out` file holds, here and under Node.

use std::path::{Path, PathBuf};
use std::process::Command;

use hueless::prelude::*;
use hueless::time::timeout;
use hueless_js::Engine;
use tempfile::TempDir;

use crate::{DEADLINE, output_of};

/// A copy of the script in a directory that it may write to, and its expected output.
fn stage(name: &str) -> (TempDir, PathBuf, String) {
    let original = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/modules/scripts").join(name);
    let directory = TempDir::new().unwrap();
    let script = directory.path().canonicalize().unwrap().join(name);
    std::fs::copy(&original, &script).unwrap();
    (directory, script, std::fs::read_to_string(original.with_extension("out")).unwrap())
}

fn assert_same(name: &str, printed: &str, expected: &str) {
    for (number, (printed, expected)) in (1..).zip(printed.lines().zip(expected.lines())) {
        assert_eq!(printed, expected, "line {number} of the output of {name}");
    }
    assert_eq!(printed, expected);
}

fn check(name: &str) {
    let (directory, script, expected) = stage(name);
    let files = directory.path();
    let builder = Engine::builder().allow_read(files).allow_write(files).allow_net("127.0.0.1");
    let printed =
        output_of(builder, |engine| timeout(DEADLINE, engine.run_file(&script)).wait().unwrap().unwrap());
    assert_same(name, &printed, &expected);
}

macro_rules! scripts {
    ($($test:ident: $name:literal,)+) => {
        $(#[test] fn $test() { check($name) })+

        #[test]
        #[ignore = "needs node 20"]
        fn node_prints_what_is_expected() {
            for name in [$($name),+] {
                let (_directory, script, expected) = stage(name);
                let run = Command::new("node").arg(script).output().expect("node is installed");
                assert!(run.status.success(), "{name}: {}", String::from_utf8_lossy(&run.stderr));
                assert_same(name, &String::from_utf8_lossy(&run.stdout), &expected);
            }
        }
    };
}

scripts! {
    signals_and_timers_abort: "abort.mjs",
    bad_arguments_have_the_codes_of_node: "arguments.cjs",
    assertions_judge_and_explain: "assert.cjs",
    buffers_convert: "buffer.cjs",
    the_console_formats: "console.cjs",
    emitters_emit: "events.cjs",
    fetch_has_requests_responses_and_forms: "fetch_messages.mjs",
    fetch_streams_redirects_and_aborts: "fetch_network.mjs",
    files_are_read_and_written_in_every_form: "files.cjs",
    http_options_and_hooks_take_effect: "http_hooks.mjs",
    http_messages_keep_their_headers_and_gain_none: "http_messages.mjs",
    http_servers_listen_keep_alive_and_close: "http_servers.mjs",
    http_bodies_stream_with_back_pressure: "http_streams.mjs",
    locale_methods_heed_their_arguments: "locale.cjs",
    paths_are_taken_apart: "path.cjs",
    web_streams_flow_fail_and_cancel: "streams.mjs",
    text_is_encoded_and_values_are_random: "text.mjs",
    addresses_are_parsed_and_changed: "url.mjs",
    values_are_shown: "values.cjs",
}
