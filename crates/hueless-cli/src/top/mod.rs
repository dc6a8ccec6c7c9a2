//! `hueless top`.

mod details;
mod draw;
mod plain;
mod sample;
mod sheet;
mod summary;
mod tables;
mod terminal;
mod view;
mod words;

use std::ffi::OsStr;
use std::time::Duration;

use sample::{Sample, Watch};

use crate::Result;
use crate::target::{Target, read_saved};

pub(crate) fn run(target: &OsStr, interval: Duration) -> Result<()> {
    // Before the screen is taken, so that a wrong target is an ordinary error.
    let (sample, inspector) = match Target::find(target)? {
        Target::Live(inspector) => (Sample::take(&inspector)?, Some(inspector)),
        Target::Saved(path) => (Sample::saved(read_saved(path)?), None),
    };
    let mut watch = Watch::new(&target.to_string_lossy(), sample);
    if let Some(screen) = terminal::Screen::open() {
        return screen.show(watch, inspector, interval);
    }
    if let Some(inspector) = inspector {
        // Rates need a second sample.
        std::thread::sleep(interval);
        watch.update(Ok(Sample::take(&inspector)?));
    }
    crate::output::print(&plain::page(&watch))
}
