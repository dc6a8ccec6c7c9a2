//! The text format.

use std::collections::HashMap;
use std::io::Write;
use std::process::{Command, Stdio};

use hueless::inspect::Metrics;
use hueless::time::sleep;

use crate::counts::metrics;
use crate::support::tasks::Colour;
use crate::support::{FOR_EVER, eventually, run_with, switching};

fn with_three_sleeping_fibers() -> Metrics {
    // A stall would otherwise add a thread.
    run_with(switching(2).max_threads(2), || {
        let _sleepers = [(); 3].map(|()| Colour::Plain.start(sleep(FOR_EVER)));
        eventually(|| (metrics().stacks.fibers, metrics().threads.idle) == (3, 2));
        metrics()
    })
}

#[test]
fn the_text_has_the_values_and_a_cumulative_histogram() {
    let text = with_three_sleeping_fibers().to_prometheus();
    let samples =
        text.lines().filter(|line| !line.starts_with('#')).map(|line| line.split_once(' ').unwrap());
    let samples: Vec<(&str, f64)> = samples.map(|(series, value)| (series, value.parse().unwrap())).collect();
    let values: HashMap<_, _> = samples.iter().copied().collect();
    assert_eq!(values.len(), samples.len(), "a series is repeated");
    for series in ["tasks", "tasks_spawned_total", "fibers", "timers", "scheduling_delay_seconds_count"] {
        assert_eq!(values[&*format!("hueless_{series}")], 3.0, "{series}");
    }
    assert_eq!(values["hueless_workers"], 2.0);

    let buckets = samples.iter().filter_map(|&(series, count)| {
        let bound =
            series.strip_prefix("hueless_scheduling_delay_seconds_bucket{le=\"")?.strip_suffix("\"}")?;
        Some((bound.parse::<f64>().unwrap(), count))
    });
    let buckets: Vec<_> = buckets.collect();
    assert!(buckets.is_sorted_by(|a, b| a.0 < b.0 && a.1 <= b.1), "{buckets:?}");
    assert_eq!((buckets[0].0, buckets[buckets.len() - 1]), (1e-6, (f64::INFINITY, 3.0)));
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_text() {
    let mut promtool =
        Command::new("promtool").args(["check", "metrics"]).stdin(Stdio::piped()).spawn().unwrap();
    promtool
        .stdin
        .take()
        .unwrap()
        .write_all(with_three_sleeping_fibers().to_prometheus().as_bytes())
        .unwrap();
    assert!(promtool.wait().unwrap().success());
}
