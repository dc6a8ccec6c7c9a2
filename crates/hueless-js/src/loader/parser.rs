//! Running oxc, which checks neither its stack nor the time.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use crate::host;
use crate::typescript::Refusal;

/// Far beyond what people or bundlers write.
const DEEPEST: usize = 1000;
/// Stack for each word or mark, any of which may open a level of the parser.
const PER_LEVEL: usize = if cfg!(debug_assertions) { 16 << 10 } else { 4 << 10 };
/// How soon a stop or a time limit is noticed.
const LOOK_EVERY: Duration = Duration::from_millis(5);

/// Parses on a thread whose stack is enough for any source of this size, and of which it touches only what
/// it needs. If the engine stops meanwhile, the thread is left to finish alone.
pub(super) fn run<T: Send + 'static>(text: &str, parse: fn(&str) -> T) -> Result<T, Refusal> {
    let refuse = |message: &str| Refusal { message: message.into(), offset: 0 };
    if let Some(offset) = too_deep_at(text.as_bytes()) {
        return Err(Refusal { message: format!("brackets are nested more than {DEEPEST} deep"), offset });
    }
    // Operators nest too, so every mark and word is counted.
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    let opens = |pair: &&[u8]| !(pair[1].is_ascii_whitespace() || is_word(pair[0]) && is_word(pair[1]));
    let stack = (1 << 20) + text.as_bytes().windows(2).filter(opens).count().saturating_mul(PER_LEVEL);

    let (text, (done, parsed)) = (text.to_owned(), mpsc::sync_channel(1));
    let parser = thread::Builder::new().name("hueless-parser".into()).stack_size(stack);
    if let Err(error) = parser.spawn(move || drop(done.send(parse(&text)))) {
        return Err(refuse(&format!(
            "the file is too large: no thread with {stack} bytes of stack: {error}"
        )));
    }
    loop {
        match parsed.recv_timeout(LOOK_EVERY) {
            Ok(value) => return Ok(value),
            Err(RecvTimeoutError::Timeout) if !host::current().must_stop() => {}
            Err(_) => return Err(refuse("the parser did not finish")),
        }
    }
}

/// A rough count, which takes regular expressions and templates for code. A closing bracket also closes
/// whatever those left open inside it.
fn too_deep_at(text: &[u8]) -> Option<usize> {
    let mut awaited = Vec::new();
    let mut at = 0;
    while let Some(&byte) = text.get(at) {
        let rest = &text[at + 1..];
        let line = || memchr::memchr(b'\n', rest).unwrap_or(rest.len());
        match (byte, rest.first()) {
            (b'/', Some(b'/')) => at += line(),
            (b'/', Some(b'*')) => at += memchr::memmem::find(rest, b"*/").map_or(rest.len(), |end| end + 2),
            (b'"' | b'\'', _) => at += memchr::memchr2(byte, b'\n', rest).map_or(rest.len(), |end| end + 1),
            (b'(' | b'[' | b'{', _) if awaited.len() == DEEPEST => return Some(at),
            (b'(', _) => awaited.push(b')'),
            (b'[', _) => awaited.push(b']'),
            (b'{', _) => awaited.push(b'}'),
            (b')' | b']' | b'}', _) => awaited.truncate(memchr::memrchr(byte, &awaited).unwrap_or(DEEPEST)),
            _ => {}
        }
        at += 1;
    }
    None
}
