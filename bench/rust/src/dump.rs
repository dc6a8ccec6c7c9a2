//! The time that a dump of many waiting tasks takes.

use std::time::Instant;

use hueless::inspect::TaskState;

use crate::{MS, count_arg, millis, report};

/// `start` spawns one task that waits for ever, on the current runtime.
pub fn dump(start: impl Fn()) {
    let runtime = hueless::Runtime::builder().workers(2).build().unwrap();
    runtime.run(|| {
        let tasks = count_arg();
        (0..tasks).for_each(|_| start());
        // Not by dumps, since the first one loads the symbols and must be the one that is timed.
        while runtime.metrics().tasks.turns < tasks {
            std::thread::sleep(10 * MS);
        }
        std::thread::sleep(100 * MS);

        let began = Instant::now();
        let dump = runtime.dump();
        let text = dump.to_string();
        let as_text = millis(began);
        let mut json = Vec::new();
        dump.write_json(&mut json).unwrap();
        let with_json = millis(began);

        let waiting = dump.groups.iter().filter(|group| group.state == TaskState::Waiting);
        assert_eq!(waiting.map(|group| group.count as u64).sum::<u64>(), tasks, "{text}");
        report(with_json, "ms", &[("text", as_text), ("ns_per_task", with_json * 1e6 / tasks as f64)]);
    });
}
