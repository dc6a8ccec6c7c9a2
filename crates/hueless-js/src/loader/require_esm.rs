//! `require` of an ES module, through a module that is made up to import it.

use rquickjs::function::This;
use rquickjs::{Ctx, Function, Object, Result, Value};

use super::{esm, graph, url};
use crate::host;

pub(super) fn load<'js>(ctx: &Ctx<'js>, file: &str) -> Result<Value<'js>> {
    let specifier = serde_json::Value::from(url::url_of_name(file));
    let importer = evaluate(ctx, file, format!("export * as all from {specifier};"))?;
    let all: Object = importer.get("all")?;
    if all.contains_key("module.exports")? {
        return all.get("module.exports");
    }
    if !all.contains_key("default")? || all.contains_key("__esModule")? {
        return Ok(all.into_value());
    }
    // By this mark, code that was compiled to CommonJS knows where the default export is.
    let marked = format!("export * from {specifier}; export {{ default }} from {specifier};");
    evaluate(ctx, file, marked + "export const __esModule = true;").map(Object::into_value)
}

fn evaluate<'js>(ctx: &Ctx<'js>, file: &str, text: String) -> Result<Object<'js>> {
    let module = esm::declare(ctx, "node:internal/require", text, false)?;
    if graph::leads_to_a_running_module(file) {
        let message = format!("Cannot require() ES Module {file} in a cycle: use import()");
        return Err(host::throw(ctx, "ERR_REQUIRE_CYCLE_MODULE", &message));
    }
    let (module, end) = graph::nested(|| module.eval())?;
    // A failure is thrown here, so it must not also be an unhandled rejection.
    end.catch()?.call::<_, ()>((This(end.clone()), Function::new(ctx.clone(), || ())?))?;
    let Some(outcome) = end.result::<()>() else {
        let message = format!("{file} or one of its imports has a top-level await: use import()");
        return Err(host::throw(ctx, "ERR_REQUIRE_ASYNC_MODULE", &message));
    };
    outcome.and_then(|()| module.namespace())
}
