//! The settings that come from environment variables.

use std::time::Duration;

pub(super) const SEED: &str = "HUELESS_TEST_SEED";
const SEEDS: &str = "HUELESS_TEST_SEEDS";
pub(super) const TIMEOUT: &str = "HUELESS_TEST_TIMEOUT";

pub(super) struct Environment {
    pub(super) seed: Option<u64>,
    pub(super) seeds: Option<u64>,
    pub(super) timeout: Option<Duration>,
}

impl Environment {
    pub(super) fn read() -> Result<Self, String> {
        let from = |least| format!("a whole number from {least} to {}", u64::MAX);
        Ok(Self {
            seed: read(SEED, &from(0), parse_number)?,
            seeds: read(SEEDS, &from(1), |text| parse_number(text).filter(|&count| count > 0))?,
            timeout: read(TIMEOUT, "a time above zero, such as 90, 90s, 500ms, 10m or 1h", parse_time)?,
        })
    }
}

fn read<T>(variable: &str, rule: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>, String> {
    let value = std::env::var_os(variable).unwrap_or_default();
    match value.to_string_lossy().trim() {
        // A variable set to nothing is how scripts and container files say "unset".
        "" => Ok(None),
        text => (parse(&text.to_ascii_lowercase()).map(Some))
            .ok_or_else(|| format!("{variable} is {value:?}, but must be {rule}")),
    }
}

/// As it would be written in the attribute.
fn parse_number(text: &str) -> Option<u64> {
    let digits = text.replace('_', "");
    digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16)).ok()
}

fn parse_time(text: &str) -> Option<Duration> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = match unit {
        "ms" => 0.001,
        "" | "s" => 1.0,
        "m" | "min" => 60.0,
        "h" => 3600.0,
        _ => return None,
    };
    Duration::try_from_secs_f64(number.trim().parse::<f64>().ok()? * unit).ok().filter(|time| !time.is_zero())
}
