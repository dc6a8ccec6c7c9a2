//! `hueless trace`.

use hueless::{Runtime, TaskBuilder};
use serde_json::Value;

use crate::fixtures::{HOSTILE, fails, succeeds};

#[test]
fn it_takes_what_the_recorder_has_and_names_stay_text() {
    let runtime = Runtime::builder().workers(1).record(1 << 20).inspect(":0").build().unwrap();
    for _ in 0..2 {
        runtime.block_on(async { TaskBuilder::new().name(HOSTILE).go(|| ()).await }).unwrap();
    }
    let (address, file) = (runtime.inspector_address().unwrap(), tempfile::NamedTempFile::new().unwrap());
    assert_eq!(succeeds(&["trace", &address, "-o", file.path().to_str().unwrap()]), "");
    for json in [succeeds(&["trace", &address]), std::fs::read_to_string(file).unwrap()] {
        assert!(json.parse::<Value>().unwrap()["traceEvents"].to_string().contains("任务"), "{json}");
    }
}

#[test]
fn it_records_on_demand_if_the_recorder_is_off() {
    let runtime = Runtime::builder().workers(1).inspect(":0").build().unwrap();
    let json = succeeds(&["trace", &runtime.inspector_address().unwrap()]);
    assert!(json.parse::<Value>().unwrap()["traceEvents"].is_array(), "{json}");
    assert!(runtime.trace().is_none());
}

#[test]
fn a_file_and_a_span_out_of_range_are_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    fails(&["trace", path], "only a running program");
    for span in ["--seconds=61", "--seconds=0", "--seconds=nan", "--seconds=-1"] {
        fails(&["trace", path, span], "from 0.001 to 60");
    }
}
