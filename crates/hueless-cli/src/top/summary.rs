//! The lines above every page: totals, rates, and what is wrong.

use std::time::Duration;

use hueless::inspect::{Deadlock, Dump, Histogram, Metrics, TaskKind, TaskState, ThreadState};
use ratatui::style::Stylize;
use ratatui::text::Line;

use super::sample::Watch;
use super::words;

/// Deadlocks named above the page, and tasks named in each.
const SHOWN_DEADLOCKS: usize = 2;
const SHOWN_LINKS: usize = 8;

pub(super) fn lines(watch: &Watch, is_paused: bool) -> Vec<Line<'static>> {
    let (dump, metrics) = (&watch.now.dump, watch.now.metrics.as_ref());
    let state = match metrics {
        None => "saved".yellow(),
        Some(_) if is_paused => "paused".yellow().bold(),
        Some(_) if watch.trouble().is_some() => "stale".light_red().bold(),
        Some(_) => "live".green(),
    };
    let title = Line::from(vec![
        "hueless  ".bold(),
        state,
        format!(", process {}, {}", dump.process, watch.target).into(),
    ]);
    let mut lines = vec![title, fact("Tasks", tasks(dump)), fact("Threads", threads(dump, metrics))];
    if let Some(now) = metrics {
        let earlier = watch.earlier().and_then(|(sample, seconds)| Some((sample.metrics.as_ref()?, seconds)));
        lines
            .push(fact("Rates", earlier.map_or("-".into(), |(before, seconds)| rates(before, now, seconds))));
        let delays = earlier.and_then(|(before, _)| delays(&before.scheduling_delay, &now.scheduling_delay));
        lines.push(fact("Delay", delays.unwrap_or("-".into())));
    }
    lines
}

fn fact(name: &str, text: String) -> Line<'static> {
    Line::from(vec![format!("{name:<9}").cyan(), text.into()])
}

/// Leaves out what there is none of.
fn tally(counts: impl IntoIterator<Item = (usize, String)>) -> Vec<String> {
    let present = counts.into_iter().filter(|&(count, _)| count > 0);
    present.map(|(count, what)| format!("{} {what}", words::count(count as u64))).collect()
}

fn tasks(dump: &Dump) -> String {
    let count = |state| {
        let groups =
            dump.groups.iter().filter(|group| group.kind != TaskKind::Thread && group.state == state);
        (groups.map(|group| group.count).fold(0, usize::saturating_add), words::variant(state))
    };
    let counts = [TaskState::Running, TaskState::Ready, TaskState::Unstarted, TaskState::Waiting].map(count);
    let total = counts.iter().map(|(count, _)| *count).fold(dump.unlisted, usize::saturating_add);
    if total == 0 {
        return "none".into();
    }
    let parts = tally(counts.into_iter().chain([(dump.unlisted, "between queues".into())]));
    format!("{}: {}", words::count(total as u64), parts.join(", "))
}

fn threads(dump: &Dump, metrics: Option<&Metrics>) -> String {
    let count =
        |state| (dump.threads.iter().filter(|thread| thread.state == state).count(), words::variant(state));
    let counts =
        [ThreadState::Running, ThreadState::Blocked, ThreadState::Waiting, ThreadState::Idle].map(count);
    let pool = metrics.map(|metrics| (metrics.threads.pool_busy, "busy in the pool".into()));
    tally(counts.into_iter().chain(pool)).join(", ")
}

fn rates(before: &Metrics, now: &Metrics, seconds: f64) -> String {
    let rate = |what, count: fn(&Metrics) -> u64| {
        format!("{} {what}/s", words::rate(count(now).saturating_sub(count(before)) as f64 / seconds))
    };
    [
        rate("turns", |metrics| metrics.tasks.turns),
        rate("spawns", |metrics| metrics.tasks.spawned),
        rate("ends", |metrics| metrics.tasks.finished),
        rate("steals", |metrics| metrics.steals),
        rate("handoffs", |metrics| metrics.handoffs),
    ]
    .join(", ")
}

/// Of the turns between two samples.
fn delays(before: &Histogram, now: &Histogram) -> Option<String> {
    let mut recent = now.clone();
    recent.count = now.count.saturating_sub(before.count);
    for (bucket, old) in recent.buckets.iter_mut().zip(&before.buckets) {
        bucket.count = bucket.count.saturating_sub(old.count);
    }
    let within = |fraction| match recent.quantile(fraction)? {
        Duration::MAX => {
            Some(format!("over {}", words::time(Duration::from_nanos(now.buckets.last()?.up_to_ns))))
        }
        bound => Some(format!("under {}", words::time(bound))),
    };
    Some(format!("from ready to running: median {}, 99th percentile {}", within(0.5)?, within(0.99)?))
}

/// These keep their lines however small the screen is.
pub(super) fn alarms(watch: &Watch) -> Vec<Line<'static>> {
    let mut deadlocks: Vec<_> = watch.now.dump.deadlocks.iter().collect();
    deadlocks.sort_by_key(|deadlock| deadlock.doubt.is_some());
    let mut lines: Vec<_> = deadlocks.iter().copied().take(SHOWN_DEADLOCKS).map(banner).collect();
    if deadlocks.len() > SHOWN_DEADLOCKS {
        lines.push(Line::raw(format!("and {} more: press d", deadlocks.len() - SHOWN_DEADLOCKS)).light_red());
    }
    if let Some(why) = watch.trouble() {
        let age = words::time(watch.now.taken_at.elapsed());
        lines.push(Line::raw(format!("Last seen {age} ago, still trying: {why}")).black().on_yellow());
    }
    lines
}

fn banner(deadlock: &Deadlock) -> Line<'static> {
    let links = deadlock.cycle.iter().chain(deadlock.cycle.first()).take(SHOWN_LINKS);
    let tasks: Vec<_> = links.map(|link| words::task(link.task, link.name.as_deref())).collect();
    let more = if deadlock.cycle.len() >= SHOWN_LINKS { " → …" } else { "" };
    let line = Line::raw(format!("{}: {}{more}", words::deadlock(deadlock), tasks.join(" → "))).bold();
    if deadlock.doubt.is_none() { line.white().on_red() } else { line.black().on_yellow() }
}
