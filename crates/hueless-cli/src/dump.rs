//! `hueless dump`.

use std::ffi::OsStr;

use crate::Result;
use crate::output::{print, printable, printable_json};
use crate::target::{Target, read_saved};

pub(crate) struct Options {
    pub(crate) json: bool,
    pub(crate) tasks: Option<usize>,
}

pub(crate) fn run(target: &OsStr, &Options { json, tasks }: &Options) -> Result<()> {
    let mut dump = match Target::find(target)? {
        // Passed on unread, so that it serves for a program that is newer than this command.
        Target::Live(inspector) if json => return print(&printable_json(&inspector.dump_json(tasks)?)?),
        Target::Live(inspector) => inspector.dump(tasks)?,
        Target::Saved(path) => read_saved(path)?,
    };
    if let Some(most) = tasks {
        dump.abridge(most);
    }
    if json {
        let mut bytes = Vec::new();
        dump.write_json(&mut bytes).map_err(|error| error.to_string())?;
        print(&printable_json(&bytes)?)
    } else {
        print(&dump.to_string().lines().map(|line| printable(line) + "\n").collect::<String>())
    }
}
