//! `hueless dump`, and the targets that all three commands take.

use std::fs;
use std::os::unix::net::UnixListener;
use std::process::Command;

use hueless::inspect::Dump;
use serde_json::Value;

use crate::fixtures::{HOSTILE, HUELESS, fails, impostor, program, succeeds};

#[test]
fn a_target_is_a_port_a_host_and_port_or_a_url() {
    let runtime = program("localhost:0");
    let address = runtime.inspector_address().unwrap();
    let port = address.rsplit_once(':').unwrap().1;
    for form in
        ["PORT", ":PORT", "localhost:PORT", " 127.0.0.1:PORT\r", "http://localhost:PORT/dump.json?tasks=1"]
    {
        let text = succeeds(&["dump", &form.replace("PORT", port)]);
        assert!(text.contains("labelled \"sleeper\"") && text.contains("任务"), "{text}");
    }
}

#[test]
fn json_from_a_socket_keeps_every_name_and_can_be_read_again() {
    let directory = tempfile::tempdir().unwrap();
    let path = |name| directory.path().join(name).display().to_string();
    let _runtime = program(&path("app.sock"));
    let json = succeeds(&["dump", &path("app.sock"), "--json"]);
    let dump = Dump::read_json(json.as_bytes()).unwrap();
    assert_eq!((dump.groups[0].tasks.len(), dump.groups[1].tasks[0].name.as_deref()), (1200, Some(HOSTILE)));

    // As an editor might save it.
    let pretty = format!("\u{feff}{:#}\n", json.parse::<Value>().unwrap()).replace('\n', "\r\n");
    fs::write(path("saved: 1.json"), pretty).unwrap();
    assert_eq!(succeeds(&["dump", &path("saved: 1.json")]), dump.to_string());
    assert_eq!(succeeds(&["dump", "--json", &path("saved: 1.json")]), json);
    for target in [format!("unix:{}", path("app.sock")), path("saved: 1.json")] {
        let short = Dump::read_json(succeeds(&["dump", &target, "--json", "--tasks=2"]).as_bytes()).unwrap();
        assert_eq!((short.groups[0].count, short.groups[0].tasks.len()), (1200, 2));
    }
}

/// Puts the hostile text in every string that is not the name of a variant.
pub fn poison(value: &mut Value) {
    const FREE_TEXT: [&str; 8] =
        ["name", "label", "file", "function", "thread", "system_call", "event_loop", "doubt"];
    match value {
        Value::Array(items) => items.iter_mut().for_each(poison),
        Value::Object(fields) => {
            for (key, field) in fields {
                if FREE_TEXT.contains(&&**key) { *field = HOSTILE.into() } else { poison(field) }
            }
        }
        _ => {}
    }
}

#[test]
fn every_string_of_a_saved_dump_stays_text() {
    let mut dump =
        serde_json::from_str(&succeeds(&["dump", "--json", &program(":0").inspector_address().unwrap()]))
            .unwrap();
    poison(&mut dump);
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, dump.to_string()).unwrap();
    for command in [&["dump"][..], &["dump", "--json"], &["top"]] {
        assert!(succeeds(&[command, &[file.path().to_str().unwrap()]].concat()).contains("任务"));
    }
}

#[test]
fn a_wrong_target_gets_an_error_that_names_the_cause() {
    let directory = tempfile::tempdir().unwrap();
    let path = |name| directory.path().join(name).display().to_string();
    drop(UnixListener::bind(path("stale.sock")).unwrap());
    // A child that another test is starting holds a copy of it for a moment.
    crate::fixtures::eventually(|| {
        let is_live = std::os::unix::net::UnixStream::connect(path("stale.sock")).is_ok();
        if is_live { Err("it is still open".into()) } else { Ok(()) }
    });
    fs::write(path("text"), "hueless: process 1 has 0 tasks").unwrap();
    fs::write(path("other.json"), "{}").unwrap();
    fs::File::create(path("huge.json")).unwrap().set_len(2 << 30).unwrap();
    for (target, words) in [
        (&*path("stale.sock"), "nothing listens at"),
        (&path("missing\x1b[2J"), "cannot find"),
        (&path("text"), "it is not JSON"),
        (&path("other.json"), "not a hueless dump"),
        (&path("huge.json"), "larger than 1 GiB"),
        (&path(""), "directory"),
        ("70000", "a port from 1 to 65535"),
        ("https://localhost:0", "plain http"),
        ("", "empty"),
    ] {
        fails(&["dump", target], words);
        fails(&["top", target], words);
    }
}

#[test]
fn a_server_that_is_no_inspector_gets_an_error_that_stays_text() {
    for (answer, words) in [
        ("SSH-2.0\r\n", "does not speak HTTP"),
        ("", "hung up"),
        ("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{}", "hung up"),
        ("HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n", "more than 1 GiB"),
        ("HTTP/1.1 200 OK\r\n\r\n<html>\x1b[2J", "not JSON"),
        ("HTTP/1.1 404 No\r\n\r\n\x1b[2J\nforged", "answered 404"),
    ] {
        fails(&["dump", "--json", &impostor(answer)], words);
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let runtime = program(":0");
    let address = runtime.inspector_address().unwrap();
    for command in [&["dump"][..], &["dump", "--json"], &["top", "-i0.05"], &["trace", "-s0.01"]] {
        let (_, writer) = std::io::pipe().unwrap();
        let output = Command::new(HUELESS).args(command).arg(&address).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{command:?}: {output:?}");
    }
}
