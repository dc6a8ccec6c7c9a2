//! The `hueless` command.
#![forbid(unsafe_code)]

mod arguments;
mod client;
mod dump;
mod output;
mod target;
mod top;
mod trace;

use std::process::ExitCode;

use arguments::Order;

/// The error is a message for the user.
type Result<T> = std::result::Result<T, String>;

fn main() -> ExitCode {
    let outcome = match arguments::parse() {
        Order::Dump { target, options } => dump::run(&target, &options),
        Order::Trace { target, options } => trace::run(&target, &options),
        Order::Top { target, interval } => top::run(&target, interval),
        #[cfg(feature = "js")]
        Order::Run { file, arguments } => return hueless_js::run_program(file, arguments),
        #[cfg(not(feature = "js"))]
        Order::Run { .. } => Err("this build cannot run scripts: install it with the feature `js`".into()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(why) => {
            output::say(&why);
            ExitCode::FAILURE
        }
    }
}
