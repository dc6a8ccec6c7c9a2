//! `hueless trace`.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use crate::Result;
use crate::client::Inspector;
use crate::output::{print, printable_json, say};
use crate::target::Target;

const USUAL_SPAN: Duration = Duration::from_secs(1);
const RECORDER_IS_OFF: u16 = 409;

pub(crate) struct Options {
    pub(crate) span: Option<Duration>,
    pub(crate) file: Option<PathBuf>,
}

pub(crate) fn run(target: &OsStr, options: &Options) -> Result<()> {
    let Target::Live(inspector) = Target::find(target)? else {
        return Err(format!("{} is not a socket, and only a running program has a trace", target.display()));
    };
    let trace = printable_json(&fetch(&inspector, options.span)?)?;
    let (path, written) = match &options.file {
        Some(path) if path.as_os_str() == "-" => return print(&trace),
        Some(path) => (path.clone(), fs::write(path, trace)),
        None if io::stdout().is_terminal() => write_new_file(&trace),
        None => return print(&trace),
    };
    written.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    say(&format!("wrote {}. Open it at https://ui.perfetto.dev", path.display()));
    Ok(())
}

fn fetch(inspector: &Inspector, span: Option<Duration>) -> Result<Vec<u8>> {
    if span.is_none() {
        let answer = inspector.ask("/trace", Duration::ZERO)?;
        if answer.status != RECORDER_IS_OFF {
            return answer.into_body();
        }
        say(&format!("the flight recorder is off, so recording for {} s", USUAL_SPAN.as_secs()));
    }
    let span = span.unwrap_or(USUAL_SPAN);
    inspector.ask(&format!("/trace?seconds={}", span.as_secs_f64()), span)?.into_body()
}

/// Takes the first name that is free.
fn write_new_file(trace: &str) -> (PathBuf, io::Result<()>) {
    let mut number = 1;
    loop {
        let path = PathBuf::from(format!("trace-{number}.json"));
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            file => return (path, file.and_then(|mut file| file.write_all(trace.as_bytes()))),
        }
    }
}
