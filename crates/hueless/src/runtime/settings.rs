//! A runtime's settings: as asked for, and as checked.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;
use std::{env, error, fmt, io};

use crate::driver::ManualClock;
use crate::report::Reporter;
use crate::scheduler::hooks::Schedule;
use crate::scheduler::{Config, MOST_THREADS, WaitMode};

/// A runtime could not be built.
#[derive(Debug)]
pub struct BuildError(Cause);

#[derive(Debug)]
enum Cause {
    Setting { name: &'static str, value: String, rule: String },
    System(io::Error),
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::Setting { name, value, rule } => write!(f, "{name} is {value}, but must be {rule}"),
            Cause::System(error) => write!(f, "the runtime cannot start: {error}"),
        }
    }
}

impl error::Error for BuildError {}

impl From<io::Error> for BuildError {
    fn from(error: io::Error) -> Self {
        Self(Cause::System(error))
    }
}

impl From<BuildError> for io::Error {
    fn from(error: BuildError) -> Self {
        match error.0 {
            Cause::System(error) => error,
            Cause::Setting { .. } => Self::new(io::ErrorKind::InvalidInput, error),
        }
    }
}

/// What the builder has been told. `None` leaves it to the environment, and then to the default.
#[derive(Clone, Default)]
pub(crate) struct Settings {
    /// False for the default runtime.
    pub(crate) is_built: bool,
    pub(crate) workers: Option<usize>,
    pub(crate) max_threads: Option<usize>,
    pub(crate) max_blocking_threads: Option<usize>,
    pub(crate) stack_size: Option<usize>,
    pub(crate) wait_mode: Option<WaitMode>,
    pub(crate) grace_period: Option<Duration>,
    pub(crate) stall_threshold: Option<Duration>,
    pub(crate) long_wait_threshold: Option<Duration>,
    pub(crate) keep_alive: Option<Duration>,
    pub(crate) clock: Option<ManualClock>,
    pub(crate) schedule: Option<Arc<dyn Schedule>>,
    pub(crate) record: Option<usize>,
    /// The inspector's address.
    pub(crate) inspector: Option<String>,
    pub(crate) reporter: Reporter,
    pub(crate) on_thread_start: Option<Arc<dyn Fn() + Send + Sync>>,
    #[cfg(feature = "tokio")]
    pub(crate) tokio: crate::scheduler::tokio::Choice,
}

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;
const MOST_WORKERS: usize = 4096;
const USUAL_THREAD_CAP: usize = 512;
/// As on a std thread.
const USUAL_STACK: usize = 2 * MIB;
/// Printing a panic's backtrace alone takes about half of this.
const LEAST_STACK: usize = 64 * KIB;
const MOST_STACK: usize = 1024 * MIB;
/// Four pages, so that dropping one leaves most of the recording.
const LEAST_RECORDING: usize = 64 * KIB;
/// Seconds of a busy server, in a file that Perfetto still opens quickly.
const USUAL_RECORDING: usize = 8 * MIB;
const MOST_RECORDING: usize = 1024 * MIB;

impl Settings {
    pub(crate) fn check(&self) -> Result<Config, BuildError> {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let count = |text: &str| text.parse().ok();
        let between = |least, most| format!("a whole number from {least} to {most}");

        let workers = Setting("workers", "HUELESS_WORKERS", between(1, MOST_WORKERS)).resolve(
            self.workers,
            count,
            |workers| (1..=MOST_WORKERS).contains(workers),
        )?;
        let least_threads = workers.unwrap_or(1);
        let rule = format!("{}, since it includes the workers", between(least_threads, MOST_THREADS));
        let max_threads =
            Setting("max_threads", "HUELESS_MAX_THREADS", rule)
                .resolve(self.max_threads, count, |cap| (least_threads..=MOST_THREADS).contains(cap))?;
        let workers = workers.unwrap_or(cores.min(max_threads.unwrap_or(MOST_WORKERS)).min(MOST_WORKERS));
        let max_blocking_threads =
            Setting("max_blocking_threads", "HUELESS_MAX_BLOCKING_THREADS", between(1, MOST_THREADS))
                .resolve(self.max_blocking_threads, count, |cap| (1..=MOST_THREADS).contains(cap))?;
        let rule = "a size from 64 KiB to 1 GiB, such as 262144, 256K or 8MiB".to_owned();
        let stack_size = Setting("stack_size", "HUELESS_STACK_SIZE", rule).resolve(
            self.stack_size,
            parse_size,
            |size| (LEAST_STACK..=MOST_STACK).contains(size),
        )?;
        let wait_mode = resolve_wait_mode(self.wait_mode)?;
        let rule = "a size from 64 KiB to 1 GiB, such as 32M, or 0 for none (the variable also takes `on` and `off`)";
        let is_valid = |size: &usize| *size == 0 || (LEAST_RECORDING..=MOST_RECORDING).contains(size);
        let record = Setting("record", "HUELESS_RECORD", rule.to_owned())
            .resolve(self.record, parse_recording, is_valid)?
            .filter(|&size| size > 0);

        Ok(Config {
            is_default: !self.is_built,
            workers,
            max_threads: max_threads.unwrap_or(USUAL_THREAD_CAP.max(2 * workers)),
            cap_is_hard: max_threads.is_some(),
            max_blocking_threads: max_blocking_threads.unwrap_or(USUAL_THREAD_CAP),
            stack_size: stack_size.unwrap_or(USUAL_STACK),
            wait_mode: wait_mode.unwrap_or_default(),
            grace_period: self.grace_period.unwrap_or(Duration::from_secs(2)),
            stall_threshold: self.stall_threshold.unwrap_or(Duration::from_millis(100)),
            long_wait_threshold: self.long_wait_threshold.unwrap_or(Duration::from_secs(10)),
            keep_alive: self.keep_alive.unwrap_or(Duration::from_secs(10)),
            clock: self.clock.clone(),
            reporter: self.reporter.clone(),
            recording: (record.unwrap_or(USUAL_RECORDING), record.is_some()),
            cores,
            on_thread_start: self.on_thread_start.clone(),
            #[cfg(feature = "tokio")]
            tokio: self.tokio.clone(),
        })
    }
}

/// The builder's method, the environment variable, and the rule in words.
pub(super) struct Setting(pub(super) &'static str, pub(super) &'static str, pub(super) String);

impl Setting {
    pub(super) fn resolve<T: fmt::Debug>(
        self,
        given: Option<T>,
        parse: impl Fn(&str) -> Option<T>,
        valid: impl Fn(&T) -> bool,
    ) -> Result<Option<T>, BuildError> {
        let Self(method, variable, rule) = self;
        let (name, shown, value) = match (given, env::var_os(variable)) {
            (Some(value), _) => (method, format!("{value:?}"), Some(value)),
            // A variable set to nothing is how scripts and container files say "unset".
            (None, Some(text)) if !text.to_string_lossy().trim().is_empty() => {
                (variable, format!("{text:?}"), parse(text.to_string_lossy().trim()))
            }
            (None, _) => return Ok(None),
        };
        value.filter(valid).map(Some).ok_or(BuildError(Cause::Setting { name, value: shown, rule }))
    }
}

fn resolve_wait_mode(given: Option<WaitMode>) -> Result<Option<WaitMode>, BuildError> {
    let setting = Setting("wait_mode", "HUELESS_WAIT_MODE", "`switch` or `block`".to_owned());
    setting.resolve(given, parse_wait_mode, |_| true)
}

/// A bad value is left for the runtime's start to refuse.
pub(crate) fn wait_mode_of_environment() -> Option<WaitMode> {
    resolve_wait_mode(None).ok().flatten()
}

fn parse_wait_mode(text: &str) -> Option<WaitMode> {
    match text.to_ascii_lowercase().as_str() {
        "switch" => Some(WaitMode::Switch),
        "block" => Some(WaitMode::Block),
        _ => None,
    }
}

fn parse_recording(text: &str) -> Option<usize> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "on" | "true" | "yes" => Some(USUAL_RECORDING),
        "off" | "false" | "no" => Some(0),
        size => parse_size(size),
    }
}

/// Units are powers of two however they are spelt, as for `ulimit` and the JVM.
fn parse_size(text: &str) -> Option<usize> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = match unit.trim().to_ascii_lowercase().as_str() {
        "" | "b" => 1,
        "k" | "kb" | "ki" | "kib" => KIB,
        "m" | "mb" | "mi" | "mib" => MIB,
        "g" | "gb" | "gi" | "gib" => 1024 * MIB,
        _ => return None,
    };
    number.parse::<usize>().ok()?.checked_mul(unit)
}
