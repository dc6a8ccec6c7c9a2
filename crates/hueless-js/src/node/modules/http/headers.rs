//! A script's headers as hyper's. Every name, value and reason that is sent passes through here.

use hyper::HeaderMap;
use hyper::ext::ReasonPhrase;
use hyper::header::{CONNECTION, CONTENT_LENGTH, HeaderName, HeaderValue, TRANSFER_ENCODING};
use hyper::http::response::Parts;
use rquickjs::convert::Coerced;
use rquickjs::{Array, Ctx, Error, Function, Object, Result, Value};

use super::super::buffer::Encoding;
use super::super::charge::Charge;
use crate::host;

/// Room for a few of the script's and the three that a server adds.
const USUAL_COUNT: usize = 6;
/// About what the map takes for a header, however short.
const ENTRY_SIZE: usize = 96;

fn refuse(ctx: &Ctx<'_>, code: &str, message: String) -> Error {
    let make = || {
        let coded: Function = host::require(ctx, "internal/errors")?.get::<Object>()?.get("coded")?;
        coded.call((ctx.globals().get::<_, Value>("TypeError")?, code, message))
    };
    make().map_or_else(|error| error, |error| ctx.throw(error))
}

/// Passes the string to `parse` as Latin-1, which is what a head is sent in. `None` if it has other characters.
fn as_latin1<T>(string: &rquickjs::String<'_>, parse: impl FnOnce(&[u8]) -> Option<T>) -> Result<Option<T>> {
    let raw = string.clone().to_cstring()?;
    if raw.as_bytes().is_ascii() {
        return Ok(parse(raw.as_bytes()));
    }
    let bytes: Option<Vec<u8>> = host::text(string)?.chars().map(|each| u8::try_from(each).ok()).collect();
    Ok(bytes.and_then(|bytes| parse(&bytes)))
}

fn name_of<'js>(ctx: &Ctx<'js>, name: &Value<'js>) -> Result<HeaderName> {
    if let Some(string) = name.as_string()
        && let Some(name) = as_latin1(string, |bytes| HeaderName::from_bytes(bytes).ok())?
    {
        return Ok(name);
    }
    let message = format!("Header name must be a valid HTTP token [\"{}\"]", shown(name)?);
    Err(refuse(ctx, "ERR_INVALID_HTTP_TOKEN", message))
}

fn shown(name: &Value<'_>) -> Result<String> {
    host::text(&name.get::<Coerced<rquickjs::String>>()?.0)
}

fn value_of<'js>(ctx: &Ctx<'js>, name: &Value<'js>, value: &Value<'js>) -> Result<HeaderValue> {
    if value.is_undefined() {
        let message = format!("Invalid value \"undefined\" for header \"{}\"", shown(name)?);
        return Err(refuse(ctx, "ERR_HTTP_INVALID_HEADER_VALUE", message));
    }
    let Coerced(string) = value.get()?;
    // Spaces around a value mean nothing, but hyper cannot read a length that has them.
    let parse = |bytes: &[u8]| match HeaderValue::from_bytes(bytes).ok()? {
        value if bytes.trim_ascii().len() == bytes.len() => Some(value),
        _ => HeaderValue::from_bytes(bytes.trim_ascii()).ok(),
    };
    match as_latin1(&string, parse)? {
        Some(value) => Ok(value),
        None => {
            let message = format!("Invalid character in header content [\"{}\"]", shown(name)?);
            Err(refuse(ctx, "ERR_INVALID_CHAR", message))
        }
    }
}

/// Throws unless the header can be sent, and gives its name in lower case.
pub(super) fn check<'js>(
    ctx: Ctx<'js>,
    name: Value<'js>,
    value: Value<'js>,
) -> Result<rquickjs::String<'js>> {
    let checked = name_of(&ctx, &name)?;
    value_of(&ctx, &name, &value)?;
    rquickjs::String::from_str(ctx, checked.as_str())
}

/// Each property is a header, or several if it is an array.
pub(super) fn from_object<'js>(
    ctx: &Ctx<'js>,
    object: Option<Object<'js>>,
    charge: &mut Charge,
) -> Result<HeaderMap> {
    let mut headers = HeaderMap::with_capacity(USUAL_COUNT);
    for property in object.iter().flat_map(Object::props::<rquickjs::String, Value>) {
        let (name, value) = property?;
        let mut append = |value: &Value<'js>| append(ctx, &mut headers, &name, value, charge);
        match value.as_array() {
            Some(values) => values.iter().try_for_each(|value| append(&value?))?,
            None => append(&value)?,
        }
    }
    Ok(headers)
}

/// The list has names and values by turns.
pub(in super::super) fn from_list<'js>(
    ctx: &Ctx<'js>,
    list: &Array<'js>,
    charge: &mut Charge,
) -> Result<HeaderMap> {
    let mut headers = HeaderMap::with_capacity(2 * USUAL_COUNT);
    for index in (0..list.len()).step_by(2) {
        append(ctx, &mut headers, &list.get(index)?, &list.get(index + 1)?, charge)?;
    }
    Ok(headers)
}

fn append<'js>(
    ctx: &Ctx<'js>,
    headers: &mut HeaderMap,
    name: &Value<'js>,
    value: &Value<'js>,
    charge: &mut Charge,
) -> Result<()> {
    /// Leaves room in the map for those that we add.
    const MOST: usize = 10_000;
    let (name, value) = (name_of(ctx, name)?, value_of(ctx, name, value)?);
    charge.add(ctx, name.as_str().len() + value.len() + ENTRY_SIZE)?;
    if headers.len() >= MOST || headers.try_append(name, value).is_err() {
        return Err(host::throw(ctx, "ERR_OUT_OF_RANGE", "Too many headers"));
    }
    Ok(())
}

/// The length at which hyper would cut the body. Throws for one over which it would drop the connection.
pub(super) fn declared_length(ctx: &Ctx<'_>, headers: &HeaderMap) -> Result<Option<u64>> {
    let mut declared = None;
    for value in headers.get_all(CONTENT_LENGTH) {
        let text = Encoding::Latin1.decode(value.as_bytes());
        let length = text.parse().ok().filter(|_| !text.starts_with('+'));
        if length.is_none() || declared.is_some() {
            let message =
                format!("Invalid value \"{text}\" for header \"Content-Length\": it must be one number");
            return Err(refuse(ctx, "ERR_HTTP_INVALID_HEADER_VALUE", message));
        }
        declared = length;
    }
    Ok(declared.filter(|_| !headers.contains_key(TRANSFER_ENCODING)))
}

/// Names and values by turns.
pub(in super::super) fn flatten(headers: &HeaderMap) -> Vec<String> {
    let text = |bytes| Encoding::Latin1.decode(bytes).into_owned();
    headers.iter().flat_map(|(name, value)| [name.to_string(), text(value.as_bytes())]).collect()
}

/// The words of a response's status line.
pub(in super::super) fn reason_of(head: &Parts) -> String {
    match head.extensions.get::<ReasonPhrase>() {
        Some(reason) => Encoding::Latin1.decode(reason.as_bytes()).into_owned(),
        None => head.status.canonical_reason().unwrap_or_default().to_owned(),
    }
}

pub(super) fn reason<'js>(ctx: &Ctx<'js>, reason: &rquickjs::String<'js>) -> Result<ReasonPhrase> {
    as_latin1(reason, |bytes| ReasonPhrase::try_from(bytes).ok())?
        .ok_or_else(|| refuse(ctx, "ERR_INVALID_CHAR", "Invalid character in statusMessage".into()))
}

pub(super) fn connection_says(headers: &HeaderMap, word: &str) -> bool {
    let mut words =
        headers.get_all(CONNECTION).iter().flat_map(|value| value.as_bytes().split(|&byte| byte == b','));
    words.any(|each| each.trim_ascii().eq_ignore_ascii_case(word.as_bytes()))
}
