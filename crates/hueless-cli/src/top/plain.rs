//! The view once, as text, for when there is no terminal.

use ratatui::text::Line;

use super::sample::Watch;
use super::sheet::Order;
use super::{details, summary, tables};

pub(super) fn page(watch: &Watch) -> String {
    let mut lines = summary::lines(watch, false);
    lines.push(Line::default());
    if !watch.now.dump.deadlocks.is_empty() {
        lines.extend(details::deadlocks(&watch.now.dump));
    }
    let mut groups = tables::groups(watch);
    groups.sort(Order::default());
    let widths = groups.widths(usize::MAX);
    lines.push(groups.heading(&widths, None));
    lines.extend(groups.rows.iter().map(|row| groups.line(row, &widths)));
    lines.iter().map(|line| line.to_string().trim_end().to_owned() + "\n").collect()
}
