//! The settings of an embedded engine.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Engine;
use super::functions::HostFunction;
use crate::host::{self, Grants, Limits, Output, Settings};
use crate::{Error, Stream};

/// Sets up an [`Engine`]. Unless granted here, a script has no files, network, child processes or environment.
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
#[must_use]
pub struct Builder {
    limits: Limits,
    read: Vec<PathBuf>,
    write: Vec<PathBuf>,
    net: Vec<String>,
    run: Vec<PathBuf>,
    env: Vec<(String, String)>,
    output: Option<Output>,
    functions: Vec<HostFunction>,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            limits: Limits::embedded(),
            read: Vec::new(),
            write: Vec::new(),
            net: Vec::new(),
            run: Vec::new(),
            env: Vec::new(),
            output: None,
            functions: Vec::new(),
        }
    }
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

    /// Stops the engine if its heap would pass `bytes`: at least 1 MiB, by default 512. `usize::MAX` lifts the limit.
    ///
    /// Its workers' heaps count too, as do shared buffers and messages that wait to be read.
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
    /// It holds in workers too. Time between callbacks does not count, but a call that blocks, such as
    /// `Atomics.wait` or `execSync`, does. To bound a whole call, make it under a deadline.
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

    /// Lets scripts start this program, with any arguments. A name is looked up in the host's `PATH` by
    /// [`build`](Self::build). `exec` needs `/bin/sh`, which can start any other.
    ///
    /// The program itself is bound by no grant or limit. It is killed when the engine ends.
    pub fn allow_run(mut self, program: impl Into<PathBuf>) -> Self {
        self.run.push(program.into());
        self
    }

    /// Adds a variable to `process.env`.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Takes what scripts print, in place of the process's own output. It runs on the thread of the engine or
    /// of a worker, one call at a time, so it must not wait. If it panics, the engine stops.
    pub fn on_output(mut self, output: impl Fn(Stream, &str) + Send + 'static) -> Self {
        self.output = Some(Arc::new(Mutex::new(output)));
        self
    }

    /// Starts the engine's thread, in the current runtime.
    ///
    /// # Errors
    /// [`Setup`](crate::ErrorKind::Setup), if a limit is out of range, a grant cannot be used, or the system
    /// refuses a thread.
    pub fn build(self) -> Result<Engine, Error> {
        let Self { limits, read, write, net, run, env, output, functions } = self;
        limits.check()?;
        let grants = Arc::new(Grants::new(&read, &write, &net, &run)?);
        let settings = Settings { grants, limits, env, output, ..Settings::default() };
        let started = host::start(settings, |ctx| functions.into_iter().try_for_each(|it| it.offer(ctx)))?;
        Ok(Engine::from_started(started))
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { limits, read, write, net, run, .. } = self;
        let mut fields = f.debug_struct("Builder");
        fields.field("limits", limits).field("read", read).field("write", write).field("net", net);
        fields.field("run", run).finish_non_exhaustive()
    }
}
