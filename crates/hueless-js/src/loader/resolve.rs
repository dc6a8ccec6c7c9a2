//! From what a script asks for to a built-in module or a file.

use std::path::{self, Path, PathBuf};

use oxc_resolver::{FileSystem, FileSystemOs, ResolveError, ResolveOptions, ResolverGeneric};
use rquickjs::{Ctx, Result};

use super::files::GrantedFiles;
use super::url::{self, BadUrl};
use crate::host::{self, Access};
use crate::node;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum By {
    Import,
    Require,
}

const EXTENSIONS: [&str; 3] = [".js", ".json", ".ts"];

thread_local! {
    // Made at first use, so a script that imports no file never pays for them.
    static FOR_IMPORT: ResolverGeneric<GrantedFiles> = resolver("import");
    static FOR_REQUIRE: ResolverGeneric<GrantedFiles> = resolver("require");
}

fn resolver<F: FileSystem + 'static>(condition: &str) -> ResolverGeneric<F> {
    let strings = |items: &[&str]| items.iter().map(ToString::to_string).collect();
    ResolverGeneric::new(ResolveOptions {
        condition_names: strings(&["node", condition, "module-sync"]),
        extensions: strings(&EXTENSIONS),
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
pub(super) fn entry(path: &Path) -> std::result::Result<PathBuf, String> {
    if path.is_file() {
        return path.canonicalize().map_err(|error| error.to_string());
    }
    let absolute = path::absolute(path).map_err(|error| error.to_string())?;
    match find(&resolver::<FileSystemOs>("require"), Path::new("/"), &absolute.to_string_lossy()) {
        Err(ResolveError::Json(error)) => Err(format!("{}: {}", error.path.display(), error.message)),
        found => Ok(found.unwrap_or(absolute)),
    }
}

/// The resolver takes `?` and `#` for the start of a query or a fragment, but here they are part of a path.
fn find<F: FileSystem + 'static>(
    resolver: &ResolverGeneric<F>,
    directory: &Path,
    wanted: &str,
) -> std::result::Result<PathBuf, ResolveError> {
    let not_found = || ResolveError::NotFound(wanted.into());
    let has_marks = |path: &str| path.contains(['?', '#']);
    let is_path = ["/", "./", "../"].iter().any(|start| wanted.starts_with(start));
    // The resolver takes stack for each part of a path.
    if wanted.len() > host::LONGEST_PATH {
        return Err(not_found());
    }
    if !is_path || !has_marks(wanted) {
        let found = resolver.resolve(directory, wanted)?;
        let is_cut_short = has_marks(wanted.trim_start_matches('#')) && found.full_path() != found.path();
        return if is_cut_short { Err(not_found()) } else { Ok(found.into_path_buf()) };
    }
    let (files, whole) = (F::new(), directory.join(wanted));
    let mut candidates = [""].iter().chain(&EXTENSIONS).map(|end| directory.join(format!("{wanted}{end}")));
    if let Some(file) = candidates.find(|path| files.metadata(path).is_ok_and(|it| it.is_file())) {
        return files.canonicalize(&file).map_err(|_| not_found());
    }
    let (parent, name) = match wanted.rsplit_once('/') {
        Some((parent, name)) if !has_marks(name) => (directory.join(parent), name),
        _ => (whole, ""),
    };
    let parent = files.canonicalize(&parent).map_err(|_| not_found())?;
    Ok(resolver.resolve(parent, &format!("./{name}"))?.into_path_buf())
}

/// `node:name`, a `data:` URL, or the [name](url) of a file that the script may read.
pub(super) fn resolve(ctx: &Ctx<'_>, from: &str, name: &str, by: By) -> Result<String> {
    let bare = name.strip_prefix("node:").unwrap_or(name);
    if node::public_names().contains(&bare) {
        return Ok(format!("node:{bare}"));
    }
    let (wanted, suffix) = match (by, url::scheme(name)) {
        (_, Some("node")) => return unsupported(ctx, name),
        (By::Import, Some("data")) => return Ok(name.into()),
        (By::Import, None) if from.starts_with("data:") => {
            return Err(refuse_url(
                ctx,
                name,
                ("ERR_UNSUPPORTED_RESOLVE_REQUEST", "a data: URL has no directory"),
            ));
        }
        (By::Import, _) | (_, Some("file")) => url::parse(name).map_err(|bad| refuse_url(ctx, name, bad))?,
        (By::Require, _) => (name.into(), ""),
    };
    let from = url::file_of_name(from);
    let from = path::absolute(&from).unwrap_or_else(|_| from.into());
    let directory = from.parent().unwrap_or(&from);
    let resolver = if by == By::Import { &FOR_IMPORT } else { &FOR_REQUIRE };
    let found = resolver.with(|resolver| {
        find(resolver, directory, &wanted).or_else(|_| {
            // The script may have written the file since the resolver last looked.
            resolver.clear_cache();
            find(resolver, directory, &wanted)
        })
    });
    let not_found = if by == By::Import { "ERR_MODULE_NOT_FOUND" } else { "MODULE_NOT_FOUND" };
    let (code, cause) = match found {
        Ok(found) => {
            // A refusal names what was asked for, since where a link leads is not the script's to know.
            let file = host::check_path(ctx, &found, Access::Read).map_err(|_| refusal(ctx, name))?;
            let file = file.path().to_string_lossy();
            return Ok(if suffix.is_empty() { file.into_owned() } else { url::url_of_name(&file) + suffix });
        }
        Err(ResolveError::Builtin { resolved, .. }) => return unsupported(ctx, &resolved),
        Err(ResolveError::NotFound(_) | ResolveError::ExtensionAlias(..)) => (not_found, String::new()),
        Err(error @ ResolveError::PackagePathNotExported { .. }) => {
            ("ERR_PACKAGE_PATH_NOT_EXPORTED", format!(": {error}"))
        }
        Err(error @ ResolveError::PackageImportNotDefined(..)) => {
            ("ERR_PACKAGE_IMPORT_NOT_DEFINED", format!(": {error}"))
        }
        Err(error @ ResolveError::InvalidPackageTarget(..)) => {
            ("ERR_INVALID_PACKAGE_TARGET", format!(": {error}"))
        }
        Err(error @ ResolveError::InvalidPackageConfig(..)) => {
            ("ERR_INVALID_PACKAGE_CONFIG", format!(": {error}"))
        }
        Err(ResolveError::Json(error)) => {
            ("ERR_INVALID_PACKAGE_CONFIG", format!(": {}: {}", error.path.display(), error.message))
        }
        Err(error) => (not_found, format!(": {error}")),
    };
    // Nor is it the script's to know what is missing in a place that it may not read.
    host::check_path(ctx, &directory.join(wanted), Access::Read).map_err(|_| refusal(ctx, name))?;
    Err(host::throw(ctx, code, &format!("Cannot find module '{name}' from {}{cause}", from.display())))
}

pub(super) fn refuse_url(ctx: &Ctx<'_>, url: &str, (code, cause): BadUrl) -> rquickjs::Error {
    host::throw(ctx, code, &format!("Cannot use '{url:.200}': {cause}"))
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
