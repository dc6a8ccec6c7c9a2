//! What the user's TARGET stands for.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use hueless::inspect::Dump;

use crate::Result;
use crate::client::{Inspector, MOST_BYTES};

pub(crate) enum Target<'a> {
    Live(Inspector),
    Saved(&'a Path),
}

impl<'a> Target<'a> {
    pub(crate) fn find(given: &'a OsStr) -> Result<Self> {
        let text = given.to_string_lossy();
        let text = text.trim();
        if let Some(path) = text.strip_prefix("unix://").or_else(|| text.strip_prefix("unix:")) {
            return Ok(Self::Live(Inspector::Socket(path.into())));
        }
        if let Some((scheme, rest)) = text.split_once("://") {
            if !scheme.eq_ignore_ascii_case("http") {
                return Err(format!("an inspector speaks plain http, not {scheme}"));
            }
            // The URL of any of its pages names the inspector.
            return network(rest.split(['/', '?', '#']).next().unwrap_or(rest));
        }
        let path = Path::new(given);
        let is_port = text.bytes().all(|byte| byte.is_ascii_digit());
        match fs::metadata(path) {
            _ if text.is_empty() => Err("the target is empty".into()),
            _ if is_port => network(&format!(":{text}")),
            Ok(file) if file.file_type().is_socket() => Ok(Self::Live(Inspector::Socket(path.into()))),
            Ok(_) => Ok(Self::Saved(path)),
            Err(_) if text.contains(':') && !text.contains('/') => network(text),
            Err(error) => Err(format!(
                "cannot find {text}: {error}. A target is a socket's path, a port, host:port, a URL or a saved dump"
            )),
        }
    }
}

fn network(authority: &str) -> Result<Target<'static>> {
    let (host, port) = authority.rsplit_once(':').unwrap_or((authority, ""));
    let port = port.parse().ok().filter(|&port| port != 0);
    let port = port.ok_or_else(|| format!("{authority} needs a port from 1 to 65535"))?;
    let host = if host.is_empty() { "localhost" } else { host };
    Ok(Target::Live(Inspector::Network { host: host.into(), port }))
}

pub(crate) fn read_saved(path: &Path) -> Result<Dump> {
    let cannot = |why: &dyn std::fmt::Display| format!("cannot read a dump from {}: {why}", path.display());
    let file = File::open(path).map_err(|error| cannot(&error))?;
    if file.metadata().is_ok_and(|file| file.len() > MOST_BYTES) {
        return Err(cannot(&"it is larger than 1 GiB"));
    }
    let mut file = BufReader::new(file.take(MOST_BYTES));
    let mark = "\u{feff}".as_bytes();
    if file.fill_buf().map_err(|error| cannot(&error))?.starts_with(mark) {
        file.consume(mark.len());
    }
    let start = file.fill_buf().map_err(|error| cannot(&error))?;
    if start.trim_ascii_start().first().is_some_and(|&first| first != b'{') {
        return Err(cannot(&"it is not JSON in UTF-8, as `hueless dump --json` writes"));
    }
    Dump::read_json(file).map_err(|error| cannot(&error))
}
