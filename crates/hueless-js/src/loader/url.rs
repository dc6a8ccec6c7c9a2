//! Specifiers as URLs.
//!
//! The engine keeps one instance of a module for each name. A name is the file's path, which is what stack traces
//! show; or its URL if that has a query or a fragment, since each of those is another instance.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

const ESCAPED: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'%')
    .add(b'<')
    .add(b'>')
    .add(b'?')
    .add(b'\\')
    .add(b'`')
    .add(b'{')
    .add(b'}');

/// Node's code, and what is wrong.
pub(super) type BadUrl = (&'static str, &'static str);

pub(super) fn url_of_name(name: &str) -> String {
    if name.starts_with('/') { format!("file://{}", utf8_percent_encode(name, ESCAPED)) } else { name.into() }
}

/// The name itself, unless it is a `file:` URL.
pub(super) fn file_of_name(name: &str) -> String {
    let parsed = scheme(name).and_then(|_| parse(name).ok());
    parsed.map_or_else(|| name.into(), |(path, _)| path)
}

pub(super) fn scheme(specifier: &str) -> Option<&str> {
    let scheme = specifier.split_once(':')?.0;
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
    (scheme.starts_with(|c: char| c.is_ascii_alphabetic()) && scheme.chars().all(is_allowed))
        .then_some(scheme)
}

/// The path or package that an import names, without escapes; and its query and fragment, as written.
pub(super) fn parse(specifier: &str) -> Result<(String, &str), BadUrl> {
    // A leading `#` names one of a package's own imports.
    let start = usize::from(specifier.starts_with('#'));
    let end = specifier[start..].find(['?', '#']).map_or(specifier.len(), |end| start + end);
    let (path, suffix) = specifier.split_at(end);
    let mut path = path.replace('\\', "/");
    if let Some(scheme) = scheme(specifier) {
        if !scheme.eq_ignore_ascii_case("file") {
            return Err(("ERR_UNSUPPORTED_ESM_URL_SCHEME", "the scheme must be file, data or node"));
        }
        path = without_host(&path[scheme.len() + 1..])?;
    }
    if ["%2f", "%5c"].iter().any(|separator| path.to_ascii_lowercase().contains(separator)) {
        return Err(("ERR_INVALID_MODULE_SPECIFIER", "it must not have an escaped slash or backslash"));
    }
    let path = percent_decode_str(&path).decode_utf8();
    let path = path.map_err(|_| ("ERR_INVALID_MODULE_SPECIFIER", "its escapes are not UTF-8"))?;
    Ok((path.into_owned(), if matches!(suffix, "?" | "#" | "?#") { "" } else { suffix }))
}

fn without_host(rest: &str) -> Result<String, BadUrl> {
    let Some(rest) = rest.strip_prefix("//") else { return Ok(format!("/{}", rest.trim_start_matches('/'))) };
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    if host.is_empty() || host.eq_ignore_ascii_case("localhost") {
        return Ok(format!("/{path}"));
    }
    Err(("ERR_INVALID_FILE_URL_HOST", "the host must be empty or localhost"))
}

/// Whether a `data:` URL holds JSON and not JavaScript, and its bytes.
pub(super) fn contents(url: &str) -> Result<(bool, Vec<u8>), BadUrl> {
    let url = url.split_once('#').map_or(url, |(url, _)| url).trim_start_matches("data:");
    let (header, body) = url.split_once(',').ok_or(("ERR_INVALID_URL", "it has no comma"))?;
    let header = header.to_ascii_lowercase();
    let is_json = match header.split(';').next().unwrap_or_default().trim() {
        "text/javascript" | "application/javascript" => false,
        "application/json" => true,
        _ => {
            return Err((
                "ERR_UNKNOWN_MODULE_FORMAT",
                "the type must be text/javascript or application/json",
            ));
        }
    };
    let bytes: Vec<_> = percent_decode_str(body).collect();
    if !header.ends_with(";base64") {
        return Ok((is_json, bytes));
    }
    let config = GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let decoded = GeneralPurpose::new(&base64::alphabet::STANDARD, config).decode(bytes);
    Ok((is_json, decoded.map_err(|_| ("ERR_INVALID_URL", "it is not base64"))?))
}
