//! TypeScript to JavaScript.
//!
//! oxc parses the source, and each type is then overwritten with spaces. What remains stays at its line and
//! column, so stack traces need no source map.

mod classes;
mod edits;
mod enums;
mod imports;
mod strip;

use oxc_allocator::Allocator;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::SourceType;

/// Why a source cannot be run, and where.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub(crate) message: String,
    /// In bytes.
    pub(crate) offset: usize,
}

pub(crate) fn strip_types(source: &str) -> Result<String, Refusal> {
    let allocator = Allocator::default();
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let parsed = Parser::new(&allocator, source, SourceType::ts()).with_options(options).parse();
    if let Some(error) = parsed.diagnostics.errors().next() {
        let label = error.labels.iter().find(|label| label.primary()).or(error.labels.first());
        let offset = label.map_or(0, |label| label.offset() as usize);
        return Err(Refusal { message: error.message.to_string(), offset });
    }
    strip::Stripper::run(&parsed.program)
}
