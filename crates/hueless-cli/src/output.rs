//! Printing what a target has sent, so that it cannot drive a terminal.

use std::fmt::Write as _;
use std::io::{self, ErrorKind, Write};

use crate::Result;

/// Controls, and the characters that break a line or turn its direction.
fn is_active(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out each active character, so the result is one line.
pub(crate) fn printable(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if is_active(character) { line.extend(character.escape_default()) } else { line.push(character) }
    }
    line
}

/// The same JSON value with no active character in it. JSON itself escapes only those below a space.
pub(crate) fn printable_json(json: &[u8]) -> Result<String> {
    let not_json = |error: &dyn std::error::Error| format!("the answer is not JSON: {error}");
    let json = str::from_utf8(json).map_err(|error| not_json(&error))?;
    serde_json::from_str::<serde::de::IgnoredAny>(json).map_err(|error| not_json(&error))?;
    let mut safe = String::with_capacity(json.len() + 1);
    for character in json.trim().chars() {
        // It is valid, so the first two kinds are between values and the third is in a string.
        match character {
            '\n' | '\t' => safe.push(character),
            '\r' => {}
            _ if is_active(character) => _ = write!(safe, "\\u{:04x}", u32::from(character)),
            _ => safe.push(character),
        }
    }
    safe.push('\n');
    Ok(safe)
}

/// A reader that has seen enough, such as `head`, is no failure.
pub(crate) fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(format!("cannot write the output: {error}"))
        }
        _ => Ok(()),
    }
}

pub(crate) fn say(news: &str) {
    _ = io::stderr().write_all(format!("hueless: {}\n", printable(news)).as_bytes());
}
