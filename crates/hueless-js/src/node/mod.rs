//! What a script finds of Node.

mod modules;
mod process;
mod timers;

use rquickjs::context::EvalOptions;
use rquickjs::{Array, Ctx, Function, Object, Result, Value};

use crate::host;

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

/// The modules that the host itself needs.
static CORE: &[Builtin] = &[
    Builtin { name: "process", source: include_str!("process.js"), binding: Some(process::binding) },
    Builtin { name: "timers", source: include_str!("timers/timers.js"), binding: Some(timers::binding) },
    Builtin { name: "perf_hooks", source: "exports.performance = performance;", binding: None },
    Builtin { name: "module", source: include_str!("module.js"), binding: Some(crate::loader::binding) },
    Builtin { name: "internal/embed", source: include_str!("../embed/embed.js"), binding: None },
];

static CORE_GLOBALS: &[Global] = &[
    Global { name: "process", module: "process", export: None },
    Global { name: "setTimeout", module: "timers", export: Some("setTimeout") },
    Global { name: "setInterval", module: "timers", export: Some("setInterval") },
    Global { name: "setImmediate", module: "timers", export: Some("setImmediate") },
    Global { name: "clearTimeout", module: "timers", export: Some("clearTimeout") },
    Global { name: "clearInterval", module: "timers", export: Some("clearInterval") },
    Global { name: "clearImmediate", module: "timers", export: Some("clearImmediate") },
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
