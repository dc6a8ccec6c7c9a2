//! `import`: of ES modules, and of the other kinds through a module that is made up for each.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;
use std::path::Path;

use rquickjs::function::Func;
use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Ctx, Function, Module, Result, Value};

use super::resolve::{By, resolve};
use super::source::{self, Compiled};
use super::{exports, graph, parser, url, wrapper};
use crate::host;

pub(super) struct Hooks;

impl Resolver for Hooks {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        from: &str,
        name: &str,
        attributes: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        let found = resolve(ctx, from, name, By::Import)?;
        attributes.map(|attributes| check_attributes(ctx, &found, &attributes)).transpose()?;
        graph::note_import(from, &found);
        Ok(found)
    }
}

fn check_attributes(ctx: &Ctx<'_>, name: &str, attributes: &ImportAttributes<'_>) -> Result<()> {
    let is_json = name.starts_with("data:application/json") || url::file_of_name(name).ends_with(".json");
    for key in attributes.keys() {
        let key = key?;
        let value = attributes.get(&key)?.unwrap_or_default();
        let (code, cause) = match (&*key, &*value) {
            ("type", "json") if is_json => continue,
            ("type", "json") => ("ERR_IMPORT_ASSERTION_TYPE_FAILED", "it is not JSON"),
            ("type", _) => ("ERR_IMPORT_ASSERTION_TYPE_UNSUPPORTED", "the only type is json"),
            _ => ("ERR_IMPORT_ATTRIBUTE_UNSUPPORTED", "the only attribute is type"),
        };
        return Err(host::throw(ctx, code, &format!("Cannot import {name} with {key}: {value:?}: {cause}")));
    }
    Ok(())
}

impl Loader for Hooks {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js>> {
        if name.starts_with("node:") {
            let exports = host::require(ctx, name)?;
            let names = exports.as_object().into_iter().flat_map(|it| it.keys()).collect::<Result<_>>()?;
            return facade(ctx, name, &names, |ctx, name| host::require(ctx, name));
        }
        let (file, mut names) = (url::file_of_name(name), BTreeSet::new());
        match source::load(ctx, name)? {
            Compiled::Module(text) => return declare(ctx, name, text, false),
            Compiled::CommonJs(_, text) => find_names(ctx, &file, &text, &mut names, &mut HashSet::new())?,
            // Only JSON with a plain path is shared with `require`.
            Compiled::Json(value) if !name.starts_with('/') => {
                let module = declare(ctx, name, "export default import.meta.value;".into(), false)?;
                return module.meta()?.set("value", value).map(|()| module);
            }
            Compiled::Json(_) => {}
        }
        facade(ctx, name, &names, |ctx, name| {
            host::current().internal(ctx, "importCommonJs", (url::file_of_name(name),))
        })
    }
}

pub(super) fn declare<'js>(ctx: &Ctx<'js>, name: &str, text: String, is_main: bool) -> Result<Module<'js>> {
    let number = graph::number_of(name);
    let begin = Function::new(ctx.clone(), move || host::current().running_module.set(Some(number)))?;
    let module = graph::while_declaring(|| wrapper::module(ctx, name, &text, begin))?;
    let (meta, file) = (module.meta()?, url::file_of_name(name));
    meta.set("url", url::url_of_name(name))?;
    if file.starts_with('/') {
        meta.set("filename", &file)?;
        meta.set("dirname", Path::new(&file).parent().and_then(Path::to_str))?;
    }
    meta.set("main", is_main)?;
    let resolve = move |ctx: Ctx<'js>, name: String| {
        resolve(&ctx, &file, &name, By::Import).map(|found| url::url_of_name(&found))
    };
    meta.set("resolve", Func::from(resolve))?;
    Ok(module)
}

/// An ES module whose default export is what `load` gives, and whose others are properties of that.
fn facade<'js>(
    ctx: &Ctx<'js>,
    file: &str,
    names: &BTreeSet<String>,
    load: fn(&Ctx<'js>, &str) -> Result<Value<'js>>,
) -> Result<Module<'js>> {
    let mut text = String::from("const all = import.meta.load(); export default all;");
    for (index, name) in names.iter().filter(|name| *name != "default").enumerate() {
        // A getter may load something optional, and throw.
        let name = serde_json::Value::from(name.as_str());
        let _ = write!(
            text,
            "let e{index}; try {{ e{index} = all[{name}]; }} catch {{}} export {{ e{index} as {name} }};"
        );
    }
    let module = declare(ctx, file, text, false)?;
    let file = file.to_owned();
    module.meta()?.set("load", Func::from(move |ctx: Ctx<'js>| load(&ctx, &file)))?;
    Ok(module)
}

fn find_names(
    ctx: &Ctx<'_>,
    file: &str,
    text: &str,
    names: &mut BTreeSet<String>,
    seen: &mut HashSet<String>,
) -> Result<()> {
    // Without the names, the default export still works.
    let found = parser::run(text, false, exports::scan).unwrap_or_default();
    names.extend(found.names);
    for name in found.passed_on {
        let followed = resolve(ctx, file, &name, By::Require).and_then(|other| {
            if other.starts_with("node:") || !seen.insert(other.clone()) {
                return Ok(());
            }
            find_names(ctx, &other, &source::read(ctx, &other)?, names, seen)
        });
        // That `require` may be on a branch that is never taken. If not, it will fail when it runs.
        if followed.is_err() {
            ctx.catch();
        }
    }
    Ok(())
}
