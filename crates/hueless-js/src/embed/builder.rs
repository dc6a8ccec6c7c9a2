//! The settings of an embedded engine.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Engine;
use super::functions::HostFunction;
use crate::host::{self, Grants, Limits, Output, Settings};
use crate::{Error, Stream};

/// Sets up an [`Engine`]. Unless granted here, a script has no files, no network and no environment.
///
/// ```
/// use hueless::prelude::*;
/// use hueless_js::{Engine, ErrorKind};
///
/// let engine = Engine::builder().env("SHOP", "tea").memory_limit(4 << 20).build()?;
/// assert_eq!(engine.eval::<String>("process.env.SHOP").wait()?, "tea");
/// let error = engine.eval::<()>("new Uint8Array(1e9)").wait().unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::MemoryLimit);
/// # Ok::<(), hueless_js::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct Builder {
    limits: Limits,
    read: Vec<PathBuf>,
    write: Vec<PathBuf>,
    net: Vec<String>,
    env: Vec<(String, String)>,
    output: Option<Output>,
    functions: Vec<HostFunction>,
}

impl Builder {
    /// Offers a blocking-style function as a global that returns a promise. Each call is a task, as from
    /// [`hueless::go`].
    ///
    /// It takes its arguments as a tuple. An `Err` or a panic rejects the promise. If the script adds an
    /// `AbortSignal` as a last argument, aborting that cancels the task, and so does the end of the engine.
    pub fn function<A, T, E>(
        mut self,
        name: impl Into<String>,
        function: impl Fn(A) -> Result<T, E> + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + Send + 'static,
        T: Serialize,
        E: fmt::Display,
    {
        self.functions.push(HostFunction::blocking_style(name.into(), function));
        self
    }

    /// As [`function`](Self::function), for an async one. Each call is a task, as from [`hueless::spawn`].
    pub fn async_function<A, T, E, F>(
        mut self,
        name: impl Into<String>,
        function: impl Fn(A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + Send + 'static,
        T: Serialize,
        E: fmt::Display,
        F: Future<Output = Result<T, E>> + Send,
    {
        self.functions.push(HostFunction::asynchronous(name.into(), function));
        self
    }

    /// Stops the engine if its heap would pass `bytes`, which is at least 1 MiB. By default there is no limit.
    pub fn memory_limit(mut self, bytes: usize) -> Self {
        self.limits.memory = Some(bytes);
        self
    }

    /// Throws a `RangeError` in a script whose stack would pass `bytes`: from 256 KiB to 16 MiB, by default 8.
    pub fn stack_limit(mut self, bytes: usize) -> Self {
        self.limits.stack = bytes;
        self
    }

    /// Stops the engine if one callback, with the next-ticks and promise jobs that follow from it, runs for
    /// longer than `limit`. By default there is no limit.
    ///
    /// Waiting does not count. To bound a whole call, make it under a deadline.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.limits.time = Some(limit);
        self
    }

    /// Lets scripts read and import this file, or all that is under this directory.
    pub fn allow_read(mut self, path: impl Into<PathBuf>) -> Self {
        self.read.push(path.into());
        self
    }

    /// Lets scripts write this file, or all that is under this directory.
    pub fn allow_write(mut self, path: impl Into<PathBuf>) -> Self {
        self.write.push(path.into());
        self
    }

    /// Lets scripts connect to and listen on `HOST` or `HOST:PORT`. Names are compared, not looked up.
    pub fn allow_net(mut self, address: impl Into<String>) -> Self {
        self.net.push(address.into());
        self
    }

    /// Adds a variable to `process.env`.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Takes what scripts print, in place of the process's own output. It runs on the engine's thread, so
    /// it must not wait. If it panics, the engine stops.
    pub fn on_output(mut self, output: impl Fn(Stream, &str) + Send + 'static) -> Self {
        self.output = Some(Box::new(output));
        self
    }

    /// Starts the engine's thread, in the current runtime.
    ///
    /// # Errors
    /// [`Setup`](crate::ErrorKind::Setup), if a limit is out of range, a grant cannot be used, or the system
    /// refuses a thread.
    pub fn build(self) -> Result<Engine, Error> {
        let Self { limits, read, write, net, env, output, functions } = self;
        limits.check()?;
        let grants = Grants::new(&read, &write, &net)?;
        let settings = Settings { grants, limits, env, output, ..Settings::default() };
        let started = host::start(settings, |ctx| functions.into_iter().try_for_each(|it| it.offer(ctx)))?;
        Ok(Engine::from_started(started))
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { limits, read, write, net, .. } = self;
        let mut fields = f.debug_struct("Builder");
        fields.field("limits", limits).field("read", read).field("write", write).field("net", net);
        fields.finish_non_exhaustive()
    }
}
