//! What a script finds of Node.

mod children;
mod modules;
mod process;
mod signals;
mod timers;
mod workers;

use rquickjs::context::EvalOptions;
use rquickjs::{Array, Ctx, Function, Object, Result, Value};

use crate::{host, loader};

pub(crate) type Binding = for<'js> fn(&Ctx<'js>) -> Result<Object<'js>>;

/// A module of ours. Nothing of it is parsed before it is required.
pub(crate) struct Builtin {
    pub(crate) name: &'static str,
    /// The body of a strict `function (exports, require, module, binding)`.
    pub(crate) source: &'static str,
    pub(crate) binding: Option<Binding>,
}

/// A global that loads its module when it is first read.
pub(crate) struct Global {
    pub(crate) name: &'static str,
    pub(crate) module: &'static str,
    /// `None` for the module itself.
    pub(crate) export: Option<&'static str>,
}

impl Builtin {
    const fn script(name: &'static str, source: &'static str) -> Self {
        Self { name, source, binding: None }
    }

    const fn bound(name: &'static str, source: &'static str, binding: Binding) -> Self {
        Self { name, source, binding: Some(binding) }
    }
}

/// The modules that are made of the host itself: its loop, its loader, its threads and its process.
static CORE: &[Builtin] = &[
    Builtin::script("child_process", include_str!("children/child_process.js")),
    Builtin::bound("module", include_str!("module.js"), loader::binding),
    Builtin::script("perf_hooks", "exports.performance = performance;"),
    Builtin::bound("process", include_str!("process.js"), process::binding),
    Builtin::bound("timers", include_str!("timers/timers.js"), timers::binding),
    Builtin::bound("tty", "exports.isatty = binding.isatty;", process::tty_binding),
    Builtin::script("worker_threads", include_str!("workers/worker_threads.js")),
    Builtin::bound("internal/atomics", include_str!("workers/atomics.js"), workers::atomics::binding),
    Builtin::script("internal/children/child", include_str!("children/child.js")),
    Builtin::script("internal/children/exec", include_str!("children/exec.js")),
    Builtin::bound("internal/children/native", "module.exports = binding;", children::binding),
    Builtin::script("internal/children/plan", include_str!("children/plan.js")),
    Builtin::script("internal/children/reader", include_str!("children/reader.js")),
    Builtin::script("internal/children/sync", include_str!("children/sync.js")),
    Builtin::script("internal/children/writer", include_str!("children/writer.js")),
    Builtin::script("internal/embed", include_str!("../embed/embed.js")),
    Builtin::bound("internal/options", include_str!("options.js"), loader::binding),
    Builtin::bound("internal/signals", include_str!("signals.js"), signals::binding),
    Builtin::script("internal/warning", include_str!("warning.js")),
    Builtin::script("internal/workers/clone", include_str!("workers/clone.js")),
    Builtin::script("internal/workers/end", include_str!("workers/end.js")),
    Builtin::script("internal/workers/failure", include_str!("workers/failure.js")),
    Builtin::bound("internal/workers/native", "module.exports = binding;", workers::binding),
    Builtin::script("internal/workers/ports", include_str!("workers/ports.js")),
    Builtin::script("internal/workers/state", include_str!("workers/state.js")),
    Builtin::script("internal/workers/worker", include_str!("workers/worker.js")),
];

static CORE_GLOBALS: &[Global] = &[
    Global { name: "process", module: "process", export: None },
    Global { name: "setTimeout", module: "timers", export: Some("setTimeout") },
    Global { name: "setInterval", module: "timers", export: Some("setInterval") },
    Global { name: "setImmediate", module: "timers", export: Some("setImmediate") },
    Global { name: "clearTimeout", module: "timers", export: Some("clearTimeout") },
    Global { name: "clearInterval", module: "timers", export: Some("clearInterval") },
    Global { name: "clearImmediate", module: "timers", export: Some("clearImmediate") },
    Global { name: "structuredClone", module: "internal/workers/clone", export: Some("structuredClone") },
    Global { name: "MessageChannel", module: "internal/workers/ports", export: Some("MessageChannel") },
    Global { name: "MessageEvent", module: "internal/workers/ports", export: Some("MessageEvent") },
    Global { name: "MessagePort", module: "internal/workers/ports", export: Some("MessagePort") },
];

fn builtins() -> impl Iterator<Item = &'static Builtin> {
    CORE.iter().chain(modules::BUILTINS)
}

/// The modules that scripts may ask for.
pub(crate) fn public_names() -> Vec<&'static str> {
    let mut names: Vec<_> =
        builtins().map(|it| it.name).filter(|name| !name.starts_with("internal/")).collect();
    names.sort_unstable();
    names
}

/// Sets up the globals, and gives the functions that the host calls.
pub(crate) fn bootstrap<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let globals = Array::new(ctx.clone())?;
    for (index, global) in CORE_GLOBALS.iter().chain(modules::GLOBALS).enumerate() {
        globals.set(index, vec![Some(global.name), Some(global.module), global.export])?;
    }
    let load = Function::new(ctx.clone(), load)?;
    let now = Function::new(ctx.clone(), process::now)?;
    compile(ctx, "node:internal/bootstrap", "load, globals, now", include_str!("bootstrap.js"))?
        .call((load, globals, now))
}

pub(crate) fn require<'js>(ctx: &Ctx<'js>, builtin: &str) -> Result<Value<'js>> {
    host::current().internal(ctx, "require", (builtin,))
}

fn load<'js>(ctx: Ctx<'js>, name: String, module: Object<'js>, require: Function<'js>) -> Result<()> {
    let Some(builtin) = builtins().find(|builtin| builtin.name == name) else {
        return Err(host::throw(
            &ctx,
            "ERR_UNKNOWN_BUILTIN_MODULE",
            &format!("No such built-in module: {name}"),
        ));
    };
    let binding = builtin.binding.map(|binding| binding(&ctx)).transpose()?;
    let body = compile(&ctx, &format!("node:{name}"), "exports, require, module, binding", builtin.source)?;
    body.call((module.get::<_, Value>("exports")?, require, module, binding))
}

fn compile<'js>(ctx: &Ctx<'js>, file: &str, parameters: &str, body: &str) -> Result<Function<'js>> {
    let mut options = EvalOptions::default();
    options.filename = Some(file.into());
    ctx.eval_with_options(format!("(function ({parameters}) {{{body}\n}})"), options)
}
