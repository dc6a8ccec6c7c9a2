//! Node's modules, but for those that the event loop itself is made of. Each is JavaScript, over a
//! binding where it needs the system or speed.

mod buffer;
pub(super) mod charge;
mod console;
pub(super) mod failure;
mod fs;
mod http;
mod inspect;
pub(super) mod raw;

use super::{Binding, Builtin, Global};

const fn script(name: &'static str, source: &'static str) -> Builtin {
    Builtin { name, source, binding: None }
}

const fn bound(name: &'static str, source: &'static str, binding: Binding) -> Builtin {
    Builtin { name, source, binding: Some(binding) }
}

/// The source of a module that only lets several others share a binding.
const JUST_THE_BINDING: &str = "module.exports = binding;";

pub(crate) static BUILTINS: &[Builtin] = &[
    script("assert", include_str!("assert/assert.js")),
    script("assert/strict", "module.exports = require('assert').strict;"),
    bound("buffer", include_str!("buffer/buffer.js"), buffer::binding),
    bound("console", include_str!("console/console.js"), console::binding),
    script("events", include_str!("events/emitter.js")),
    bound("fs", include_str!("fs/fs.js"), fs::binding),
    script("fs/promises", "module.exports = require('fs').promises;"),
    script("http", include_str!("http/http.js")),
    script("path", include_str!("path.js")),
    script("timers/promises", include_str!("timers_promises.js")),
    script("util", include_str!("util.js")),
    script("internal/abort", include_str!("abort/abort.js")),
    script("internal/assert/equality", include_str!("assert/equality.js")),
    script("internal/assert/error", include_str!("assert/error.js")),
    script("internal/assert/messages", include_str!("assert/messages.js")),
    script("internal/assert/throwing", include_str!("assert/throwing.js")),
    script("internal/buffer/encodings", include_str!("buffer/encodings.js")),
    script("internal/console/extras", include_str!("console/extras.js")),
    script("internal/console/table", include_str!("console/table.js")),
    script("internal/errors", include_str!("errors.js")),
    script("internal/event_target", include_str!("abort/event_target.js")),
    script("internal/events/waiting", include_str!("events/waiting.js")),
    script("internal/format", include_str!("inspect/format.js")),
    script("internal/http/agent", include_str!("http/agent.js")),
    script("internal/http/incoming", include_str!("http/incoming.js")),
    bound("internal/http/native", JUST_THE_BINDING, http::binding),
    script("internal/http/outgoing", include_str!("http/outgoing.js")),
    script("internal/http/request", include_str!("http/request.js")),
    script("internal/http/response", include_str!("http/response.js")),
    script("internal/http/server", include_str!("http/server.js")),
    script("internal/http/socket", include_str!("http/socket.js")),
    script("internal/http/url", include_str!("http/url.js")),
    script("internal/inspect", include_str!("inspect/inspect.js")),
    bound("internal/inspect/engine", JUST_THE_BINDING, inspect::binding),
    script("internal/inspect/errors", include_str!("inspect/errors.js")),
    script("internal/inspect/layout", include_str!("inspect/layout.js")),
    script("internal/inspect/primitives", include_str!("inspect/primitives.js")),
    script("internal/inspect/shapes", include_str!("inspect/shapes.js")),
];

const fn exported(name: &'static str, module: &'static str) -> Global {
    Global { name, module, export: Some(name) }
}

pub(crate) static GLOBALS: &[Global] = &[
    Global { name: "console", module: "console", export: None },
    exported("AbortController", "internal/abort"),
    exported("AbortSignal", "internal/abort"),
    exported("Buffer", "buffer"),
    exported("Event", "internal/event_target"),
    exported("EventTarget", "internal/event_target"),
];

/// Makes a binding from `"name" => function` pairs.
macro_rules! functions {
    ($ctx:expr, $($name:literal => $function:expr),+ $(,)?) => {{
        let object = rquickjs::Object::new($ctx.clone())?;
        $(object.set($name, rquickjs::Function::new($ctx.clone(), $function)?)?;)+
        Ok(object)
    }};
}
use functions;

/// A script's function that a task keeps.
type Callback = rquickjs::Persistent<rquickjs::Function<'static>>;
