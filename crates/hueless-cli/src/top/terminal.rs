//! Takes over the terminal, runs the view, and gives the terminal back.

use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyEventKind};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::draw::draw;
use super::sample::{Sample, Watch};
use super::view::View;
use crate::Result;
use crate::client::Inspector;

/// How often to look for a signal, or a terminal that has gone.
const TICK: Duration = Duration::from_millis(200);
/// A pause is at least this many times as long as the sample before it took, to spare a large program.
const REST_PER_WORK: u32 = 4;
/// A target that was stopped for a while was not working.
const LONGEST_REST: Duration = Duration::from_secs(5);

enum News {
    Input(io::Result<Event>),
    Asking(Instant),
    Sample(Box<Result<Sample>>),
}

/// The terminal is never dropped, since that panics if it has hung up.
pub(super) struct Screen {
    terminal: ManuallyDrop<DefaultTerminal>,
    told_to_end: Arc<AtomicBool>,
}

impl Screen {
    pub(super) fn open() -> Option<Self> {
        if !io::stdout().is_terminal() || std::env::var_os("TERM").is_some_and(|name| name == "dumb") {
            return None;
        }
        let terminal = ManuallyDrop::new(ratatui::try_init().ok()?);
        let told_to_end = Arc::new(AtomicBool::new(false));
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
            _ = signal_hook::flag::register(signal, told_to_end.clone());
        }
        Some(Self { terminal, told_to_end })
    }

    pub(super) fn show(
        mut self,
        watch: Watch,
        inspector: Option<Inspector>,
        interval: Duration,
    ) -> Result<()> {
        let (sender, news) = mpsc::channel();
        let paused = Arc::new(AtomicBool::new(false));
        if let Some(inspector) = inspector {
            let (sender, paused) = (sender.clone(), paused.clone());
            thread::spawn(move || keep_sampling(&inspector, interval, &paused, &sender));
        }
        let input = sender.clone();
        thread::spawn(move || while input.send(News::Input(event::read())).is_ok() {});

        let mut view = View::new(watch);
        let mut has_changed = true;
        while !view.is_over && !self.told_to_end.load(Relaxed) && io::stdout().is_terminal() {
            if has_changed {
                let drawn = self.terminal.draw(|frame| draw(frame, &mut view));
                drawn.map_err(|error| format!("cannot draw: {error}"))?;
            }
            let first = news.recv_timeout(TICK).ok();
            has_changed = first.is_some() || view.watch.trouble().is_some();
            for item in first.into_iter().chain(news.try_iter()) {
                match item {
                    News::Input(Ok(Event::Key(key))) if key.kind != KeyEventKind::Release => view.press(key),
                    News::Input(Ok(_)) => {}
                    News::Input(Err(error)) => return Err(format!("cannot read the keyboard: {error}")),
                    News::Asking(since) => view.watch.asked_at = Some(since),
                    News::Sample(sample) => view.update(*sample),
                }
            }
            paused.store(view.is_paused, Relaxed);
        }
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        _ = self.terminal.show_cursor();
        _ = ratatui::try_restore();
    }
}

/// On a thread of its own, so that the keys work while the target is silent.
fn keep_sampling(inspector: &Inspector, interval: Duration, paused: &AtomicBool, sender: &Sender<News>) {
    let mut work = Duration::ZERO;
    loop {
        thread::sleep(interval.max(LONGEST_REST.min(work * REST_PER_WORK)));
        if !paused.load(Relaxed) {
            let start = Instant::now();
            _ = sender.send(News::Asking(start));
            let sample = Sample::take(inspector);
            work = start.elapsed();
            if sender.send(News::Sample(sample.into())).is_err() {
                return;
            }
        }
    }
}
