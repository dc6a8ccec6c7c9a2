//! What the bindings need of the engine and rquickjs does not offer safely.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::rc::Rc;

use rquickjs::class::{JsClass, Readable, Trace, Tracer};
use rquickjs::function::Constructor;
use rquickjs::{Class, Ctx, FromJs, IntoJs, JsLifetime, Object, Result, TypedArray, Value, qjs};

/// A `Uint8Array` or a `Buffer`.
pub(super) type Octets<'js> = TypedArray<'js, u8>;

/// A script's string, with U+FFFD for each lone surrogate.
pub(super) struct Text(pub(super) String);

impl<'js> FromJs<'js> for Text {
    fn from_js(_: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        crate::host::text(&value.get()?).map(Self)
    }
}

/// Lends an array's bytes; a detached one has none. `Send` keeps the engine's values out of `read`.
pub(crate) fn with_bytes<R>(array: &Octets<'_>, read: impl FnOnce(&[u8]) -> R + Send) -> R {
    with_both(array, None, |bytes, _| read(bytes))
}

/// As [`with_bytes`], for two arrays.
pub(super) fn with_both<R>(
    first: &Octets<'_>,
    second: Option<&Octets<'_>>,
    read: impl FnOnce(&[u8], &[u8]) -> R + Send,
) -> R {
    // Asking a detached array for its bytes makes an error, and `Error.prepareStackTrace` may run for that.
    let second = second.filter(|array| array.as_raw().is_some());
    let lend = |array: &Octets<'_>| {
        let bytes = array.as_raw()?;
        // SAFETY: bytes that are not shared can be changed or freed only by this engine's JavaScript. If `first` gives
        // any then none has run since the check above, so `second` gives its own without an error. `read` has no
        // value through which to run any.
        Some(
            crate::host::copy_if_shared(bytes)
                .map_or_else(|| Cow::from(unsafe { bytes.as_ref() }), Cow::from),
        )
    };
    let (first, second) = (lend(first), second.and_then(lend));
    read(&first.unwrap_or_default(), &second.unwrap_or_default())
}

/// The engine's own name for what an object is, which no prototype or tag can change.
pub(super) fn class_name(object: &Object<'_>) -> Result<String> {
    let ctx = object.ctx();
    let raw = ctx.as_raw().as_ptr();
    // SAFETY: `object` keeps its context alive. The atom is ours to free, and the string passes to `Value`.
    let name = unsafe {
        let atom = qjs::JS_GetClassName(qjs::JS_GetRuntime(raw), qjs::JS_GetClassID(object.as_raw()));
        let name = qjs::JS_AtomToString(raw, atom);
        qjs::JS_FreeAtom(raw, atom);
        Value::from_raw(ctx.clone(), name)
    };
    name.get()
}

/// A Rust value that JavaScript holds, and can only pass back to a binding.
pub(crate) struct Handle<T>(pub(crate) Rc<T>);

struct Opaque<T>(Rc<T>);

// SAFETY: a `'static` type has no lifetime of the engine's to change.
unsafe impl<T: 'static> JsLifetime<'_> for Opaque<T> {
    type Changed<'to> = Self;
}

impl<'js, T> Trace<'js> for Opaque<T> {
    fn trace<'a>(&self, _: Tracer<'a, 'js>) {}
}

impl<'js, T: 'static> JsClass<'js> for Opaque<T> {
    const NAME: &'static str = "Handle";
    type Mutable = Readable;

    fn constructor(_: &Ctx<'js>) -> Result<Option<Constructor<'js>>> {
        Ok(None)
    }
}

impl<'js, T: 'static> IntoJs<'js> for Handle<T> {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        Class::instance(ctx.clone(), Opaque(self.0)).map(Class::into_value)
    }
}

impl<'js, T: 'static> FromJs<'js> for Handle<T> {
    fn from_js(_: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let class = Class::<Opaque<T>>::from_value(&value)?;
        Ok(Self(class.borrow().0.clone()))
    }
}
