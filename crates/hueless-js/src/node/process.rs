//! The native half of `process`.

use std::env::{self, consts};
use std::io::{self, IsTerminal};

use rquickjs::function::{Func, Opt};
use rquickjs::{Ctx, Exception, Function, Object, Persistent, Result, Value};

use super::modules::raw::with_bytes;
use crate::host::{self, Stream};

/// Packages choose what to use by this. It is the first Node 20 whose `require` loads ES modules, as ours does.
const NODE_VERSION: &str = "20.19.0";

pub(super) fn binding<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let binding = Object::new(ctx.clone())?;
    binding.set("facts", facts(ctx)?)?;
    binding.set("env", Func::from(variables))?;
    binding.set("cwd", Func::from(cwd))?;
    binding.set("now", Func::from(now))?;
    binding.set("exit", Func::from(exit))?;
    binding.set("nextTick", Func::from(next_tick))?;
    binding.set("write", Func::from(write))?;
    binding.set("isTerminal", Func::from(|fd| host::is_terminal(stream(fd))))?;
    Ok(binding)
}

pub(super) fn tty_binding<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    // A script can open no other descriptor.
    let isatty = |fd: Opt<Value<'js>>| match fd.0.and_then(|fd| fd.as_number()) {
        Some(0.0) => host::current().settings.is_program && io::stdin().is_terminal(),
        Some(1.0) => host::is_terminal(Stream::Stdout),
        Some(2.0) => host::is_terminal(Stream::Stderr),
        _ => false,
    };
    let binding = Object::new(ctx.clone())?;
    binding.set("isatty", Func::from(isatty))?;
    Ok(binding)
}

fn facts<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let (host, facts, versions) = (host::current(), Object::new(ctx.clone())?, Object::new(ctx.clone())?);
    versions.set("hueless", env!("CARGO_PKG_VERSION"))?;
    versions.set("node", NODE_VERSION)?;
    facts.set("version", format!("v{NODE_VERSION}"))?;
    facts.set("versions", versions)?;
    facts.set("argv", host.settings.argv.clone())?;
    facts.set("execPath", host.settings.argv.first().cloned())?;
    facts.set("pid", std::process::id())?;
    facts.set("platform", if consts::OS == "macos" { "darwin" } else { consts::OS })?;
    let arch = match consts::ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        other => other,
    };
    facts.set("arch", arch)?;
    Ok(facts)
}

fn variables(ctx: Ctx<'_>) -> Result<Object<'_>> {
    let variables = Object::new(ctx)?;
    for (name, value) in &host::current().settings.env {
        variables.set(name, value)?;
    }
    Ok(variables)
}

fn cwd(ctx: Ctx<'_>) -> Result<String> {
    let directory = env::current_dir();
    let directory =
        directory.map_err(|error| host::throw(&ctx, "ENOENT", &format!("no working directory: {error}")))?;
    Ok(directory.to_string_lossy().into_owned())
}

/// Milliseconds since the engine started, on the loop's clock, which a test may have made virtual.
pub(super) fn now() -> f64 {
    let host = host::current();
    host.event_loop.update_time();
    (host.event_loop.now() - host.started).as_nanos() as f64 / 1e6
}

fn exit(ctx: Ctx<'_>, code: i32) -> Result<()> {
    // An internal error passes every `catch` and `finally`.
    let unwind = Exception::throw_internal(&ctx, "process.exit");
    host::current().exit(code);
    Err(unwind)
}

fn next_tick(callback: Persistent<Function<'static>>) {
    host::current().event_loop.next_tick(move || {
        host::current().call(|ctx| callback.restore(ctx)?.call::<_, ()>(()));
    });
}

fn stream(fd: i32) -> Stream {
    if fd == 1 { Stream::Stdout } else { Stream::Stderr }
}

fn write(fd: i32, chunk: Value<'_>) -> Result<()> {
    match chunk.as_string() {
        Some(text) => host::write(stream(fd), host::text(text)?.as_bytes()),
        None => with_bytes(&chunk.get()?, |bytes| host::write(stream(fd), bytes)),
    }
    Ok(())
}
