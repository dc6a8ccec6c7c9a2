//! `import`: of ES modules, and of the other kinds through a module that is made up for each.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;
use std::path::Path;

use rquickjs::function::Func;
use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Ctx, Module, Result, Value};

use super::resolve::{By, resolve, url_of_path};
use super::source::{self, Compiled};
use super::{exports, parser};
use crate::host;

pub(super) struct Hooks;

impl Resolver for Hooks {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        from: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        resolve(ctx, from, name, By::Import)
    }
}

impl Loader for Hooks {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        file: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js>> {
        if file.starts_with("node:") {
            let exports = host::require(ctx, file)?;
            let names = exports.as_object().into_iter().flat_map(|it| it.keys()).collect::<Result<_>>()?;
            return facade(ctx, file, &names, |ctx, file| host::require(ctx, file));
        }
        let mut names = BTreeSet::new();
        match source::compile(ctx, file, source::read(ctx, file)?)? {
            Compiled::Module(text) => return declare(ctx, file, text, false),
            Compiled::CommonJs(_, text) => find_names(ctx, file, &text, &mut names, &mut HashSet::new())?,
            Compiled::Json(_) => {}
        }
        facade(ctx, file, &names, |ctx, file| host::current().internal(ctx, "importCommonJs", (file,)))
    }
}

pub(super) fn declare<'js>(ctx: &Ctx<'js>, file: &str, text: String, is_main: bool) -> Result<Module<'js>> {
    let module = Module::declare(ctx.clone(), file, text)?;
    let meta = module.meta()?;
    meta.set("url", url_of_path(file))?;
    meta.set("filename", file)?;
    meta.set("dirname", Path::new(file).parent().and_then(Path::to_str))?;
    meta.set("main", is_main)?;
    let from = file.to_owned();
    let resolve = move |ctx: Ctx<'js>, name: String| {
        resolve(&ctx, &from, &name, By::Import)
            .map(|it| if it.starts_with('/') { url_of_path(&it) } else { it })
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
    let module = Module::declare(ctx.clone(), file, text)?;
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
    let found = parser::run(text, exports::scan).unwrap_or_default();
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
