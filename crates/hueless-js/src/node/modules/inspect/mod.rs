//! What the inspector must know of a value and JavaScript cannot find out.

use rquickjs::convert::List;
use rquickjs::promise::PromiseState;
use rquickjs::{Atom, Ctx, Filter, Object, Promise, Result, Value};
use unicode_width::UnicodeWidthStr;

use super::raw::class_name;
use crate::host;

pub(super) fn binding<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    super::functions!(ctx,
        "classOf" => class_of,
        "displayWidth" => display_width,
        "namedKeys" => named_keys,
        "promiseState" => promise_state,
        "proxyTarget" => proxy_target,
    )
}

fn class_of(object: Object<'_>) -> Result<String> {
    if object.is_proxy() {
        return Ok("Proxy".into());
    }
    let name = class_name(&object)?;
    let is_special = matches!(&*name, "AsyncFunction" | "GeneratorFunction" | "AsyncGeneratorFunction");
    Ok(if object.is_function() && !is_special { "Function".into() } else { name })
}

fn display_width(string: rquickjs::String<'_>) -> Result<usize> {
    Ok(host::text(&string)?.split(char::is_control).map(str::width).sum())
}

/// The keys of an array or a string without its indices, which come first, and may be millions.
fn named_keys(indexed: Object<'_>) -> Result<Vec<Value<'_>>> {
    let mut keys = Vec::new();
    for key in indexed.own_keys::<Atom>(Filter::new().string().symbol()).rev() {
        let key = key?.to_value()?;
        let name = key.as_string().map(host::text).transpose()?;
        if name.is_some_and(|name| name.parse::<u32>().is_ok_and(|index| index.to_string() == name)) {
            break;
        }
        keys.push(key);
    }
    keys.reverse();
    Ok(keys)
}

fn promise_state<'js>(ctx: Ctx<'js>, promise: Promise<'js>) -> List<(&'static str, Option<Value<'js>>)> {
    let state = match promise.state() {
        PromiseState::Pending => "pending",
        PromiseState::Resolved => "fulfilled",
        PromiseState::Rejected => "rejected",
    };
    List((state, promise.result().map(|result| result.unwrap_or_else(|_| ctx.catch()))))
}

/// `undefined` for what is not a proxy, and `null` for one that is revoked.
fn proxy_target<'js>(ctx: Ctx<'js>, value: Value<'js>) -> Option<Value<'js>> {
    Some(value.as_proxy()?.target().map(Object::into_value).unwrap_or_else(|_| {
        ctx.catch();
        Value::new_null(ctx)
    }))
}
