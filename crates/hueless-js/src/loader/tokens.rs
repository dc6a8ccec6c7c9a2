//! A rough split of source into tokens, which takes one pass and no stack.

/// Stands for a string, a regular expression or the text of a template.
pub(super) const LITERAL: &[u8] = b"0";

/// Gives each word and mark with its offset. A template's `${` and `}` come as plain parentheses.
pub(super) struct Tokens<'a> {
    text: &'a [u8],
    at: usize,
    previous: &'a [u8],
    /// For each open brace, whether it is a template's.
    braces: Vec<bool>,
    is_in_template: bool,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'#' | 0x80..)
}

/// Whether an operand may end with this token, so that a `/` after it divides and a `(` calls.
pub(super) fn ends_operand(token: &[u8]) -> bool {
    match token {
        b"as" | b"await" | b"case" | b"else" | b"extends" | b"in" | b"is" | b"keyof" | b"new" | b"of"
        | b"return" | b"satisfies" | b"throw" | b"typeof" | b"void" | b"yield" => false,
        b")" | b"]" | b"++" | b"--" => true,
        _ => token.first().copied().is_some_and(is_word_byte),
    }
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text: text.as_bytes(), at: 0, previous: b";", braces: Vec::new(), is_in_template: false }
    }

    /// Moves past the first unescaped byte at which `is_end` holds, and gives it.
    fn skip_to(&mut self, mut is_end: impl FnMut(&[u8]) -> bool) -> Option<u8> {
        while let Some(&byte) = self.text.get(self.at) {
            let rest = &self.text[self.at..];
            self.at += if byte == b'\\' { 2 } else { 1 };
            if is_end(rest) {
                return Some(byte);
            }
        }
        None
    }

    fn template_text(&mut self) -> &'a [u8] {
        if self.skip_to(|rest| matches!(rest, [b'`', ..] | [b'$', b'{', ..])) != Some(b'$') {
            return LITERAL;
        }
        self.at += 1;
        self.braces.push(true);
        b"("
    }

    fn regular_expression(&mut self) {
        let mut is_in_class = false;
        self.skip_to(|rest| {
            is_in_class = rest[0] == b'[' || is_in_class && rest[0] != b']';
            rest[0] == b'\n' || rest[0] == b'/' && !is_in_class
        });
    }

    /// `None` for a space or a comment.
    fn read(&mut self, rest: &'a [u8]) -> Option<&'a [u8]> {
        if std::mem::take(&mut self.is_in_template) {
            return Some(self.template_text());
        }
        self.at += 1;
        let length = match *rest {
            [b'/', b'/', ..] => {
                self.at += memchr::memchr(b'\n', rest).unwrap_or(rest.len());
                return None;
            }
            [b'/', b'*', ..] => {
                self.at += memchr::memmem::find(&rest[2..], b"*/").map_or(rest.len(), |end| end + 3);
                return None;
            }
            [b'/', ..] if !ends_operand(self.previous) => {
                self.regular_expression();
                return Some(LITERAL);
            }
            [quote @ (b'"' | b'\''), ..] => {
                self.skip_to(|rest| rest[0] == quote || rest[0] == b'\n');
                return Some(LITERAL);
            }
            [b'`', ..] => return Some(self.template_text()),
            [b'{', ..] => {
                self.braces.push(false);
                1
            }
            [b'}', ..] => {
                self.is_in_template = self.braces.pop() == Some(true);
                return Some(if self.is_in_template { b")" } else { b"}" });
            }
            [b'=', b'>' | b'=', ..] | [b'<' | b'!', b'=', ..] => 2,
            [mark @ (b'&' | b'|' | b'+' | b'-' | b'?'), again, ..] if again == mark => 2,
            [byte, ..] if byte.is_ascii_whitespace() => return None,
            _ => rest.iter().take_while(|&&byte| is_word_byte(byte)).count().max(1),
        };
        self.at += length - 1;
        Some(&rest[..length])
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = (usize, &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (start, text) = (self.at, self.text);
            if let Some(token) = self.read(text.get(start..).filter(|rest| !rest.is_empty())?) {
                self.previous = token;
                return Some((start, token));
            }
        }
    }
}
