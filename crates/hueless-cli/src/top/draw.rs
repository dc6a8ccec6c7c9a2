//! Lays the view out on a screen of any size.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;

use super::sheet::{Sheet, as_many_as_fit};
use super::view::{Topic, View};
use super::{details, summary, words};

/// The summary gives way until the page has this many lines.
const LEAST_PAGE: usize = 4;

pub(super) fn draw(frame: &mut Frame<'_>, view: &mut View) {
    let area = frame.area();
    let (width, height) = (usize::from(area.width), usize::from(area.height));
    let mut alarms = summary::alarms(&view.watch);
    alarms.truncate(height);
    let keys = (height > alarms.len() + LEAST_PAGE).then(|| keys(&view.page.topic));
    let rest = height - alarms.len() - keys.iter().len();

    let mut lines = summary::lines(&view.watch, view.is_paused);
    lines.truncate(rest.saturating_sub(LEAST_PAGE));
    let room = rest - lines.len();
    lines.extend(alarms);
    let mut page = page(view, width, room);
    page.resize(room, Line::default());
    lines.extend(page.into_iter().chain(keys));

    for (line, y) in lines.into_iter().zip(area.top()..area.bottom()) {
        frame.render_widget(line, Rect { y, height: 1, ..area });
    }
}

fn page(view: &mut View, width: usize, room: usize) -> Vec<Line<'static>> {
    let mut lines: Vec<_> = caption(view).filter(|_| room > 2).into_iter().collect();
    if let Some(sheet) = view.sheet() {
        let room = room - lines.len();
        lines.extend(table(view, &sheet, width, room));
        return lines;
    }
    let dump = &view.watch.now.dump;
    let text = match &view.page.topic {
        Topic::Task { group, task } => details::task(dump, group, task),
        _ => details::deadlocks(dump),
    };
    let text: Vec<_> = text.iter().flat_map(|line| wrap(line, width)).collect();
    view.height = room - lines.len();
    view.page.scroll = view.page.scroll.min(text.len().saturating_sub(view.height));
    lines.extend(text.into_iter().skip(view.page.scroll).take(view.height));
    lines
}

fn table(view: &mut View, sheet: &Sheet, width: usize, room: usize) -> Vec<Line<'static>> {
    let (widths, page) = (sheet.widths(width), &mut view.page);
    let heading = (room > 1).then(|| sheet.heading(&widths, Some(page.order)).black().on_cyan());
    view.height = room - heading.iter().len();
    let scroll = page.scroll.min(sheet.rows.len().saturating_sub(view.height)).min(page.cursor);
    page.scroll = scroll.max((page.cursor + 1).saturating_sub(view.height));
    let rows = sheet.rows.iter().enumerate().skip(page.scroll).take(view.height).map(|(index, row)| {
        let line = sheet.line(row, &widths);
        if index == page.cursor { line.reversed() } else { line }
    });
    heading.into_iter().chain(rows).collect()
}

fn caption(view: &View) -> Option<Line<'static>> {
    let sample = &view.watch.now;
    let text = match &view.page.topic {
        Topic::Groups | Topic::Threads => return None,
        Topic::Deadlocks => "Deadlocks".into(),
        Topic::Task { task, .. } if details::find(&sample.dump, task.id).is_some() => {
            format!("Task {}", task.id)
        }
        Topic::Task { task, .. } => {
            format!("Task {}, as last seen: it has ended, or is no longer listed", task.id)
        }
        Topic::Tasks { group } => match sample.group(*group) {
            None => "No task is in this group now".into(),
            Some(group) => {
                let (listed, count) = (group.tasks.len(), words::count(group.count as u64));
                let mut text = format!("{listed} of {count}: {}", words::doing(group));
                for (words, place) in [(" at", &group.waits_at), (", spawned at", &group.spawned_at)] {
                    if place.is_some() {
                        text += &format!("{words} {}", words::place(place.as_ref()));
                    }
                }
                text
            }
        },
    };
    Some(Line::raw(text).bold().cyan())
}

fn keys(topic: &Topic) -> Line<'static> {
    let own = match topic {
        Topic::Groups => "enter tasks  s sort  r reverse",
        Topic::Tasks { .. } => "enter backtrace  esc back  s sort  r reverse",
        Topic::Task { task, .. } if task.holder.is_some() => "enter holder  esc back",
        Topic::Task { .. } => "esc back",
        Topic::Threads => "enter task  esc back  s sort  r reverse",
        Topic::Deadlocks => "enter task  esc back",
    };
    let all = format!("q quit  {own}  d deadlocks  t threads  p pause");
    let pairs = all.split("  ").filter_map(|pair| pair.split_once(' '));
    pairs.flat_map(|(key, effect)| [key.to_owned().bold().cyan(), format!(" {effect}  ").into()]).collect()
}

fn wrap(line: &Line<'_>, width: usize) -> Vec<Line<'static>> {
    let text = line.to_string();
    let (mut rest, mut pieces) = (&*text, Vec::new());
    while !rest.is_empty() || pieces.is_empty() {
        let mut piece: String = as_many_as_fit(rest.chars(), width).into_iter().collect();
        if piece.len() < rest.len()
            && let Some(space) = piece.rfind(' ').filter(|&space| space > piece.len() / 2)
        {
            piece.truncate(space + 1);
        }
        rest = &rest[piece.len()..];
        pieces.push(Line::styled(piece, line.style));
    }
    pieces
}
