//! The tables of groups, of one group's tasks, and of threads.

use std::collections::{HashMap, HashSet};

use hueless::inspect::{Dump, Group, Task, TaskState, Thread, ThreadState};
use hueless::report::TaskId;
use ratatui::style::Style;

use super::sample::{Watch, key_of};
use super::sheet::Holds::{Numbers, Places, Words};
use super::sheet::{Cell, Row, Sheet};
use super::words;

pub(super) fn groups(watch: &Watch) -> Sheet {
    let doomed = doomed(&watch.now.dump);
    let earlier = watch.earlier().map(|(sample, seconds)| {
        (sample.groups().map(|(key, group)| (key, group.count)).collect::<HashMap<_, _>>(), seconds)
    });
    let row = |(key, group): (u64, &Group)| {
        let growth = earlier.as_ref().map_or(0.0, |(counts, seconds)| {
            (group.count as f64 - counts.get(&key).copied().unwrap_or(0) as f64) / seconds
        });
        let sign = if growth > 0.0 { "+" } else { "" };
        let cells = vec![
            Cell::number(group.count as f64, words::count(group.count as u64)),
            Cell::number(
                growth,
                if growth == 0.0 { String::new() } else { sign.to_owned() + &words::rate(growth) },
            ),
            time(group.tasks.iter().filter_map(|task| task.waited_ms).max()),
            words::variant(group.kind).into(),
            words::doing(group).into(),
            words::place(group.waits_at.as_ref()).into(),
            words::place(group.spawned_at.as_ref()).into(),
            group_name(group).into(),
        ];
        Row { key, cells, style: style(group, group.tasks.iter().any(|task| doomed.contains(&task.id))) }
    };
    Sheet {
        columns: &[
            ("TASKS", Numbers),
            ("+/S", Numbers),
            ("WAITED", Numbers),
            ("KIND", Words),
            ("WAITS FOR", Words),
            ("AT", Places),
            ("SPAWNED", Places),
            ("NAME", Words),
        ],
        rows: watch.now.groups().map(row).collect(),
    }
}

/// Its label, or else the name of its first task.
fn group_name(group: &Group) -> String {
    let first = group.tasks.iter().find_map(|task| task.name.as_deref());
    let vary = group.label.is_none() && group.tasks.iter().any(|task| task.name.as_deref() != first);
    words::name(group.label.as_deref().or(first)) + if vary { ", …" } else { "" }
}

pub(super) fn tasks(dump: &Dump, group: Option<&Group>) -> Sheet {
    let doomed = doomed(dump);
    let row = |group, task: &Task| Row {
        key: task.id.into(),
        cells: vec![
            time(task.waited_ms),
            time(task.age_ms),
            id(Some(task.id)),
            id(task.parent),
            id(task.holder),
            words::name(task.thread.as_deref()).into(),
            words::name(task.name.as_deref()).into(),
        ],
        style: style(group, doomed.contains(&task.id)),
    };
    Sheet {
        columns: &[
            ("WAITED", Numbers),
            ("AGE", Numbers),
            ("TASK", Numbers),
            ("PARENT", Numbers),
            ("HOLDER", Numbers),
            ("THREAD", Words),
            ("NAME", Words),
        ],
        rows: group.iter().flat_map(|group| group.tasks.iter().map(|task| row(group, task))).collect(),
    }
}

pub(super) fn threads(dump: &Dump) -> Sheet {
    let row = |(key, thread): (u64, &Thread)| Row {
        key,
        cells: vec![
            words::name(Some(&thread.name)).into(),
            words::variant(thread.state).into(),
            id(thread.task),
            words::name(thread.system_call.as_deref()).into(),
            words::name(thread.event_loop.as_deref()).into(),
        ],
        style: match thread.state {
            ThreadState::Blocked => Style::new().yellow(),
            ThreadState::Running => Style::new().green(),
            _ => Style::new(),
        },
    };
    Sheet {
        columns: &[
            ("THREAD", Words),
            ("STATE", Words),
            ("TASK", Numbers),
            ("SYSTEM CALL", Words),
            ("EVENT LOOP", Words),
        ],
        rows: keyed_threads(dump).map(row).collect(),
    }
}

pub(super) fn keyed_threads(dump: &Dump) -> impl Iterator<Item = (u64, &Thread)> {
    let mut taken = HashSet::new();
    dump.threads.iter().map(move |thread| (key_of(&thread.name, &mut taken), thread))
}

fn doomed(dump: &Dump) -> HashSet<TaskId> {
    dump.deadlocks.iter().flat_map(|deadlock| &deadlock.cycle).map(|link| link.task).collect()
}

fn style(group: &Group, is_doomed: bool) -> Style {
    match group.state {
        _ if is_doomed => Style::new().light_red().bold(),
        _ if group.frozen || group.cancelled => Style::new().yellow(),
        TaskState::Running => Style::new().green(),
        _ => Style::new(),
    }
}

fn time(millis: Option<u64>) -> Cell {
    Cell::number(millis.map_or(-1.0, |millis| millis as f64), words::millis(millis))
}

fn id(task: Option<TaskId>) -> Cell {
    Cell::number(task.map_or(0, u64::from) as f64, task.map(|id| id.to_string()).unwrap_or_default())
}
