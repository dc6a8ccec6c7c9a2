//! Numbers, times and places as they are shown. Whatever a target has named is made printable here.

use std::time::Duration;

use hueless::inspect::{Deadlock, DeadlockKind, Group, Place};
use hueless::report::TaskId;

use crate::output::printable;

pub(super) fn count(number: u64) -> String {
    let mut text = number.to_string();
    for comma in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(comma, ',');
    }
    text
}

pub(super) fn rate(per_second: f64) -> String {
    match per_second.abs() {
        0.0 => "0".into(),
        ..9.95 => format!("{per_second:.1}"),
        ..9_999.5 => format!("{per_second:.0}"),
        ..999_500.0 => format!("{:.0}k", per_second / 1e3),
        _ => format!("{:.1}M", per_second / 1e6),
    }
}

pub(super) fn time(span: Duration) -> String {
    match span.as_secs() {
        0 if span.is_zero() => "0ms".into(),
        0 if span.as_millis() == 0 => format!("{}us", span.as_micros().max(1)),
        0 => format!("{}ms", span.as_millis()),
        1..60 => format!("{}.{}s", span.as_secs(), span.subsec_millis() / 100),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

pub(super) fn millis(span: Option<u64>) -> String {
    span.map(Duration::from_millis).map(time).unwrap_or_default()
}

pub(super) fn place(place: Option<&Place>) -> String {
    place.map(|place| format!("{}:{}", printable(&place.file), place.line)).unwrap_or_default()
}

pub(super) fn name(name: Option<&str>) -> String {
    name.map(printable).unwrap_or_default()
}

pub(super) fn task(id: TaskId, name: Option<&str>) -> String {
    match name {
        Some(name) => format!("task {id} \"{}\"", printable(name)),
        None => format!("task {id}"),
    }
}

/// For the kinds and states, each of which is named by one word.
pub(super) fn variant(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

pub(super) fn doing(group: &Group) -> String {
    let mut text = group.waits_for.map_or_else(|| variant(group.state), |kind| kind.to_string());
    for (holds, word) in [(group.cancelled, "cancelled, "), (group.frozen, "frozen, ")] {
        if holds {
            text.insert_str(0, word);
        }
    }
    text
}

pub(super) fn deadlock(deadlock: &Deadlock) -> String {
    let shape = match deadlock.kind {
        DeadlockKind::LockCycle => "a cycle of locks",
        DeadlockKind::JoinCycle => "a cycle of joins",
        DeadlockKind::LockTakenTwice => "a lock taken twice",
        DeadlockKind::FrozenSibling => "a frozen branch",
        _ => "a cycle of waits",
    };
    let verdict = if deadlock.doubt.is_none() { "DEADLOCK" } else { "Possible deadlock" };
    format!("{verdict}, {shape}")
}
