//! A copy of a new span's attributes that the carrier may use.
//!
//! The values are not `Send`, and their `Debug` may read the fiber's thread-locals. So the fiber formats them.

use std::error::Error;
use std::fmt::{self, Debug, Display};

use tracing::field::{self, Field, Value, Visit};
use tracing::span::Attributes;
use tracing::{Id, Metadata};

pub(super) struct NewSpan {
    metadata: &'static Metadata<'static>,
    parent: Option<Id>,
    is_root: bool,
    /// One for each of the metadata's fields.
    values: Vec<Option<Box<dyn Value + Send>>>,
}

impl NewSpan {
    pub(super) fn copy(span: &Attributes<'_>) -> Self {
        let values = span.fields().iter().map(|_| None).collect();
        let mut copy = Self {
            metadata: span.metadata(),
            parent: span.parent().cloned(),
            is_root: span.is_root(),
            values,
        };
        span.record(&mut copy);
        copy
    }

    pub(super) fn with_attributes<T>(self, body: impl FnOnce(&Attributes<'_>) -> T) -> T {
        let values = Vec::from_iter(self.values.iter().map(|value| Some(value.as_deref()? as &dyn Value)));
        // This is hidden in tracing's documentation, but it is what the macros expand to.
        let values = self.metadata.fields().value_set_all(&values);
        body(&match self.parent {
            Some(parent) => Attributes::child_of(parent, self.metadata, &values),
            None if self.is_root => Attributes::new_root(self.metadata, &values),
            None => Attributes::new(self.metadata, &values),
        })
    }

    fn set(&mut self, field: &Field, value: impl Value + Send + 'static) {
        if let Some(slot) = self.values.get_mut(field.index()) {
            *slot = Some(Box::new(value));
        }
    }
}

macro_rules! keep_as_they_are {
    ($($method:ident: $type:ty),*) => {$(
        fn $method(&mut self, field: &Field, value: $type) {
            self.set(field, value);
        }
    )*};
}

impl Visit for NewSpan {
    keep_as_they_are!(record_bool: bool, record_f64: f64, record_i64: i64, record_u64: u64);
    keep_as_they_are!(record_i128: i128, record_u128: u128);

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field, value.to_owned());
    }

    fn record_bytes(&mut self, field: &Field, value: &[u8]) {
        self.set(field, Box::<[u8]>::from(value));
    }

    fn record_error(&mut self, field: &Field, value: &(dyn Error + 'static)) {
        self.set(field, Box::new(ErrorText::copy(value)) as Box<dyn Error + Send>);
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.set(field, field::display(text(format_args!("{value:?}"))));
    }
}

/// `format!` would panic if the value's formatting failed.
fn text(arguments: fmt::Arguments<'_>) -> String {
    let mut text = String::new();
    let _ = fmt::write(&mut text, arguments);
    text
}

/// What an error and its sources say.
struct ErrorText {
    display: String,
    debug: String,
    source: Option<Box<Self>>,
}

impl ErrorText {
    fn copy(error: &dyn Error) -> Self {
        Self {
            display: text(format_args!("{error}")),
            debug: text(format_args!("{error:?}")),
            source: error.source().map(|source| Box::new(Self::copy(source))),
        }
    }
}

impl Display for ErrorText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.display)
    }
}

impl Debug for ErrorText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.debug)
    }
}

impl Error for ErrorText {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}
