//! The pages of running text: one task, and the deadlocks.

use hueless::inspect::{Dump, Group, Task};
use hueless::report::TaskId;
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use super::words;
use crate::output::printable;

pub(super) fn find(dump: &Dump, id: TaskId) -> Option<(&Group, &Task)> {
    dump.groups.iter().find_map(|group| Some((group, group.tasks.iter().find(|task| task.id == id)?)))
}

pub(super) fn task(dump: &Dump, group: &Group, task: &Task) -> Vec<Line<'static>> {
    let named = |id| words::task(id, find(dump, id).and_then(|(_, task)| task.name.as_deref()));
    let facts = [
        ("name", words::name(task.name.as_deref())),
        ("label", words::name(group.label.as_deref())),
        ("kind", words::variant(group.kind)),
        (if group.waits_for.is_some() { "waits for" } else { "state" }, words::doing(group)),
        ("waits at", words::place(group.waits_at.as_ref())),
        ("waited", words::millis(task.waited_ms)),
        ("holder", task.holder.map(named).unwrap_or_default()),
        ("spawned at", words::place(group.spawned_at.as_ref())),
        ("parent", task.parent.map(named).unwrap_or_default()),
        ("age", words::millis(task.age_ms)),
        ("thread", words::name(task.thread.as_deref())),
    ];
    let known = facts.into_iter().filter(|(_, value)| !value.is_empty());
    let mut lines: Vec<_> = known.map(|(fact, value)| Line::raw(format!("{fact:>10}  {value}"))).collect();

    if !group.awaits.is_empty() {
        lines.extend([Line::default(), Line::raw("Awaits").bold()]);
    }
    for link in &group.awaits {
        let indent = "  ".repeat(link.depth.min(32) as usize);
        lines.push(Line::raw(format!(
            "  {indent}{}  {}",
            printable(&link.name),
            words::place(Some(&link.place))
        )));
    }

    lines.push(Line::default());
    lines.push(match group.count {
        _ if group.backtrace.is_empty() => Line::raw("No backtrace: only a suspended fiber has one.").dim(),
        1 => Line::raw("Backtrace").bold(),
        _ => Line::raw("Backtrace of one task of its group").bold(),
    });
    for (depth, frame) in group.backtrace.iter().enumerate() {
        lines.push(Line::raw(format!("{depth:>4}  {}", printable(&frame.function))));
        if frame.place.is_some() {
            lines.push(Line::raw(format!("        {}", words::place(frame.place.as_ref()))).dim());
        }
    }
    lines
}

pub(super) fn deadlocks(dump: &Dump) -> Vec<Line<'static>> {
    if dump.deadlocks.is_empty() {
        return vec![Line::raw("No tasks wait for each other in a cycle.")];
    }
    let mut lines = Vec::new();
    for deadlock in &dump.deadlocks {
        let title = lines.len();
        lines.extend(deadlock.to_string().lines().map(|line| Line::raw(printable(line))));
        let style = Style::new().bold();
        lines[title].style = if deadlock.doubt.is_none() { style.light_red() } else { style.yellow() };
        lines.push(Line::default());
    }
    lines
}
