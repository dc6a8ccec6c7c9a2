//! Checks that what a round took comes back.

use std::fmt::Debug;
use std::fs;
use std::time::Duration;

/// Waits until `count` gives `expected`, since threads end a little after their work does.
#[track_caller]
pub fn settles_at<T: PartialEq + Debug>(expected: T, what: &str, count: impl Fn() -> T) {
    // In steps, so that time for which the process is stopped does not count.
    for _ in 0..10_000 {
        if count() == expected {
            return;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    assert_eq!(count(), expected, "{what} are lost");
}

/// The threads of hueless, but for those of the whole process. Only Linux tells.
pub fn runtime_threads() -> Vec<String> {
    let threads = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let names = threads.filter_map(|thread| fs::read_to_string(thread.path().join("comm")).ok());
    names
        .filter(|name| {
            name.starts_with("hueless-") && !matches!(name.trim(), "hueless-locks" | "hueless-std")
        })
        .collect()
}

pub fn descriptors() -> usize {
    fs::read_dir("/dev/fd").expect("the system lists descriptors").count()
}
