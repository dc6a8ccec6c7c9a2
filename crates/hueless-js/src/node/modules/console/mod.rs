//! Output for `console`.

use std::fmt::Write;

use rquickjs::{Array, Ctx, Object, Result, Value};

use crate::host::{self, Stream};

pub(super) fn binding<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    super::functions!(ctx, "printPlain" => print_plain, "hasColours" => has_colours)
}

fn stream_of(descriptor: i32) -> Stream {
    if descriptor == 1 { Stream::Stdout } else { Stream::Stderr }
}

fn has_colours(descriptor: i32) -> bool {
    let setting = |name| std::env::var(name).ok();
    if !host::is_terminal(stream_of(descriptor)) {
        return false;
    }
    match setting("FORCE_COLOR") {
        Some(level) => matches!(&*level, "" | "1" | "2" | "3" | "true"),
        None => setting("NO_COLOR").is_none() && setting("TERM").is_some_and(|term| term != "dumb"),
    }
}

/// Prints a line of values that need no formatting. If one does, it prints nothing and says so.
fn print_plain(descriptor: i32, values: Array<'_>) -> Result<bool> {
    let mut line = String::new();
    for (index, value) in values.iter::<Value>().enumerate() {
        let value = value?;
        if index == 1 && line.contains('%') {
            return Ok(false);
        }
        if index > 0 {
            line.push(' ');
        }
        match (value.as_string(), value.as_int()) {
            (Some(string), _) => line += &host::text(string)?,
            (_, Some(number)) if !has_colours(descriptor) => _ = write!(line, "{number}"),
            _ => return Ok(false),
        }
    }
    line.push('\n');
    host::write(stream_of(descriptor), line.as_bytes());
    Ok(true)
}
