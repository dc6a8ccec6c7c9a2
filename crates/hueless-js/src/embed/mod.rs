//! An engine inside a Rust program.

mod builder;
mod calls;
mod functions;

use std::fmt;
use std::path::{self, Path};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use hueless::channel::oneshot;
use hueless::event_loop::{KeepAlive, RemoteHandle};
use rquickjs::context::EvalOptions;
use rquickjs::function::IntoArgs;
use rquickjs::{Ctx, FromJs, Function, Object};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use builder::Builder;

use crate::host::{self, Control, Started};
use crate::{Error, ErrorKind, loader};

/// A JavaScript engine, with its own heap, globals, event loop and thread.
///
/// Any task or thread may call it: async code says `.await`, and other code `.wait()`. Values cross as JSON.
/// A call that is cancelled or dropped ends at once for the caller, and does not interrupt code that is
/// running. Dropping the engine does.
///
/// Every call may fail with any [`ErrorKind`], which says whether the engine goes on. Once it has stopped,
/// each fails with the cause of that.
///
/// ```
/// use hueless::prelude::*;
///
/// let engine = hueless_js::Engine::new()?;
/// engine.run("greet.cjs", "exports.greet = (name) => `Hello, ${name}`;").wait()?;
/// assert_eq!(engine.call::<String>("greet", ("Ada",)).wait()?, "Hello, Ada");
/// assert_eq!(engine.finish().wait()?, 0);
/// # Ok::<(), hueless_js::Error>(())
/// ```
pub struct Engine {
    control: Arc<Control>,
    remote: RemoteHandle,
    keep_alive: Option<KeepAlive>,
    ended: oneshot::Receiver<()>,
    next_call: AtomicU32,
}

impl Engine {
    /// Starts an engine that has no grants, 512 MiB of memory and no limit on time.
    ///
    /// # Errors
    /// [`ErrorKind::Setup`], if the system refuses a thread.
    pub fn new() -> Result<Self, Error> {
        Self::builder().build()
    }

    /// Sets up an engine with functions, limits or grants.
    pub fn builder() -> Builder {
        Builder::default()
    }

    fn from_started(Started { control, remote, keep_alive, ended }: Started) -> Self {
        Self { control, remote, keep_alive: Some(keep_alive), ended, next_call: AtomicU32::new(0) }
    }

    /// Runs `source` to the end of its top level, as if it were the file `name`.
    ///
    /// The name's extension tells TypeScript, ES modules and CommonJS apart, and imports are looked for
    /// beside it. What the script exports can then be [called](Self::call).
    pub async fn run(&self, name: impl AsRef<Path>, source: impl Into<String>) -> Result<(), Error> {
        let file = path::absolute(&name).map_err(|error| {
            Error::new(ErrorKind::Setup, format_args!("{:?} cannot name a script: {error}", name.as_ref()))
        })?;
        let (file, source) = (file.to_string_lossy().into_owned(), source.into());
        self.request(false, move |ctx, _| {
            let (end, exports) = loader::run_entry_for_exports(ctx, &file, source)?;
            helper::<()>(ctx, "remember", (exports,))?;
            Ok(end)
        })
        .await
    }

    /// Reads a file and [runs](Self::run) it. The file needs no grant, but those that it imports do.
    pub async fn run_file(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref().to_owned();
        let read = hueless::spawn_blocking(move || loader::read_entry(&path)).await;
        let (file, source) = read.map_err(|error| Error::new(ErrorKind::Setup, error))??;
        self.run(file, source).await
    }

    /// Evaluates JavaScript in the global scope, and gives its last value, or what that promises.
    pub async fn eval<T: DeserializeOwned>(&self, source: impl Into<String>) -> Result<T, Error> {
        let source = source.into();
        self.request(false, |ctx, _| {
            let mut options = EvalOptions::default();
            (options.strict, options.filename) = (false, Some("eval".into()));
            ctx.eval_with_options(source, options)
        })
        .await
    }

    /// Calls a function that a script has exported, or else a global one, and awaits its result.
    /// `args` is a tuple: `()`, `(1,)`, `("a", 2)`.
    pub async fn call<T: DeserializeOwned>(&self, name: &str, args: impl Serialize) -> Result<T, Error> {
        self.call_function(name, encode_arguments(args)?, false).await
    }

    /// As [`call`](Self::call), with an `AbortSignal` as a further argument. That is aborted if the call is
    /// cancelled or dropped before it has ended.
    pub async fn call_with_signal<T: DeserializeOwned>(
        &self,
        name: &str,
        args: impl Serialize,
    ) -> Result<T, Error> {
        self.call_function(name, encode_arguments(args)?, true).await
    }

    async fn call_function<T: DeserializeOwned>(
        &self,
        name: &str,
        args: String,
        has_signal: bool,
    ) -> Result<T, Error> {
        let name = name.to_owned();
        self.request(has_signal, move |ctx, signal| helper(ctx, "call", (name, args, signal))).await
    }

    /// Lets the engine run until it has nothing left to wait for, as a Node program does, and gives its exit
    /// code. If this is cancelled or dropped, the engine stops.
    pub async fn finish(mut self) -> Result<i32, Error> {
        self.keep_alive = None;
        let _closed = (&mut self.ended).await;
        let end = self.why_no_reply();
        if let ErrorKind::Exited(code) = end.kind() { Ok(code) } else { Err(end) }
    }

    /// Interrupts any running code and ends the engine, with its workers and child processes.
    /// Its calls fail with [`ErrorKind::Stopped`], and the
    /// Rust functions that it was waiting for are cancelled.
    pub fn stop(&self) {
        self.control.stop(Error::new(ErrorKind::Stopped, "the JavaScript engine was stopped"));
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.stop();
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").field("stopped", &self.control.reason()).finish_non_exhaustive()
    }
}

fn encode_arguments(args: impl Serialize) -> Result<String, Error> {
    let json = serde_json::to_string(&args).map_err(|error| Error::new(ErrorKind::Conversion, error))?;
    match json.as_bytes() {
        b"null" => Ok("[]".into()),
        [b'[', ..] => Ok(json),
        _ => Err(Error::new(
            ErrorKind::Conversion,
            "arguments are a tuple: for a single one, write `(value,)`",
        )),
    }
}

/// Calls a function of embed.js.
fn helper<'js, T: FromJs<'js>>(ctx: &Ctx<'js>, name: &str, args: impl IntoArgs<'js>) -> rquickjs::Result<T> {
    host::require(ctx, "internal/embed")?.get::<Object>()?.get::<_, Function>(name)?.call(args)
}
