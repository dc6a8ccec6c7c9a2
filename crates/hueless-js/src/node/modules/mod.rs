//! Node's modules, but for those that the event loop itself is made of. Each is JavaScript, over a
//! binding where it needs the system or speed.

mod buffer;
pub(super) mod charge;
mod console;
mod crypto;
pub(super) mod failure;
mod fetch;
mod fs;
mod http;
mod inspect;
mod locale;
pub(super) mod raw;
mod text;
mod url;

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
    bound("crypto", include_str!("crypto/crypto.js"), crypto::binding),
    script("events", include_str!("events/emitter.js")),
    bound("fs", include_str!("fs/fs.js"), fs::binding),
    script("fs/promises", "module.exports = require('fs').promises;"),
    script("http", include_str!("http/http.js")),
    script("path", include_str!("path.js")),
    script("stream/web", include_str!("streams/web.js")),
    script("timers/promises", include_str!("timers_promises.js")),
    script("url", include_str!("url/module.js")),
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
    script("internal/fetch", include_str!("fetch/fetch.js")),
    script("internal/fetch/blob", include_str!("fetch/blob.js")),
    script("internal/fetch/body", include_str!("fetch/body.js")),
    script("internal/fetch/data", include_str!("fetch/data.js")),
    script("internal/fetch/form_data", include_str!("fetch/form_data.js")),
    script("internal/fetch/headers", include_str!("fetch/headers.js")),
    script("internal/fetch/multipart", include_str!("fetch/multipart.js")),
    bound("internal/fetch/native", JUST_THE_BINDING, fetch::binding),
    script("internal/fetch/request", include_str!("fetch/request.js")),
    script("internal/fetch/response", include_str!("fetch/response.js")),
    script("internal/fetch/transfer", include_str!("fetch/transfer.js")),
    script("internal/format", include_str!("inspect/format.js")),
    script("internal/http/agent", include_str!("http/agent.js")),
    script("internal/http/incoming", include_str!("http/incoming.js")),
    bound("internal/http/native", JUST_THE_BINDING, http::binding),
    script("internal/http/options", include_str!("http/options.js")),
    script("internal/http/outgoing", include_str!("http/outgoing.js")),
    script("internal/http/request", include_str!("http/request.js")),
    script("internal/http/response", include_str!("http/response.js")),
    script("internal/http/server", include_str!("http/server.js")),
    script("internal/http/socket", include_str!("http/socket.js")),
    script("internal/inspect", include_str!("inspect/inspect.js")),
    bound("internal/inspect/engine", JUST_THE_BINDING, inspect::binding),
    script("internal/inspect/errors", include_str!("inspect/errors.js")),
    script("internal/inspect/layout", include_str!("inspect/layout.js")),
    script("internal/inspect/primitives", include_str!("inspect/primitives.js")),
    script("internal/inspect/shapes", include_str!("inspect/shapes.js")),
    script("internal/locale/date", include_str!("locale/date.js")),
    script("internal/locale/list", include_str!("locale/list.js")),
    bound("internal/locale/native", JUST_THE_BINDING, locale::binding),
    script("internal/locale/number", include_str!("locale/number.js")),
    script("internal/locale/string", include_str!("locale/string.js")),
    script("internal/locale/tags", include_str!("locale/tags.js")),
    script("internal/network_error", include_str!("network_error.js")),
    script("internal/streams/pipe", include_str!("streams/pipe.js")),
    script("internal/streams/queue", include_str!("streams/queue.js")),
    script("internal/streams/readable", include_str!("streams/readable.js")),
    script("internal/streams/transform", include_str!("streams/transform.js")),
    script("internal/streams/writable", include_str!("streams/writable.js")),
    bound("internal/text", include_str!("text/text.js"), text::binding),
    script("internal/url", include_str!("url/url.js")),
    script("internal/url/legacy", include_str!("url/legacy.js")),
    bound("internal/url/native", JUST_THE_BINDING, url::binding),
    script("internal/url/search_params", include_str!("url/search_params.js")),
    script("internal/web", include_str!("web.js")),
];

const fn exported(name: &'static str, module: &'static str) -> Global {
    Global { name, module, export: Some(name) }
}

pub(crate) static GLOBALS: &[Global] = &[
    Global { name: "console", module: "console", export: None },
    exported("AbortController", "internal/abort"),
    exported("AbortSignal", "internal/abort"),
    exported("Blob", "internal/fetch/blob"),
    exported("Buffer", "buffer"),
    exported("CustomEvent", "internal/event_target"),
    exported("Event", "internal/event_target"),
    exported("EventTarget", "internal/event_target"),
    exported("File", "internal/fetch/blob"),
    exported("FormData", "internal/fetch/form_data"),
    exported("Headers", "internal/fetch/headers"),
    exported("ReadableStream", "internal/streams/readable"),
    exported("Request", "internal/fetch/request"),
    exported("Response", "internal/fetch/response"),
    exported("TextDecoder", "internal/text"),
    exported("TextDecoderStream", "internal/streams/transform"),
    exported("TextEncoder", "internal/text"),
    exported("TextEncoderStream", "internal/streams/transform"),
    exported("TransformStream", "internal/streams/transform"),
    exported("URL", "internal/url"),
    exported("URLSearchParams", "internal/url/search_params"),
    exported("WritableStream", "internal/streams/writable"),
    exported("fetch", "internal/fetch"),
    Global { name: "crypto", module: "crypto", export: Some("webcrypto") },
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
