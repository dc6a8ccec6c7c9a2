//! Labels the task that handles a request.
//!
//! A label is also what dumps and reports group by, so `/users/17` and `/users/18`
//! should share one. Nothing is kept for a path, so endless different ones cost no memory.

use std::sync::Arc;

use super::Request;

pub(super) type Labeller = Box<dyn Fn(&Request) -> Option<Arc<str>> + Send + Sync>;

/// A longer label is cut.
const LONGEST_LABEL: usize = 96;
/// A longer segment is more likely a token or a title than part of a route.
const LONGEST_WORD: usize = 24;

/// A connection's latest label, which its next request is likely to share.
#[derive(Default)]
pub(super) struct Guesser(Option<Arc<str>>);

impl Guesser {
    pub(super) fn label(&mut self, request: &Request) -> Arc<str> {
        let mut buffer = [0; LONGEST_LABEL];
        let label = guess(request.method().as_str(), request.uri().path(), &mut buffer);
        self.0.take_if(|latest| **latest != *label);
        self.0.get_or_insert_with(|| label.into()).clone()
    }
}

/// The method and the path, with `*` for each segment that looks like a value.
fn guess<'a>(method: &str, path: &str, buffer: &'a mut [u8]) -> &'a str {
    let mut length = 0;
    let mut push = |text: &[u8]| {
        let fits = text.len().min(buffer.len() - length);
        buffer[length..length + fits].copy_from_slice(&text[..fits]);
        length += fits;
    };
    push(method.as_bytes());
    for (index, segment) in path.as_bytes().split(|&byte| byte == b'/').take(LONGEST_LABEL).enumerate() {
        push(if index == 0 { b" " } else { b"/" });
        push(if is_word(segment) { segment } else { b"*" });
    }
    str::from_utf8(&buffer[..length]).expect("methods and words are ASCII")
}

fn is_word(segment: &[u8]) -> bool {
    match segment {
        [b'v', b'0'..=b'9'] => true,
        bytes => {
            bytes.len() <= LONGEST_WORD
                && bytes.iter().all(|byte| byte.is_ascii_alphabetic() || b"-_.".contains(byte))
        }
    }
}

#[cfg(all(test, not(hueless_loom)))]
mod tests {
    use super::*;

    fn label(path: &str) -> String {
        guess("GET", path, &mut [0; LONGEST_LABEL]).to_owned()
    }

    #[test]
    fn words_are_kept_and_values_are_not() {
        assert_eq!(label("/"), "GET /");
        assert_eq!(label("*"), "GET *");
        assert_eq!(label("/v2/users/17/avatar.png"), "GET /v2/users/*/avatar.png");
        assert_eq!(label("/reset/abcdefghijklmnopqrstuvwxyz/"), "GET /reset/*/");
        assert_eq!(label("/caf%C3%A9/café"), "GET /*/*");
    }

    #[test]
    fn a_long_path_is_cut() {
        assert_eq!(label(&"/word".repeat(10_000)).len(), LONGEST_LABEL);
    }
}
