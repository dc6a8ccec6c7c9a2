//! What the locale methods need of Unicode's collation and of the system's time zones.

use std::rc::Rc;

use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
use icu_collator::preferences::{CollationCaseFirst, CollationNumericOrdering};
use icu_collator::{CollatorBorrowed, CollatorPreferences};
use icu_locale_core::Locale;
use rquickjs::{Ctx, Object, Result};

use super::raw::{Handle, Text};

type Collator = CollatorBorrowed<'static>;

pub(super) fn binding<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    super::functions!(ctx,
        "canonical" => |Text(tag)| Locale::try_from_str(&tag).ok().map(|locale| locale.to_string()),
        "collator" => collator,
        "compare" => compare,
        "offset" => offset,
    )
}

/// The options are those of `localeCompare`, and have been checked.
fn collator(
    tag: String,
    sensitivity: Option<String>,
    is_numeric: Option<bool>,
    case_first: Option<String>,
    ignores_punctuation: Option<bool>,
) -> Option<Handle<Collator>> {
    let mut preferences = CollatorPreferences::from(Locale::try_from_str(&tag).ok()?);
    if let Some(is_numeric) = is_numeric {
        use CollationNumericOrdering::{False, True};
        preferences.numeric_ordering = Some(if is_numeric { True } else { False });
    }
    if let Some(case_first) = case_first {
        preferences.case_first = Some(match &*case_first {
            "upper" => CollationCaseFirst::Upper,
            "lower" => CollationCaseFirst::Lower,
            _ => CollationCaseFirst::False,
        });
    }
    let mut options = CollatorOptions::default();
    (options.strength, options.case_level) = match sensitivity.as_deref() {
        Some("base") => (Some(Strength::Primary), None),
        Some("accent") => (Some(Strength::Secondary), None),
        Some("case") => (Some(Strength::Primary), Some(CaseLevel::On)),
        _ => (Some(Strength::Tertiary), None),
    };
    options.alternate_handling = ignores_punctuation
        .map(|ignores| if ignores { AlternateHandling::Shifted } else { AlternateHandling::NonIgnorable });
    Collator::try_new(preferences, options).ok().map(Rc::new).map(Handle)
}

fn compare(Handle(collator): Handle<Collator>, Text(left): Text, Text(right): Text) -> i32 {
    collator.compare(&left, &right) as i32
}

/// The seconds by which a zone is ahead of UTC at a time in milliseconds. `None` if the system has no such zone.
fn offset(Text(zone): Text, time: f64) -> Option<i32> {
    let zone = jiff::tz::TimeZone::get(&zone).ok().filter(|zone| !zone.is_unknown())?;
    Some(zone.to_offset(jiff::Timestamp::from_second((time / 1e3).floor() as i64).ok()?).seconds())
}
