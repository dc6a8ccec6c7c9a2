//! Finding, reading and compiling scripts.

mod effort;
mod esm;
mod exports;
mod files;
mod graph;
mod parser;
mod require_esm;
mod resolve;
mod source;
mod tokens;
mod url;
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
    let file = resolve::entry(path).map_err(|cause| refuse(&cause))?;
    let bytes = fs::read(&file).map_err(|error| refuse(&error))?;
    Ok((file.to_string_lossy().into_owned(), source::decode(bytes)))
}

/// Runs a program's main script, whose failure is an uncaught error.
pub(crate) fn run_main(ctx: &Ctx<'_>, file: &str, text: String) -> Result<()> {
    await_main(ctx, run(ctx, file, source::compile(ctx, file, text)?)?.0)
}

/// As [`run_main`], for a worker's source, of which no package.json has a say.
pub(crate) fn eval_main(ctx: &Ctx<'_>, name: &str, text: String) -> Result<()> {
    await_main(ctx, run(ctx, name, source::compile_javascript(ctx, name, text, None)?)?.0)
}

/// As [`run_main`], for an absolute path or a `data:` URL that a script has given. The grants apply.
pub(crate) fn find_and_run_main(ctx: &Ctx<'_>, name: &str) -> Result<()> {
    let by = if name.starts_with('/') { resolve::By::Require } else { resolve::By::Import };
    let name = resolve::resolve(ctx, name, name, by)?;
    await_main(ctx, run(ctx, &name, source::load(ctx, &name)?)?.0)
}

fn await_main<'js>(ctx: &Ctx<'js>, end: Value<'js>) -> Result<()> {
    host::current().main_is_waiting.set(true);
    host::when_settled(ctx, Ok(end), |ctx, outcome| {
        let host = host::current();
        host.main_is_waiting.set(false);
        if let Err(thrown) = outcome {
            host.uncaught(ctx, thrown, "unhandledRejection");
        }
    })
}

/// Runs a script. Gives the promise of its end if it is an ES module, and what it exports.
pub(crate) fn run_entry_for_exports<'js>(
    ctx: &Ctx<'js>,
    file: &str,
    text: String,
) -> Result<(Value<'js>, Value<'js>)> {
    run(ctx, file, source::compile(ctx, file, text)?)
}

fn run<'js>(ctx: &Ctx<'js>, file: &str, compiled: Compiled<'js>) -> Result<(Value<'js>, Value<'js>)> {
    let nothing = Value::new_undefined(ctx.clone());
    match compiled {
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
    binding.set("requireModule", Func::from(|ctx: Ctx<'js>, file: String| require_esm::load(&ctx, &file)))?;
    let path_of_url = |ctx: Ctx<'js>, url: String| {
        url::parse(&url).map(|(path, _)| path).map_err(|bad| resolve::refuse_url(&ctx, &url, bad))
    };
    binding.set("pathOfUrl", Func::from(path_of_url))?;
    binding.set("builtins", node::public_names())?;
    Ok(binding)
}

/// The module's function, the value of a JSON file, or `undefined` for an ES module.
fn compile_for_require(ctx: Ctx<'_>, file: String) -> Result<Option<Value<'_>>> {
    Ok(match source::load(&ctx, &file)? {
        Compiled::Json(value) => Some(value),
        Compiled::CommonJs(body, _) => Some(body.into_value()),
        Compiled::Module(_) => None,
    })
}
