//! A dump as text and as JSON.

use hueless::inspect::Dump;
use hueless::{TaskBuilder, time};

use crate::deadlocks::ring;
use crate::support::tasks::COLOURS;
use crate::support::{FOR_EVER, run};
use crate::tools::settled;

const HOSTILE: &str = "a\u{1b}[2J\nb\u{202e}\u{9b}c";

fn sample() -> Dump {
    run(2, || {
        TaskBuilder::new().name(HOSTILE).label(HOSTILE).spawn(time::sleep(FOR_EVER));
        TaskBuilder::new().name("下载").spawn(time::sleep(FOR_EVER));
        let _cycle = ring(&COLOURS);
        settled(4)
    })
}

fn assert_is_plain(text: &str) {
    assert!(!text.contains(['\u{1b}', '\u{9b}', '\u{202e}']) && !text.contains("\nb"), "{text:?}");
}

#[test]
fn names_stay_text() {
    let text = sample().to_string();
    assert_is_plain(&text);
    assert!(text.contains("\"下载\""), "{text}");
}

#[test]
fn abridging_keeps_the_counts() {
    let mut dump = sample();
    dump.abridge(0);
    assert!(dump.groups.iter().all(|group| group.tasks.is_empty()));
    assert!(dump.to_string().contains("has 4 tasks"), "{dump}");
}

#[cfg(feature = "inspect")]
mod json {
    use super::*;

    const VERSION_1: &str = include_str!("version-1.json");

    fn to_json(dump: &Dump) -> String {
        let mut bytes = Vec::new();
        dump.write_json(&mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn it_comes_back_whole_even_from_an_editor() {
        let dump = sample();
        let json = to_json(&dump);
        assert!(json.starts_with(r#"{"format":"hueless-dump","version":1,"#), "{json}");
        assert_eq!(Dump::read_json(json.as_bytes()).unwrap(), dump);
        assert_eq!(Dump::read_json(format!("\u{feff}{json}\r\n").as_bytes()).unwrap(), dump);
    }

    #[test]
    fn a_stored_dump_of_version_1_opens_whole() {
        let dump = Dump::read_json(VERSION_1.as_bytes()).unwrap();
        let value = |json: &str| serde_json::from_str::<serde_json::Value>(json).unwrap();
        assert_eq!(value(&to_json(&dump)), value(VERSION_1));
        assert!(dump.to_string().contains("deadlock, proved"));
    }

    #[test]
    fn no_field_of_a_file_can_drive_the_terminal() {
        let forged = r"a\u001b[2J\nb";
        let json = ["src/main.rs", "futex", "transfer", "hueless-0", "poll phase", "a deadline"]
            .iter()
            .inspect(|text| assert!(VERSION_1.contains(**text)))
            .fold(VERSION_1.to_owned(), |json, text| json.replace(text, forged));
        assert_is_plain(&Dump::read_json(json.as_bytes()).unwrap().to_string());
    }

    #[test]
    fn an_error_names_what_is_wrong() {
        let error = |json: &str| Dump::read_json(json.as_bytes()).unwrap_err().to_string();
        assert!(error(&VERSION_1.replace("\"version\": 1", "\"version\": 9")).contains("format version 9"));
        assert!(error("{}").contains("not a hueless dump"));
        assert!(error(&VERSION_1[..200]).contains("not a whole hueless dump"));
    }
}
