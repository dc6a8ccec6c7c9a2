//! Running oxc, which checks neither its stack nor the time.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::effort;
use crate::host;
use crate::typescript::Refusal;

/// Stack for each word or mark, any of which may open a level of the parser.
const PER_LEVEL: usize = if cfg!(debug_assertions) { 16 << 10 } else { 4 << 10 };
/// How soon a stop or a time limit is noticed.
const LOOK_EVERY: Duration = Duration::from_millis(5);
/// For slow source that `effort` does not know: 10 s, and one more look for each kilobyte.
const MOST_LOOKS: usize = 2000;

/// Parses on a thread whose stack is enough for any source of this size, and of which it touches only what
/// it needs. If the engine stops or patience runs out, the thread is left to finish alone.
pub(super) fn run<T: Send + 'static>(
    text: &str,
    has_types: bool,
    parse: fn(&str) -> T,
) -> Result<T, Refusal> {
    let refuse = |message: &str| Refusal { message: message.into(), offset: 0 };
    effort::check(text, has_types)?;
    let looks = MOST_LOOKS + text.len() / 1024;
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
    for _ in 0..looks {
        match parsed.recv_timeout(LOOK_EVERY) {
            Ok(value) => return Ok(value),
            Err(RecvTimeoutError::Timeout) if !host::current().must_stop() => {}
            Err(_) => break,
        }
    }
    Err(refuse("the parser did not finish in good time"))
}
