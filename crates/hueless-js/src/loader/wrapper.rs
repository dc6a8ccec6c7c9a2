//! The function around a CommonJS module.
#![allow(unsafe_code)]

use std::ffi::CString;

use rquickjs::{Ctx, Error, Function, Result, Value, qjs};

/// It has lines of its own, before line 1, so that the module's lines and columns are as written.
const HEAD: &str = "(function (exports, require, module, __filename, __dirname) {\n\n\n";
/// QuickJS takes 0 to mean 1, and -1 to mean none.
const HEAD_LINE: i32 = -2;

/// rquickjs cannot say at which line a source starts.
pub(super) fn compile<'js>(ctx: &Ctx<'js>, file: &str, text: &str) -> Result<Function<'js>> {
    let (file, source) = (CString::new(file)?, format!("{HEAD}{text}\n}})\0"));
    let mut options = qjs::JSEvalOptions {
        version: qjs::JS_EVAL_OPTIONS_VERSION as _,
        eval_flags: qjs::JS_EVAL_TYPE_GLOBAL as _,
        filename: file.as_ptr(),
        line_num: HEAD_LINE,
    };
    let length = source.len() - 1;
    // SAFETY: `ctx` shows that this thread has the runtime's lock. Both strings outlive the call, and a zero
    // follows the source's `length` bytes, as QuickJS requires. The result is ours, and passes to `Value`.
    let value = unsafe {
        let value = qjs::JS_Eval2(ctx.as_raw().as_ptr(), source.as_ptr().cast(), length as _, &mut options);
        Value::from_raw(ctx.clone(), value)
    };
    if value.is_exception() { Err(Error::Exception) } else { value.get() }
}
