//! Starts and stops a runtime's inspector.

#[cfg(not(feature = "inspect"))]
mod absent;
#[cfg(feature = "inspect")]
mod present;

use std::fmt;
use std::io::Write;
use std::sync::Once;

#[cfg(not(feature = "inspect"))]
pub(super) use absent::Inspector;
#[cfg(feature = "inspect")]
pub(super) use present::Inspector;

use super::settings::Setting;

const VARIABLE: &str = "HUELESS_INSPECT";

fn setting(rule: &str) -> Setting {
    Setting("inspect", VARIABLE, rule.to_owned())
}

fn means_off(address: &str) -> bool {
    ["off", "false", "no", "0"].iter().any(|word| address.trim().eq_ignore_ascii_case(word))
}

/// The variable reaches runtimes and programs that it was not meant for, and must not stop them.
fn go_without(why: impl fmt::Display) {
    // A test suite builds hundreds of runtimes.
    static SAID: Once = Once::new();
    SAID.call_once(|| say(format_args!("{VARIABLE} is set, but this runtime has no inspector: {why}")));
}

fn say(news: impl fmt::Display) {
    _ = std::io::stderr().write_all(format!("hueless: {news}\n").as_bytes());
}
