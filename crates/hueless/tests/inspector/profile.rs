//! The profile, as a protobuf decoder and as pprof read it.

use std::process::Command;

use hueless::inspect::Traced;
use hueless::time::sleep;
use hueless::{Runtime, TaskBuilder, prelude::*};
use prost::Message;

use crate::client::{Directory, get};
use crate::support::{FOR_EVER, eventually, switching};

#[inline(never)]
fn hibernate() {
    _ = std::hint::black_box(sleep(FOR_EVER).wait());
}

/// Three fibers in `hibernate`, and five async tasks in an await chain.
fn program() -> Runtime {
    let runtime = switching(1).inspect("localhost:0").build().unwrap();
    runtime.run(|| {
        for _ in 0..3 {
            TaskBuilder::new().label("bear\x1b[2J").go(hibernate);
        }
        for _ in 0..5 {
            let both =
                async { futures::join!(sleep(FOR_EVER).traced("cache"), sleep(FOR_EVER).traced("query")) };
            hueless::spawn(both.traced("request"));
        }
    });
    eventually(|| {
        let groups = runtime.dump().groups;
        groups.iter().all(|group| group.waits_for.is_some())
            && groups.iter().map(|group| group.count).eq([5, 3])
            && !groups[1].backtrace.is_empty()
    });
    runtime
}

#[derive(Message)]
struct Sample {
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    values: Vec<i64>,
}

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
}

#[test]
fn it_has_a_sample_for_each_group_and_no_control_character() {
    let (zipped, mut bytes) = (get(&program(), "/profile").body, Vec::new());
    std::io::copy(&mut flate2::read::GzDecoder::new(&*zipped), &mut bytes).unwrap();
    let profile = Profile::decode(&*bytes).unwrap();
    assert_eq!(profile.samples.iter().map(|sample| sample.values[0]).collect::<Vec<_>>(), [5, 3]);
    assert_eq!(profile.samples[0].locations.len(), 4, "the wait, one path of two futures, and the spawn");
    assert_eq!(profile.strings[0], "");
    for wanted in ["request", "hibernate", "waits for a timer at", "spawned at", "bear\\u{1b}[2J"] {
        assert!(profile.strings.iter().any(|text| text.contains(wanted)), "{wanted}: {:?}", profile.strings);
    }
}

#[test]
#[ignore = "needs go"]
fn go_tool_pprof_reads_it_from_the_inspector_and_from_a_file() {
    let (runtime, directory) = (program(), Directory::new());
    let file = directory.0.join("tasks.pprof");
    runtime.dump().write_profile(std::fs::File::create(&file).unwrap()).unwrap();
    for source in
        [format!("http://{}/profile", runtime.inspector_address().unwrap()), file.display().to_string()]
    {
        let mut pprof = Command::new("go");
        let output = pprof
            .args(["tool", "pprof", "-traces", &source])
            .env("PPROF_TMPDIR", &directory.0)
            .output()
            .unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let mut rest = &*text;
        let chain = ["Type: tasks", "async", "5   waits for a timer at", "query", "request", "spawned at"];
        for wanted in chain.into_iter().chain(["bear", "3   waits for a timer at", "hibernate", "spawned at"])
        {
            rest =
                rest.split_once(wanted).unwrap_or_else(|| panic!("{wanted} is not in its place:\n{text}")).1;
        }
    }
}
