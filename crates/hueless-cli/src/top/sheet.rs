//! A table that sorts itself and fits a width.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

const GAP: &str = "  ";
/// However much room there is, one long name does not get it all.
const WIDEST: usize = 80;
const NARROWEST: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Holds {
    /// Set to the right, never cut, and sorted from the largest.
    Numbers,
    Words,
    /// Cut at the front, since the end tells them apart.
    Places,
}

pub(super) struct Sheet {
    pub(super) columns: &'static [(&'static str, Holds)],
    pub(super) rows: Vec<Row>,
}

pub(super) struct Row {
    /// The same from one sample to the next.
    pub(super) key: u64,
    pub(super) cells: Vec<Cell>,
    pub(super) style: Style,
}

pub(super) struct Cell {
    text: String,
    number: f64,
}

impl Cell {
    pub(super) fn number(number: f64, text: String) -> Self {
        Self { text, number }
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self { text, number: 0.0 }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Order {
    pub(super) column: usize,
    pub(super) reversed: bool,
}

impl Sheet {
    pub(super) fn sort(&mut self, Order { column, reversed }: Order) {
        let holds = self.columns[column].1;
        self.rows.sort_by(|a, b| {
            let (a, b) = (&a.cells[column], &b.cells[column]);
            let order = match holds {
                Holds::Numbers => b.number.total_cmp(&a.number),
                _ => (a.text.is_empty(), &a.text).cmp(&(b.text.is_empty(), &b.text)),
            };
            if reversed { order.reverse() } else { order }
        });
    }

    /// The widest text gives way first. What still does not fit falls off the right edge.
    pub(super) fn widths(&self, room: usize) -> Vec<usize> {
        let wanted = |(index, (title, _)): (usize, &(&str, _))| {
            let cells = self.rows.iter().map(|row| width(&row.cells[index].text));
            // One more than the title, for the mark of the order.
            cells.fold(title.len() + 1, usize::max).min(WIDEST)
        };
        let mut widths: Vec<usize> = self.columns.iter().enumerate().map(wanted).collect();
        let total = widths.iter().sum::<usize>() + GAP.len() * (widths.len() - 1);
        for _ in room..total {
            let texts = widths.iter_mut().zip(self.columns).filter(|(_, column)| column.1 != Holds::Numbers);
            match texts.map(|(width, _)| width).max() {
                Some(widest) if *widest > NARROWEST => *widest -= 1,
                _ => break,
            }
        }
        widths
    }

    pub(super) fn heading(&self, widths: &[usize], order: Option<Order>) -> Line<'static> {
        let titles = self.columns.iter().enumerate().map(|(index, &(title, holds))| {
            let mark = match order.filter(|order| order.column == index) {
                Some(order) if order.reversed == (holds == Holds::Numbers) => "▲",
                Some(_) => "▼",
                None => "",
            };
            if holds == Holds::Numbers { format!("{mark}{title}") } else { format!("{title}{mark}") }
        });
        Line::raw(self.join(titles, widths))
    }

    pub(super) fn line(&self, row: &Row, widths: &[usize]) -> Line<'static> {
        Line::styled(self.join(row.cells.iter().map(|cell| &cell.text), widths), row.style)
    }

    fn join(&self, texts: impl Iterator<Item: AsRef<str>>, widths: &[usize]) -> String {
        let cells = texts.zip(self.columns).zip(widths);
        cells.map(|((text, column), &room)| fit(text.as_ref(), column.1, room)).collect::<Vec<_>>().join(GAP)
    }
}

pub(super) fn width(text: &str) -> usize {
    Span::raw(text).width()
}

/// As many of `characters` as take at most `room` columns, and at least one.
pub(super) fn as_many_as_fit(characters: impl Iterator<Item = char>, room: usize) -> Vec<char> {
    let mut used = 0;
    let fitting = characters.enumerate().take_while(|&(index, character)| {
        used += width(character.encode_utf8(&mut [0; 4]));
        used <= room || index == 0
    });
    fitting.map(|(_, character)| character).collect()
}

fn fit(text: &str, holds: Holds, room: usize) -> String {
    let text: String = match holds {
        _ if width(text) <= room => text.into(),
        Holds::Places => {
            as_many_as_fit(text.chars().rev(), room - 1).into_iter().chain(['…']).rev().collect()
        }
        _ => as_many_as_fit(text.chars(), room - 1).into_iter().chain(['…']).collect(),
    };
    let padding = " ".repeat(room.saturating_sub(width(&text)));
    if holds == Holds::Numbers { padding + &text } else { text + &padding }
}
