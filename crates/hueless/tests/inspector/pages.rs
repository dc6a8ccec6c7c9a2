//! What each page holds.

use std::net::Shutdown;
use std::sync::{Arc, Barrier};

use hueless::inspect::{Metrics, TaskState};
use hueless::report::WaitKind;
use hueless::time::sleep;
use hueless::{Runtime, TaskBuilder};
use serde_json::Value;

use crate::client::{Answer, ask, dump, get, on_loopback, send};
use crate::support::{FOR_EVER, eventually};

#[test]
fn every_page_answers_with_every_worker_wedged_and_no_spare_thread_allowed() {
    let builder = Runtime::builder().workers(2).max_threads(2).max_blocking_threads(1).on_report(|_| {});
    let runtime = builder.inspect("localhost:0").build().unwrap();
    let (wedged, released) = (Arc::new(Barrier::new(4)), Arc::new(Barrier::new(4)));
    let wedge = || {
        let (wedged, released) = (wedged.clone(), released.clone());
        move || _ = (wedged.wait(), released.wait())
    };
    runtime.run(|| [(); 2].map(|()| TaskBuilder::new().name("wedge").go(wedge())));
    runtime.spawn_blocking(wedge());
    wedged.wait();
    let starved = runtime.go(|| ());

    for page in ["/", "/dump", "/metrics", "/metrics.json", "/profile", "/trace?seconds=0.01"] {
        assert_eq!(get(&runtime, page).status, 200, "{page}");
    }
    let groups = dump(&runtime, "").groups;
    let running =
        groups.iter().filter(|group| group.state == TaskState::Running).flat_map(|group| &group.tasks);
    assert_eq!(running.filter(|task| task.name.as_deref() == Some("wedge")).count(), 2);
    assert!(!starved.is_finished(), "a worker was free");
    released.wait();
}

#[test]
fn a_dump_comes_as_text_or_json_whole_or_abridged() {
    let runtime = on_loopback();
    let name = "<script>\x1b[2J\r\nSet-Cookie: 任务";
    runtime.run(|| [(); 10].map(|()| TaskBuilder::new().name(name).spawn(sleep(FOR_EVER))));
    let sleepers = |query| {
        let group =
            dump(&runtime, query).groups.into_iter().find(|group| group.waits_for == Some(WaitKind::Sleep));
        group.map(|group| (group.count, group.tasks.len()))
    };
    eventually(|| sleepers("") == Some((10, 10)));
    assert_eq!(sleepers("?tasks=3"), Some((10, 3)));
    assert_eq!(dump(&runtime, "").groups[0].tasks[0].name.as_deref(), Some(name));

    let text = get(&runtime, "/dump");
    assert!(text.head.contains("Content-Type: text/plain") && text.head.contains("nosniff"), "{}", text.head);
    assert!(text.head.contains(&format!("Content-Length: {}\r\n", text.body.len())));
    assert!(text.text().contains("任务") && !text.text().contains(['\x1b', '\r']), "{}", text.text());
}

#[test]
fn metrics_come_for_prometheus_and_as_json() {
    let runtime = on_loopback();
    let text = get(&runtime, "/metrics");
    assert!(
        text.head.contains("version=0.0.4") && text.text().contains("# TYPE hueless_"),
        "{}",
        text.text()
    );
    let spawned =
        || serde_json::from_slice::<Metrics>(&get(&runtime, "/metrics.json").body).unwrap().tasks.spawned;
    let before = spawned();
    runtime.block_on(runtime.go(|| ())).unwrap();
    assert_eq!(spawned(), before + 1);
}

#[test]
fn a_wrong_page_or_parameter_is_named() {
    let runtime = on_loopback();
    for (page, status, words) in [
        ("/../etc", 404, "no such page"),
        ("/dump?tasks=-1", 400, "`tasks` must be"),
        ("/dump?task=1", 400, "`tasks=N`"),
        ("/metrics?a=1", 400, "no parameters"),
        ("/trace?seconds=61", 400, "up to 60"),
        ("/trace?seconds=NaN", 400, "up to 60"),
        ("/trace?seconds=0", 400, "above 0"),
        ("/trace", 409, "HUELESS_RECORD"),
    ] {
        let answer = get(&runtime, page);
        assert!(answer.status == status && answer.text().contains(words), "{page}: {}", answer.text());
    }
    let head = Answer::read(send(&runtime, "HEAD /dump HTTP/1.1\r\nHost: localhost\r\n\r\n"));
    assert_eq!((head.status, head.text()), (200, ""));
}

fn run_named(runtime: &Runtime, name: &str) {
    runtime.block_on(async { TaskBuilder::new().name(name).go(|| ()).await }).unwrap();
    // A join returns before the turn that woke it has ended.
    eventually(|| {
        let threads = runtime.metrics().threads;
        threads.running + threads.stuck == 0
    });
}

fn shows(trace: &Answer, name: &str) -> bool {
    assert_eq!(trace.status, 200, "{}", trace.text());
    serde_json::from_slice::<Value>(&trace.body).unwrap()["traceEvents"].to_string().contains(name)
}

#[test]
fn a_recording_on_demand_has_its_own_span_and_ends_with_its_client() {
    let runtime = on_loopback();
    for (name, earlier) in [("alpha", "omega"), ("omega", "alpha")] {
        let client = ask(&runtime, "/trace?seconds=60");
        eventually(|| get(&runtime, "/trace").status == 200);
        assert_eq!(get(&runtime, "/trace?seconds=1").status, 409);
        run_named(&runtime, name);
        client.shutdown(Shutdown::Write).unwrap();
        let trace = Answer::read(client);
        assert!(shows(&trace, name) && !shows(&trace, earlier), "{}", trace.text());
        assert_eq!(get(&runtime, "/trace").status, 409, "the recorder stayed on");
    }
}

#[test]
fn a_recorder_that_the_program_turned_on_stays_on() {
    let runtime = Runtime::builder().workers(1).record(1 << 20).inspect("localhost:0").build().unwrap();
    run_named(&runtime, "before");
    assert!(shows(&get(&runtime, "/trace?seconds=0.01"), "before"));
    run_named(&runtime, "afterwards");
    assert!(shows(&get(&runtime, "/trace"), "afterwards"));
}

#[test]
fn a_recording_that_the_program_took_part_in_outlasts_the_client() {
    let runtime = on_loopback();
    let client = ask(&runtime, "/trace?seconds=60");
    eventually(|| runtime.trace().is_some());
    runtime.start_recording();
    run_named(&runtime, "mine");
    runtime.stop_recording();
    // One too many, which must not end the client's.
    runtime.stop_recording();
    run_named(&runtime, "theirs");
    client.shutdown(Shutdown::Write).unwrap();
    assert!(shows(&Answer::read(client), "theirs"));
    assert!(shows(&get(&runtime, "/trace"), "mine"));
}
