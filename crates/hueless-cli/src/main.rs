//! The `hueless` command.
#![forbid(unsafe_code)]

mod arguments;

use std::process::ExitCode;

use arguments::Order;
#[cfg(feature = "js")]
use hueless_js::run_file as run;

fn main() -> ExitCode {
    match arguments::parse() {
        Order::Run { file, arguments } => run(&file, arguments),
    }
}

#[cfg(not(feature = "js"))]
fn run(_: &std::path::Path, _: Vec<std::ffi::OsString>) -> ExitCode {
    eprintln!("hueless: this build cannot run scripts. Install it again with the feature `js`");
    ExitCode::FAILURE
}
