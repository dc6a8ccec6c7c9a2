//! JavaScript and TypeScript on the hueless event loop.
#![allow(dead_code, unused_variables)]

mod host;
mod node;

/// Runs a program as `node` would.
pub fn run_file(path: &std::path::Path, args: Vec<std::ffi::OsString>) -> std::process::ExitCode {
    eprintln!("hueless: the JavaScript engine is not built yet");
    std::process::ExitCode::FAILURE
}
