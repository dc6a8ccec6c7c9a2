//! Small conversions between Rust and JavaScript.

use rquickjs::function::This;
use rquickjs::{Ctx, Exception, Function, Promise, Result, Value};

/// The string, with U+FFFD for each lone surrogate.
pub(crate) fn text(string: &rquickjs::String<'_>) -> Result<String> {
    let encoded = string.clone().to_cstring()?;
    let mut text = String::with_capacity(encoded.len());
    for chunk in encoded.as_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        // A surrogate is three invalid bytes, of which this is the first.
        if chunk.invalid().first() == Some(&0xED) {
            text.push(char::REPLACEMENT_CHARACTER);
        }
    }
    Ok(text)
}

pub(crate) fn texts(strings: Vec<rquickjs::String<'_>>) -> Result<Vec<String>> {
    strings.iter().map(text).collect()
}

/// Throws an `Error` with a `code`, as Node's have.
pub(crate) fn throw(ctx: &Ctx<'_>, code: &str, message: &str) -> rquickjs::Error {
    let error = Exception::from_message(ctx.clone(), message);
    match error.and_then(|error| error.set("code", code).map(|()| error)) {
        Ok(error) => error.throw(),
        Err(failure) => failure,
    }
}

/// What JavaScript would catch.
pub(super) fn caught<'js>(ctx: &Ctx<'js>, error: rquickjs::Error) -> Value<'js> {
    if !error.is_exception() {
        throw(ctx, "ERR_INTERNAL_ASSERTION", &error.to_string());
    }
    ctx.catch()
}

/// Gives `report` the outcome, at once unless it is a promise. `report` must hold no JavaScript value.
pub(crate) fn when_settled<'js>(
    ctx: &Ctx<'js>,
    outcome: Result<Value<'js>>,
    report: impl Fn(&Ctx<'js>, std::result::Result<Value<'js>, Value<'js>>) + Clone + 'js,
) -> Result<()> {
    let promise: Promise = match outcome {
        Ok(value) if value.is_promise() => value.get()?,
        outcome => {
            report(ctx, outcome.map_err(|error| caught(ctx, error)));
            return Ok(());
        }
    };
    let on_value = report.clone();
    let on_value = Function::new(ctx.clone(), move |ctx: Ctx<'js>, value| on_value(&ctx, Ok(value)))?;
    let on_error = Function::new(ctx.clone(), move |ctx: Ctx<'js>, error| report(&ctx, Err(error)))?;
    promise.then()?.call((This(promise), on_value, on_error))
}
