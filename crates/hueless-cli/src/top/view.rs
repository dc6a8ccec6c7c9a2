//! Where the user is, and what the keys do.

use hueless::inspect::{Group, Task};
use hueless::report::TaskId;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::sample::{Sample, Watch};
use super::sheet::{Order, Sheet};
use super::{details, tables};
use crate::Result;

pub(super) struct View {
    pub(super) watch: Watch,
    pub(super) page: Page,
    /// The pages that led here.
    trail: Vec<Page>,
    /// How many lines of the page were last on the screen.
    pub(super) height: usize,
    pub(super) is_paused: bool,
    pub(super) is_over: bool,
}

pub(super) struct Page {
    pub(super) topic: Topic,
    pub(super) order: Order,
    /// The key of the selected row, which the cursor follows. Until the user moves, it stays on top.
    chosen: Option<u64>,
    pub(super) cursor: usize,
    /// The first line on the screen.
    pub(super) scroll: usize,
}

pub(super) enum Topic {
    Groups,
    Tasks {
        group: u64,
    },
    /// As it was last seen, so that it can be read after it has ended.
    Task {
        group: Box<Group>,
        task: Task,
    },
    Threads,
    Deadlocks,
}

impl Page {
    fn new(topic: Topic) -> Self {
        Self { topic, order: Order::default(), chosen: None, cursor: 0, scroll: 0 }
    }
}

impl View {
    pub(super) fn new(watch: Watch) -> Self {
        let page = Page::new(Topic::Groups);
        Self { watch, page, trail: Vec::new(), height: 1, is_paused: false, is_over: false }
    }

    pub(super) fn update(&mut self, sample: Result<Sample>) {
        self.watch.asked_at = None;
        if self.is_paused {
            return;
        }
        let process = self.watch.now.dump.process;
        self.watch.update(sample);
        if self.watch.now.dump.process != process {
            // The same ids now mean other tasks.
            self.trail.retain(|page| !matches!(page.topic, Topic::Task { .. }));
            if let Topic::Task { .. } = self.page.topic {
                self.back();
            }
        }
        self.refresh_task();
    }

    fn refresh_task(&mut self) {
        if let Topic::Task { task, .. } = &self.page.topic
            && let Some(topic) = self.task(task.id)
        {
            self.page.topic = topic;
        }
    }

    fn task(&self, id: TaskId) -> Option<Topic> {
        let (group, task) = details::find(&self.watch.now.dump, id)?;
        Some(Topic::Task { group: group.clone().into(), task: task.clone() })
    }

    /// The page's table, if it is one, in order. Also brings the cursor to the row that it follows.
    pub(super) fn sheet(&mut self) -> Option<Sheet> {
        let mut sheet = match self.page.topic {
            Topic::Groups => tables::groups(&self.watch),
            Topic::Tasks { group } => tables::tasks(&self.watch.now.dump, self.watch.now.group(group)),
            Topic::Threads => tables::threads(&self.watch.now.dump),
            Topic::Task { .. } | Topic::Deadlocks => return None,
        };
        sheet.sort(self.page.order);
        let followed = sheet.rows.iter().position(|row| Some(row.key) == self.page.chosen);
        self.page.cursor = followed.unwrap_or(self.page.cursor).min(sheet.rows.len().saturating_sub(1));
        Some(sheet)
    }

    pub(super) fn press(&mut self, key: KeyEvent) {
        let screenful = self.height.max(1) as isize;
        match key.code {
            KeyCode::Char('c' | 'd') if key.modifiers.contains(KeyModifiers::CONTROL) => self.is_over = true,
            KeyCode::Char('q') => self.is_over = true,
            KeyCode::Up | KeyCode::Char('k') => self.go(-1),
            KeyCode::Down | KeyCode::Char('j') => self.go(1),
            KeyCode::PageUp => self.go(-screenful),
            KeyCode::PageDown => self.go(screenful),
            KeyCode::Home | KeyCode::Char('g') => self.go(isize::MIN),
            KeyCode::End | KeyCode::Char('G') => self.go(isize::MAX),
            KeyCode::Enter | KeyCode::Right | KeyCode::Char('l') => self.descend(),
            KeyCode::Esc | KeyCode::Left | KeyCode::Backspace | KeyCode::Char('h') => self.back(),
            KeyCode::Char('s' | '>') => self.sort_by_next(1),
            KeyCode::Char('S' | '<') => self.sort_by_next(-1),
            KeyCode::Char('r') => self.page.order.reversed ^= true,
            KeyCode::Char('d') if !matches!(self.page.topic, Topic::Deadlocks) => self.open(Topic::Deadlocks),
            KeyCode::Char('t') if !matches!(self.page.topic, Topic::Threads) => self.open(Topic::Threads),
            KeyCode::Char('p' | ' ') => self.is_paused ^= true,
            _ => {}
        }
    }

    fn go(&mut self, lines: isize) {
        match self.sheet() {
            Some(sheet) => {
                let last = sheet.rows.len().saturating_sub(1);
                self.page.cursor = self.page.cursor.saturating_add_signed(lines).min(last);
                self.page.chosen = sheet.rows.get(self.page.cursor).map(|row| row.key);
            }
            None => self.page.scroll = self.page.scroll.saturating_add_signed(lines),
        }
    }

    fn sort_by_next(&mut self, step: isize) {
        if let Some(sheet) = self.sheet() {
            let column = (self.page.order.column as isize + step).rem_euclid(sheet.columns.len() as isize);
            self.page.order = Order { column: column as usize, reversed: false };
            (self.page.chosen, self.page.cursor) = (None, 0);
        }
    }

    fn descend(&mut self) {
        let key = self.sheet().and_then(|sheet| Some(sheet.rows.get(self.page.cursor)?.key));
        self.page.chosen = key;
        if let Some(topic) = self.below(key) {
            self.open(topic);
        }
    }

    /// Where the row with `key` leads, or a page that has no rows.
    fn below(&self, key: Option<u64>) -> Option<Topic> {
        let sample = &self.watch.now;
        let task = match &self.page.topic {
            Topic::Groups => return Some(Topic::Tasks { group: key? }),
            Topic::Tasks { group } => {
                sample.group(*group)?.tasks.iter().find(|task| Some(task.id.into()) == key)?.id
            }
            Topic::Task { task, .. } => task.holder?,
            Topic::Threads => {
                tables::keyed_threads(&sample.dump).find(|thread| Some(thread.0) == key)?.1.task?
            }
            Topic::Deadlocks => sample.dump.deadlocks.first()?.cycle.first()?.task,
        };
        self.task(task)
    }

    fn open(&mut self, topic: Topic) {
        self.trail.push(std::mem::replace(&mut self.page, Page::new(topic)));
    }

    fn back(&mut self) {
        if let Some(page) = self.trail.pop() {
            self.page = page;
            self.refresh_task();
        }
    }
}
