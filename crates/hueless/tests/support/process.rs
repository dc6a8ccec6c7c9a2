//! What Linux says about this process. It means little unless the test runs [`alone`](super::alone).

use std::fs;

/// The number after `key` in a `status` file.
fn field(status: &str, key: &str) -> usize {
    let line = status.lines().find_map(|line| line.strip_prefix(key)).expect("the kernel gives this field");
    line.split_whitespace().next().unwrap().parse().unwrap()
}

/// The `status` of each thread that a runtime has started.
fn runtime_threads() -> impl Iterator<Item = String> {
    let threads = fs::read_dir("/proc/self/task").unwrap();
    let statuses = threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("status")).ok());
    statuses.filter(|status| status.starts_with("Name:\thueless-"))
}

/// The process's threads, of all kinds.
pub fn threads() -> usize {
    field(&fs::read_to_string("/proc/self/status").unwrap(), "Threads:")
}

/// How often the runtimes' threads have left a core, or `None` if one of them is not asleep now.
pub fn switches_if_asleep() -> Option<usize> {
    let switches = |status: String| {
        let total =
            field(&status, "voluntary_ctxt_switches:") + field(&status, "nonvoluntary_ctxt_switches:");
        status.contains("State:\tS").then_some(total)
    };
    runtime_threads().map(switches).sum()
}

pub fn descriptors() -> usize {
    fs::read_dir("/proc/self/fd").unwrap().count()
}

/// Resident memory and page tables, in KiB.
pub fn memory() -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    field(&status, "VmRSS:") + field(&status, "VmPTE:")
}

/// Reserved addresses, in KiB.
pub fn address_space() -> usize {
    field(&fs::read_to_string("/proc/self/status").unwrap(), "VmSize:")
}
