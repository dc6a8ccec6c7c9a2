//! Exceptions that nothing catches, as Node deals with them.

use rquickjs::{Coerced, Ctx, Value};

use super::{Host, Stream, current, text, values, write};
use crate::{Error, ErrorKind};

/// Node's exit code when a listener for `uncaughtException` itself throws.
const LISTENER_FAILED: i32 = 7;

impl Host {
    /// Stops the engine, unless the script listens for `uncaughtException`.
    pub(crate) fn uncaught<'js>(&self, ctx: &Ctx<'js>, thrown: Value<'js>, origin: &str) {
        if self.must_stop() {
            return;
        }
        let (thrown, code) = match self.internal::<Option<i32>>(ctx, "uncaught", (thrown.clone(), origin)) {
            Ok(None) => return,
            Ok(Some(code)) => (thrown, code),
            Err(error) => (values::caught(ctx, error), LISTENER_FAILED),
        };
        if self.settings.parent.is_some() {
            // If this fails too, the parent still learns the exit code.
            if self.internal::<()>(ctx, "tellParent", (thrown,)).is_err() {
                ctx.catch();
            }
            return self.exit(if code == LISTENER_FAILED { 1 } else { code });
        }
        let error = describe(ctx, ErrorKind::Uncaught, thrown.clone());
        if !self.settings.is_program {
            return self.stop(error);
        }
        let report = self
            .show(ctx, "report", thrown)
            .unwrap_or_else(|| error.stack().unwrap_or(&error.to_string()).into());
        write(Stream::Stderr, format!("{report}\n").as_bytes());
        self.stop(Error::new(ErrorKind::Exited(code), error));
    }

    /// `None` if looking at the value throws.
    fn show<'js>(&self, ctx: &Ctx<'js>, how: &str, value: Value<'js>) -> Option<String> {
        let shown = self.internal::<Option<Coerced<rquickjs::String>>>(ctx, how, (value,));
        shown.and_then(|shown| shown.map(|shown| text(&shown)).transpose()).unwrap_or_else(|_| {
            ctx.catch();
            None
        })
    }
}

/// A thrown value, for Rust.
pub(crate) fn describe<'js>(ctx: &Ctx<'js>, kind: ErrorKind, thrown: Value<'js>) -> Error {
    let host = current();
    let message = host.show(ctx, "summary", thrown.clone());
    let stack = host.show(ctx, "stack", thrown);
    match host.control.reason() {
        Some(reason) => reason.clone(),
        None => {
            Error::new(kind, message.as_deref().unwrap_or("a value that cannot be shown")).with_stack(stack)
        }
    }
}
