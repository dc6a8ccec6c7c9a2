//! A script's headers as hyper's. Every name, value and reason that is sent passes through here.

use hyper::HeaderMap;
use hyper::ext::ReasonPhrase;
use hyper::header::{CONNECTION, HeaderName, HeaderValue};
use rquickjs::convert::Coerced;
use rquickjs::{Ctx, Error, Function, Object, Result, Value};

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
    match as_latin1(&string, |bytes| HeaderValue::from_bytes(bytes).ok())? {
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
        let mut append = |value: &Value<'js>| {
            let (name, value) = (name_of(ctx, &name)?, value_of(ctx, &name, value)?);
            charge.add(ctx, name.as_str().len() + value.len() + ENTRY_SIZE)?;
            let appended = headers.try_append(name, value);
            appended.map(drop).map_err(|_| host::throw(ctx, "ERR_OUT_OF_RANGE", "Too many headers"))
        };
        match value.as_array() {
            Some(values) => values.iter().try_for_each(|value| append(&value?))?,
            None => append(&value)?,
        }
    }
    Ok(headers)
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
