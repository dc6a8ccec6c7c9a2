//! A dump as a file.

use std::io::{self, BufWriter, Read, Write};

use serde::{Deserialize, Serialize};

use super::Dump;

const FORMAT: &str = "hueless-dump";
/// A new field that has a default needs no new version. Every older version must stay readable.
const VERSION: u32 = 1;

#[derive(Serialize)]
struct Stored<'a> {
    format: &'static str,
    version: u32,
    #[serde(flatten)]
    dump: &'a Dump,
}

#[derive(Deserialize)]
struct Heading {
    format: Option<String>,
    version: Option<u32>,
}

impl Dump {
    /// Writes it as one JSON object, which begins with its `format` and `version`.
    pub fn write_json(&self, out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        serde_json::to_writer(&mut out, &Stored { format: FORMAT, version: VERSION, dump: self })?;
        out.write_all(b"\n")?;
        out.flush()
    }

    /// Reads what this release, or an earlier one, has written.
    pub fn read_json(input: impl Read) -> io::Result<Self> {
        let invalid = |cause: String| io::Error::new(io::ErrorKind::InvalidData, cause);
        let malformed = |error| invalid(format!("this is not a whole hueless dump in JSON: {error}"));
        let text = io::read_to_string(input)?;
        // An editor may have added a byte-order mark.
        let text = text.trim_start_matches('\u{feff}');
        let Heading { format, version } = serde_json::from_str(text).map_err(malformed)?;
        match (format.as_deref(), version) {
            (Some(FORMAT), Some(VERSION)) => serde_json::from_str(text).map_err(malformed),
            (Some(FORMAT), Some(other)) => Err(invalid(format!(
                "the dump has format version {other}, and this release reads version {VERSION}"
            ))),
            _ => Err(invalid(format!(
                "this is not a hueless dump: it lacks \"format\": \"{FORMAT}\" and a version"
            ))),
        }
    }
}
