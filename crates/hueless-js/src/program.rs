//! `hueless run`.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::ExitCode;

use hueless::Wait;

use crate::host::{self, Settings};
use crate::{Error, ErrorKind, loader};

/// Runs a `.js`, `.mjs`, `.cjs` or `.ts` file as `node` would, and gives its exit code.
///
/// The program has the process's files, network, environment and output, and `args` follow its path in
/// `process.argv`. Errors are printed. For a script that you do not trust, use an [`Engine`](crate::Engine).
///
/// This is meant to be all that a `main` does. With glibc it tunes `malloc` for the whole process: threads
/// that start later share one arena, and a heap of more than a few megabytes asks for huge pages.
///
/// ```
/// # let directory = tempfile::tempdir()?;
/// # let script = directory.path().join("count.ts");
/// std::fs::write(&script, "process.exitCode = process.argv.slice(2).length as number;")?;
/// assert_eq!(hueless_js::run_program(&script, ["a", "b"]), std::process::ExitCode::from(2));
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use = "it is the program's exit code"]
pub fn run_program(path: impl AsRef<Path>, args: impl IntoIterator<Item: Into<OsString>>) -> ExitCode {
    host::share_one_arena();
    let args: Vec<_> = args.into_iter().map(Into::into).collect();
    let end = run(path.as_ref(), &args).unwrap_or_else(|error| error);
    match end.kind() {
        // As the system does with a code that does not fit.
        ErrorKind::Exited(code) => ExitCode::from(code as u8),
        _ => {
            eprintln!("hueless: {end}");
            ExitCode::FAILURE
        }
    }
}

fn run(path: &Path, args: &[OsString]) -> Result<Error, Error> {
    let text = |text: &OsStr| text.to_string_lossy().into_owned();
    let (file, source) = loader::read_entry(path)?;
    let command = env::current_exe().map_or_else(|_| "hueless".into(), |path| text(path.as_os_str()));
    let settings = Settings {
        is_program: true,
        argv: [command, file.clone()].into_iter().chain(args.iter().map(|arg| text(arg))).collect(),
        env: env::vars_os().map(|(name, value)| (text(&name), text(&value))).collect(),
        ..Settings::default()
    };
    let started = host::start(settings, move |ctx| loader::run_main(ctx, &file, source))?;
    drop(started.keep_alive);
    let _closed = hueless::cancel::shield(|| started.ended.wait());
    Ok(started.control.reason().cloned().expect("an engine that has ended has a reason"))
}
