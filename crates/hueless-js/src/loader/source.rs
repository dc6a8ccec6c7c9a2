//! From a file's bytes to something that the engine can run.

use std::path::Path;

use oxc_resolver::FileSystem;
use rquickjs::{Ctx, Exception, Function, Object, Result, Value};

use super::files::{self, GrantedFiles};
use super::{parser, url, wrapper};
use crate::{host, typescript};

pub(super) enum Compiled<'js> {
    /// The module's function, and its JavaScript.
    CommonJs(Function<'js>, String),
    /// JavaScript that is yet to be declared, since that loads what it imports.
    Module(String),
    Json(Value<'js>),
}

/// Reads and compiles a file or a `data:` URL.
pub(super) fn load<'js>(ctx: &Ctx<'js>, name: &str) -> Result<Compiled<'js>> {
    if !name.starts_with("data:") {
        let file = url::file_of_name(name);
        return compile(ctx, &file, read(ctx, &file)?);
    }
    match url::contents(name).map_err(|bad| super::resolve::refuse_url(ctx, name, bad))? {
        (true, bytes) => parse_json(ctx, name, decode(bytes)).map(Compiled::Json),
        (false, bytes) => Ok(Compiled::Module(decode(bytes))),
    }
}

pub(super) fn read(ctx: &Ctx<'_>, file: &str) -> Result<String> {
    let refuse = |cause: &dyn std::fmt::Display| {
        host::throw(ctx, "ERR_MODULE_NOT_FOUND", &format!("Cannot read {file}: {cause}"))
    };
    let target = host::check_path(ctx, file.as_ref(), host::Access::Read)?;
    files::read(&target).map(decode).map_err(|error| refuse(&error))
}

/// UTF-8, or UTF-16 with a byte-order mark, as PowerShell writes.
pub(super) fn decode(bytes: Vec<u8>) -> String {
    let unit = match bytes[..] {
        [0xFF, 0xFE, ..] => u16::from_le_bytes,
        [0xFE, 0xFF, ..] => u16::from_be_bytes,
        _ => {
            return String::from_utf8(bytes)
                .unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into());
        }
    };
    String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
}

pub(super) fn compile<'js>(ctx: &Ctx<'js>, file: &str, mut text: String) -> Result<Compiled<'js>> {
    if text.starts_with('\u{FEFF}') {
        text.remove(0);
    }
    if text.starts_with("#!") {
        text.replace_range(..2, "//");
    }
    let extension = Path::new(file).extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let is_module = match &*extension {
        "json" => return parse_json(ctx, file, text).map(Compiled::Json),
        "node" | "wasm" | "jsx" | "tsx" => {
            let message = format!("hueless cannot load .{extension} files: {file}");
            return Err(host::throw(ctx, "ERR_UNKNOWN_FILE_EXTENSION", &message));
        }
        "mjs" | "mts" => Some(true),
        "cjs" | "cts" => Some(false),
        _ => package_says_module(ctx, file.as_ref())?,
    };
    if matches!(&*extension, "ts" | "mts" | "cts") {
        let stripped = parser::run(&text, true, typescript::strip_types).flatten();
        text = stripped.map_err(|refusal| syntax_error(ctx, file, &text, &refusal))?;
    }
    compile_javascript(ctx, file, text, is_module)
}

/// Unless `is_module` says what it is, its syntax does.
pub(super) fn compile_javascript<'js>(
    ctx: &Ctx<'js>,
    file: &str,
    text: String,
    is_module: Option<bool>,
) -> Result<Compiled<'js>> {
    if is_module == Some(true) {
        return Ok(Compiled::Module(text));
    }
    match wrapper::commonjs(ctx, file, &text) {
        Ok(body) => Ok(Compiled::CommonJs(body, text)),
        Err(rquickjs::Error::Exception) if is_module.is_none() => {
            let error = ctx.catch();
            if is_module_syntax(&error, file, &text) {
                Ok(Compiled::Module(text))
            } else {
                Err(ctx.throw(error))
            }
        }
        Err(error) => Err(error),
    }
}

/// Whether the line at which a source failed as CommonJS has a word that only an ES module may use.
fn is_module_syntax(error: &Value<'_>, file: &str, text: &str) -> bool {
    let line = || {
        let stack: String = error.as_object()?.get("stack").ok()?;
        let number: usize = stack.split_once(&format!("at {file}:"))?.1.split(':').next()?.parse().ok()?;
        text.lines().nth(number.checked_sub(1)?)
    };
    let words = line().unwrap_or(text).split(|c: char| !c.is_alphanumeric() && c != '_');
    words.into_iter().any(|word| matches!(word, "import" | "export" | "await"))
}

/// The `type` of the nearest package.json, if it has one.
fn package_says_module(ctx: &Ctx<'_>, file: &Path) -> Result<Option<bool>> {
    let directories = file.ancestors().skip(1).take_while(|directory| !directory.ends_with("node_modules"));
    let mut places = directories.map(|directory| directory.join("package.json"));
    let Some((bytes, path)) = places.find_map(|path| Some((GrantedFiles::new().read(&path).ok()?, path)))
    else {
        return Ok(None);
    };
    let package = serde_json::from_str::<serde_json::Value>(decode(bytes).trim_start_matches('\u{FEFF}'));
    let package = package.map_err(|error| {
        let message = format!("Invalid package config {}: {error}", path.display());
        host::throw(ctx, "ERR_INVALID_PACKAGE_CONFIG", &message)
    })?;
    Ok(match package["type"].as_str() {
        Some("module") => Some(true),
        Some("commonjs") => Some(false),
        _ => None,
    })
}

fn parse_json<'js>(ctx: &Ctx<'js>, file: &str, text: String) -> Result<Value<'js>> {
    ctx.json_parse(text).map_err(|error| {
        let thrown = ctx.catch();
        let cause = thrown.as_exception().and_then(Exception::message).unwrap_or_else(|| error.to_string());
        throw_syntax(ctx, &format!("{file}: {cause}"), file)
    })
}

fn syntax_error(ctx: &Ctx<'_>, file: &str, text: &str, refusal: &typescript::Refusal) -> rquickjs::Error {
    let before = &text[..text.floor_char_boundary(refusal.offset)];
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    throw_syntax(ctx, &refusal.message, &format!("{file}:{line}:{column}"))
}

fn throw_syntax(ctx: &Ctx<'_>, message: &str, place: &str) -> rquickjs::Error {
    let make = || {
        let error: Object =
            ctx.globals().get::<_, rquickjs::function::Constructor>("SyntaxError")?.construct((message,))?;
        error.set("stack", format!("SyntaxError: {message}\n    at {place}"))?;
        Ok(ctx.throw(error.into_value()))
    };
    make().unwrap_or_else(|failure| failure)
}
