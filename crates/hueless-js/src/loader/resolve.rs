//! From what a script asks for to a built-in module or a file.

use std::path::{self, Path, PathBuf};

use oxc_resolver::{FileSystem, FileSystemOs, ResolveError, ResolveOptions, ResolverGeneric};
use rquickjs::{Ctx, Result};

use super::files::GrantedFiles;
use crate::host::{self, Access};
use crate::node;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum By {
    Import,
    Require,
}

thread_local! {
    // Made at first use, so a script that imports no file never pays for them.
    static FOR_IMPORT: ResolverGeneric<GrantedFiles> = resolver("import");
    static FOR_REQUIRE: ResolverGeneric<GrantedFiles> = resolver("require");
}

fn resolver<F: FileSystem + 'static>(condition: &str) -> ResolverGeneric<F> {
    let strings = |items: &[&str]| items.iter().map(ToString::to_string).collect();
    ResolverGeneric::new(ResolveOptions {
        condition_names: strings(&["node", condition]),
        extensions: strings(&[".js", ".json", ".ts"]),
        // TypeScript has imports name the file that its compiler would write.
        extension_alias: [[".js", ".ts"], [".mjs", ".mts"], [".cjs", ".cts"]]
            .map(|pair| (pair[0].to_owned(), strings(&pair)))
            .into(),
        builtin_modules: true,
        node_path: false,
        ..ResolveOptions::default()
    })
}

/// The file that a command line means: its extension may be left off, and it may be a package's directory.
pub(super) fn entry(path: &Path) -> PathBuf {
    let found = || {
        let path = path::absolute(path).ok()?;
        resolver::<FileSystemOs>("require").resolve("/", path.to_str()?).ok().map(|it| it.into_path_buf())
    };
    let file = if path.is_file() { path.canonicalize().ok() } else { found() };
    file.unwrap_or_else(|| path.to_owned())
}

/// `node:name`, or an absolute path that the script may read.
pub(super) fn resolve(ctx: &Ctx<'_>, from: &str, name: &str, by: By) -> Result<String> {
    let bare = name.strip_prefix("node:").unwrap_or(name);
    if node::public_names().contains(&bare) {
        return Ok(format!("node:{bare}"));
    }
    let from = path::absolute(from).unwrap_or_else(|_| from.into());
    let directory = from.parent().unwrap_or(&from);
    let url = path_of_url(name);
    let wanted = url.as_deref().unwrap_or(name);
    let resolver = if by == By::Import { &FOR_IMPORT } else { &FOR_REQUIRE };
    let found = resolver.with(|resolver| {
        // The resolver takes stack for each part of a path.
        if wanted.len() > host::LONGEST_PATH {
            return Err(ResolveError::NotFound(String::new()));
        }
        resolver.resolve(directory, wanted).or_else(|_| {
            // The script may have written the file since the resolver last looked.
            resolver.clear_cache();
            resolver.resolve(directory, wanted)
        })
    });
    let not_found = if by == By::Import { "ERR_MODULE_NOT_FOUND" } else { "MODULE_NOT_FOUND" };
    let (code, cause) = match found {
        Ok(found) => {
            // A refusal names what was asked for, since where a link leads is not the script's to know.
            return match host::check_path(ctx, found.path(), Access::Read) {
                Ok(file) => Ok(file.path().to_string_lossy().into_owned()),
                Err(_) => Err(refusal(ctx, name)),
            };
        }
        Err(ResolveError::Builtin { resolved, .. }) => return unsupported(ctx, &resolved),
        Err(_) if name.starts_with("node:") => return unsupported(ctx, name),
        Err(ResolveError::NotFound(_) | ResolveError::ExtensionAlias(..)) => (not_found, String::new()),
        Err(error @ ResolveError::PackagePathNotExported { .. }) => {
            ("ERR_PACKAGE_PATH_NOT_EXPORTED", format!(": {error}"))
        }
        Err(ResolveError::Json(error)) => {
            ("ERR_INVALID_PACKAGE_CONFIG", format!(": {}: {error}", error.path.display()))
        }
        Err(error) => (not_found, format!(": {error}")),
    };
    // Nor is it the script's to know what is missing in a place that it may not read.
    host::check_path(ctx, &directory.join(wanted), Access::Read).map_err(|_| refusal(ctx, name))?;
    Err(host::throw(ctx, code, &format!("Cannot find module '{name}' from {}{cause}", from.display())))
}

fn refusal(ctx: &Ctx<'_>, name: &str) -> rquickjs::Error {
    ctx.catch();
    host::throw(
        ctx,
        "ERR_ACCESS_DENIED",
        &format!("Access denied: this script was not allowed to load '{name}'"),
    )
}

fn unsupported(ctx: &Ctx<'_>, name: &str) -> Result<String> {
    let names = node::public_names();
    // A package's `imports` may lead to a module that we do have.
    if names.contains(&name.trim_start_matches("node:")) {
        return Ok(name.to_owned());
    }
    let message = format!("hueless does not have the module '{name}'. It has {}", names.join(", "));
    Err(host::throw(ctx, "ERR_UNKNOWN_BUILTIN_MODULE", &message))
}

const ESCAPED: &percent_encoding::AsciiSet =
    &percent_encoding::CONTROLS.add(b' ').add(b'"').add(b'#').add(b'%').add(b'?').add(b'\\');

pub(super) fn url_of_path(file: &str) -> String {
    format!("file://{}", percent_encoding::utf8_percent_encode(file, ESCAPED))
}

pub(super) fn path_of_url(url: &str) -> Option<String> {
    Some(percent_encoding::percent_decode_str(url.strip_prefix("file://")?).decode_utf8_lossy().into_owned())
}
