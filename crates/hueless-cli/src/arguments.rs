//! The command line.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::{Result, dump, trace};

const LIVE: &str = "A socket's path, a port, host:port or a URL";
const LIVE_OR_SAVED: &str = "A socket's path, a port, host:port, a URL, or a dump saved as JSON";

pub(crate) enum Order {
    Dump {
        target: OsString,
        options: dump::Options,
    },
    Trace {
        target: OsString,
        options: trace::Options,
    },
    Top {
        target: OsString,
        interval: Duration,
    },
    #[cfg_attr(not(feature = "js"), expect(dead_code))]
    Run {
        file: PathBuf,
        arguments: Vec<OsString>,
    },
}

/// Exits after a request for help, or a mistake.
pub(crate) fn parse() -> Order {
    // A script's start does not wait for the grammar to be built. All after the file is the script's.
    let mut words = std::env::args_os().skip(1);
    if words.next().is_some_and(|word| word == "run")
        && let Some(file) = words.next().filter(|file| !file.as_encoded_bytes().starts_with(b"-"))
    {
        return Order::Run { file: file.into(), arguments: words.collect() };
    }

    let (name, mut given) = command().get_matches().remove_subcommand().expect("one is required");
    match &*name {
        "dump" => {
            let options = dump::Options { json: given.get_flag("json"), tasks: given.remove_one("tasks") };
            Order::Dump { target: always(&mut given, "TARGET"), options }
        }
        "trace" => {
            let options =
                trace::Options { span: given.remove_one("seconds"), file: given.remove_one("output") };
            Order::Trace { target: always(&mut given, "TARGET"), options }
        }
        "top" => {
            Order::Top { target: always(&mut given, "TARGET"), interval: always(&mut given, "interval") }
        }
        _ => Order::Run {
            file: always(&mut given, "FILE"),
            arguments: given.remove_many("ARGS").into_iter().flatten().collect(),
        },
    }
}

fn always<T: Clone + Send + Sync + 'static>(given: &mut ArgMatches, name: &str) -> T {
    given.remove_one(name).expect("it is required or has a default")
}

fn command() -> Command {
    let target = |help| Arg::new("TARGET").help(help).value_parser(value_parser!(OsString)).required(true);
    let option = |name, value, help| Arg::new(name).long(name).value_name(value).help(help);
    let dump = Command::new("dump").about("Print every task and what it waits for").args([
        target(LIVE_OR_SAVED),
        Arg::new("json").long("json").help("Print JSON").action(ArgAction::SetTrue),
        option("tasks", "N", "List at most N tasks of each group").value_parser(value_parser!(usize)),
    ]);
    let trace = Command::new("trace").about("Fetch a trace for Perfetto").args([
        target(LIVE),
        option("seconds", "N", "Record for N seconds [default: take what the recorder has, or else 1]")
            .short('s')
            .value_parser(|text: &str| seconds(text, 0.001..=60.0)),
        option(
            "output",
            "FILE",
            "Where to write it [default: standard output, or from a terminal a new file]",
        )
        .short('o')
        .value_parser(value_parser!(PathBuf)),
    ]);
    let top = Command::new("top").about("Watch the tasks live").args([
        target(LIVE_OR_SAVED),
        option("interval", "SECONDS", "The time between updates")
            .short('i')
            .default_value("1")
            .value_parser(|text: &str| seconds(text, 0.05..=3600.0)),
    ]);
    let run = Command::new("run").about("Run JavaScript or TypeScript").args([
        Arg::new("FILE")
            .help("A .js, .mjs, .cjs or .ts file")
            .value_parser(value_parser!(PathBuf))
            .required(true),
        Arg::new("ARGS").help("The script's arguments").value_parser(value_parser!(OsString)).num_args(..),
    ]);
    Command::new("hueless")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Look inside a program that runs on hueless, or run a script")
        .after_help(
            "A program becomes a TARGET when it is started with HUELESS_INSPECT=./app.sock or a port.",
        )
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands([dump, trace, top, run])
}

fn seconds(text: &str, range: RangeInclusive<f64>) -> Result<Duration> {
    let text = text.trim();
    let number = text.strip_suffix('s').unwrap_or(text).parse().ok().filter(|number| range.contains(number));
    let rule = || format!("it must be a number of seconds from {} to {}", range.start(), range.end());
    number.map(Duration::from_secs_f64).ok_or_else(rule)
}
