//! Changes to a source text that keep every line where it was.

use std::iter;

use oxc_span::Span;

pub(super) struct Edits<'a> {
    source: &'a str,
    edits: Vec<(Span, String)>,
}

impl<'a> Edits<'a> {
    pub(super) fn new(source: &'a str) -> Self {
        Self { source, edits: Vec::new() }
    }

    pub(super) fn text(&self, span: Span) -> &'a str {
        span.source_text(self.source)
    }

    /// Writes `text`, which has no line break, over the start of the range, and blanks the rest.
    pub(super) fn replace(&mut self, start: u32, end: u32, text: impl Into<String>) {
        self.edits.push((Span::new(start, end), text.into()));
    }

    pub(super) fn insert(&mut self, at: u32, text: impl Into<String>) {
        self.replace(at, at, text);
    }

    pub(super) fn blank(&mut self, span: Span) {
        self.replace(span.start, span.end, "");
    }

    /// Blanks an item of a list, with the comma after it.
    pub(super) fn blank_item(&mut self, item: Span) {
        let comma = self.tokens(item.end).next().filter(|&token| self.text(token) == ",");
        self.blank(comma.map_or(item, |comma| item.merge(comma)));
    }

    /// Blanks the next `token`.
    pub(super) fn blank_next(&mut self, from: u32, token: &str) {
        self.blank(self.find(from, token));
    }

    pub(super) fn last_ends_at(&self, end: u32) -> bool {
        self.edits.last().is_some_and(|(span, _)| span.end == end)
    }

    /// The next `token`, which the syntax tree says is there.
    pub(super) fn find(&self, from: u32, token: &str) -> Span {
        self.tokens(from).find(|&span| self.text(span) == token).unwrap_or(Span::empty(from))
    }

    /// Words and single marks, without comments. Only for the gaps between nodes, which hold no literals.
    pub(super) fn tokens(&self, from: u32) -> impl Iterator<Item = Span> + use<'a> {
        let source = self.source;
        let mut rest = &source[from as usize..];
        iter::from_fn(move || {
            loop {
                rest = rest.trim_start();
                rest = match rest.get(..2) {
                    Some("//") => rest.split_once(['\n', '\r'])?.1,
                    Some("/*") => rest[2..].split_once("*/")?.1,
                    _ => break,
                };
            }
            let word = rest.bytes().take_while(u8::is_ascii_alphabetic).count();
            let length = word.max(rest.chars().next()?.len_utf8());
            let start = source.len() - rest.len();
            rest = &rest[length..];
            Some(Span::sized(start as u32, length as u32))
        })
    }

    pub(super) fn apply(mut self) -> String {
        // Stable, so that insertions at one place stay in order.
        self.edits.sort_by_key(|(span, _)| (span.start, span.end));
        let mut output = String::with_capacity(self.source.len());
        let mut done = 0;
        for (span, text) in &self.edits {
            let (start, end) = (span.start as usize, span.end as usize);
            output.push_str(&self.source[done..start.max(done)]);
            output.push_str(text);
            let mut covered = text.len();
            for byte in self.source[start.max(done)..end.max(done)].bytes() {
                match byte {
                    b'\n' | b'\r' => {
                        output.push(char::from(byte));
                        covered = 0;
                    }
                    _ if covered > 0 => covered -= 1,
                    _ => output.push(' '),
                }
            }
            done = end.max(done);
        }
        output + &self.source[done..]
    }
}
