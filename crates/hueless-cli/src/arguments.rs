//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, Command, value_parser};

pub(crate) enum Order {
    Run { file: PathBuf, arguments: Vec<OsString> },
}

/// Exits after a request for help, or a mistake.
pub(crate) fn parse() -> Order {
    let (_, mut given) = command().get_matches().remove_subcommand().expect("one is required");
    let mut words = given.remove_many::<OsString>("script").expect("it is required");
    Order::Run { file: words.next().expect("it is required").into(), arguments: words.collect() }
}

fn command() -> Command {
    // One list, so that all after the file is the script's, even `--help`.
    let script = Arg::new("script")
        .value_names(["FILE", "ARGS"])
        .help("A .js, .mjs, .cjs or .ts file, and its arguments")
        .value_parser(value_parser!(OsString))
        .num_args(1..)
        .trailing_var_arg(true)
        .required(true);
    Command::new("hueless")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Look inside a program that runs on hueless, or run a script")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommand(Command::new("run").about("Run JavaScript or TypeScript").arg(script))
}
