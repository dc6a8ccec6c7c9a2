//! Finding, reading and compiling scripts.

mod esm;
mod exports;
mod files;
mod parser;
mod resolve;
mod source;
mod wrapper;

use std::fs;
use std::path::Path;

use rquickjs::function::Func;
use rquickjs::{Ctx, Object, Result, Runtime, Value};

use crate::{Error, ErrorKind, host, node};
use source::Compiled;

pub(crate) fn install(runtime: &Runtime) {
    runtime.set_loader(esm::Hooks, esm::Hooks);
}

/// The real path and the text of a script that the host names, which needs no grant.
pub(crate) fn read_entry(path: &Path) -> std::result::Result<(String, String), Error> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Error::new(ErrorKind::Setup, format_args!("cannot read {}: {cause}", path.display()))
    };
    let file = resolve::entry(path);
    let bytes = fs::read(&file).map_err(|error| refuse(&error))?;
    Ok((file.to_string_lossy().into_owned(), source::decode(bytes)))
}

/// Runs a script. For an ES module, gives the promise of its end.
pub(crate) fn run_entry<'js>(ctx: &Ctx<'js>, file: &str, text: String) -> Result<Value<'js>> {
    Ok(run_entry_for_exports(ctx, file, text)?.0)
}

/// As `run_entry`, and also gives what the script exports.
pub(crate) fn run_entry_for_exports<'js>(
    ctx: &Ctx<'js>,
    file: &str,
    text: String,
) -> Result<(Value<'js>, Value<'js>)> {
    let nothing = Value::new_undefined(ctx.clone());
    match source::compile(ctx, file, text)? {
        Compiled::Json(value) => Ok((nothing, value)),
        Compiled::CommonJs(body, _) => {
            Ok((nothing, host::current().internal(ctx, "runEntry", (file, body))?))
        }
        Compiled::Module(text) => {
            let (module, end) = esm::declare(ctx, file, text, true)?.eval()?;
            host::current().jobs_come_first.set(true);
            Ok((end.into_value(), module.namespace()?.into_value()))
        }
    }
}

/// The native half of `require`.
pub(crate) fn binding<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let binding = Object::new(ctx.clone())?;
    let resolve = |ctx: Ctx<'js>, from: String, name: String| {
        resolve::resolve(&ctx, &from, &name, resolve::By::Require)
    };
    binding.set("resolve", Func::from(resolve))?;
    binding.set("compile", Func::from(compile_for_require))?;
    binding.set("pathOf", Func::from(|file: String| resolve::path_of_url(&file).unwrap_or(file)))?;
    binding.set("builtins", node::public_names())?;
    Ok(binding)
}

/// The module's function, or the value of a JSON file.
fn compile_for_require(ctx: Ctx<'_>, file: String) -> Result<Value<'_>> {
    match source::compile(&ctx, &file, source::read(&ctx, &file)?)? {
        Compiled::Json(value) => Ok(value),
        Compiled::CommonJs(body, _) => Ok(body.into_value()),
        Compiled::Module(_) => {
            let message = format!("{file} is an ES module, which require() cannot load: use import");
            Err(host::throw(&ctx, "ERR_REQUIRE_ESM", &message))
        }
    }
}
