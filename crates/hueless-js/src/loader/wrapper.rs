//! The code that goes before a module's own.
//!
//! It has lines of its own, before line 1, so that the module's lines and columns are as written. rquickjs cannot
//! say at which line a source starts.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{CString, c_char};
use std::ptr;

use rquickjs::{Ctx, Error, Function, Module, Result, Value, qjs};

const COMMONJS_HEAD: &str = "(function (exports, require, module, __filename, __dirname) {\n\n\n";
const MODULE_HEAD: &str = "import.meta.__begin();\n\n\n";
/// QuickJS takes 0 to mean 1, and -1 to mean none.
const HEAD_LINE: i32 = -2;

pub(super) fn commonjs<'js>(ctx: &Ctx<'js>, file: &str, text: &str) -> Result<Function<'js>> {
    evaluate(ctx, file, format!("{COMMONJS_HEAD}{text}\n}})"), qjs::JS_EVAL_TYPE_GLOBAL)?.get()
}

/// The module calls `begin` when its top level starts to run.
pub(super) fn module<'js>(
    ctx: &Ctx<'js>,
    name: &str,
    text: &str,
    begin: Function<'js>,
) -> Result<Module<'js>> {
    thread_local!(static COMPILED: Cell<*mut qjs::JSModuleDef> = const { Cell::new(ptr::null_mut()) });
    extern "C" fn take_compiled(_: *mut qjs::JSContext, _: *const c_char) -> *mut qjs::JSModuleDef {
        COMPILED.replace(ptr::null_mut())
    }

    let flags = qjs::JS_EVAL_TYPE_MODULE | qjs::JS_EVAL_FLAG_STRICT | qjs::JS_EVAL_FLAG_COMPILE_ONLY;
    let compiled = evaluate(ctx, name, format!("{MODULE_HEAD}{text}"), flags)?;
    // SAFETY: with those flags the value is a module of this context, which keeps it. A loading function is
    // rquickjs's only way to take one.
    let module = unsafe {
        COMPILED.set(qjs::JS_VALUE_GET_PTR(compiled.as_raw()).cast());
        Module::from_load_fn(ctx.clone(), name, take_compiled)?
    };
    // It is hidden, and it stays: modules of one name all see the first one's `import.meta`.
    module.meta()?.prop("__begin", begin)?;
    Ok(module)
}

fn evaluate<'js>(ctx: &Ctx<'js>, file: &str, mut source: String, flags: u32) -> Result<Value<'js>> {
    let (file, length) = (CString::new(file)?, source.len());
    source.push('\0');
    let mut options = qjs::JSEvalOptions {
        version: qjs::JS_EVAL_OPTIONS_VERSION as _,
        eval_flags: flags as _,
        filename: file.as_ptr(),
        line_num: HEAD_LINE,
    };
    // SAFETY: `ctx` shows that this thread has the runtime's lock. Both strings outlive the call, and a zero
    // follows the source's `length` bytes, as QuickJS requires. The result is ours, and passes to `Value`.
    let value = unsafe {
        let value = qjs::JS_Eval2(ctx.as_raw().as_ptr(), source.as_ptr().cast(), length as _, &mut options);
        Value::from_raw(ctx.clone(), value)
    };
    if value.is_exception() { Err(Error::Exception) } else { Ok(value) }
}
