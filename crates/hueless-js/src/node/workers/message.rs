//! A value on its way from one engine to another. clone.js takes it apart and puts it together.
#![allow(unsafe_code)]

use std::sync::Arc;

use rquickjs::convert::List;
use rquickjs::{Array, ArrayBuffer, Ctx, Error, Exception, FromJs, IntoJs, Result, Value, qjs};

use super::port::{HeldPort, Port};
use crate::host::{self, Lease, SharedBlock};
use crate::node::modules::raw::Handle;

/// To a script, `[primitives, ports, buffers]`.
pub(super) struct Message {
    /// An array of primitives, as QuickJS wrote it.
    primitives: Vec<u8>,
    pub(super) ports: Vec<Port>,
    buffers: Vec<Buffer>,
    _lease: Lease,
}

enum Buffer {
    Copied { bytes: Vec<u8>, _lease: Lease },
    Shared(Arc<SharedBlock>, usize),
}

fn lease(ctx: &Ctx<'_>, bytes: usize) -> Result<Lease> {
    host::current().lease(bytes).ok_or_else(|| host::stopped(ctx))
}

impl<'js> FromJs<'js> for Message {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let List((primitives, ports, buffers)): List<(Array, Vec<Handle<HeldPort>>, Vec<Buffer>)> =
            value.get()?;
        let primitives = write(&primitives)?;
        let _lease = lease(ctx, 2 * size_of::<Self>() + primitives.len())?;
        let ports = ports.iter().map(|port| port.0.take()).collect::<Option<_>>();
        let ports = ports.ok_or_else(|| Exception::throw_type(ctx, "a closed port cannot be transferred"))?;
        Ok(Self { primitives, ports, buffers, _lease })
    }
}

impl<'js> IntoJs<'js> for Message {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        let ports: Vec<_> = self.ports.into_iter().map(HeldPort::handle).collect();
        List((read(ctx, &self.primitives)?, ports, self.buffers)).into_js(ctx)
    }
}

impl<'js> FromJs<'js> for Buffer {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let buffer = ArrayBuffer::from_js(ctx, value)?;
        if let Some(block) = SharedBlock::of(&buffer) {
            return Ok(Self::Shared(block, buffer.len()));
        }
        let _lease = lease(ctx, size_of::<Self>() + buffer.len())?;
        // SAFETY: the buffer is not shared, and no JavaScript runs during the copy.
        Ok(Self::Copied { bytes: unsafe { buffer.as_bytes() }.unwrap_or_default().to_vec(), _lease })
    }
}

impl<'js> IntoJs<'js> for Buffer {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        match self {
            // A copy lies in the heap, where the collector and a worker's own limit see it.
            Self::Copied { bytes, .. } => ArrayBuffer::new_copy(ctx.clone(), bytes).into_js(ctx),
            Self::Shared(block, length) => block.buffer(ctx, length),
        }
    }
}

/// rquickjs offers this only for modules.
fn write(primitives: &Array<'_>) -> Result<Vec<u8>> {
    let (context, mut length) = (primitives.ctx().as_raw().as_ptr(), 0);
    // SAFETY: the array keeps its context alive. QuickJS gives null, or `length` bytes that are ours to free.
    let bytes = unsafe {
        let written = qjs::JS_WriteObject(context, &mut length, primitives.as_raw(), 0);
        if written.is_null() {
            return Err(Error::Exception);
        }
        let bytes = std::slice::from_raw_parts(written, length as usize).to_vec();
        qjs::js_free(context, written.cast());
        bytes
    };
    // QuickJS leaves out what it had no memory for, and reports no error. The limit has then stopped the engine.
    if host::current().has_stopped() { Err(host::stopped(primitives.ctx())) } else { Ok(bytes) }
}

fn read<'js>(ctx: &Ctx<'js>, bytes: &[u8]) -> Result<Value<'js>> {
    // SAFETY: QuickJS trusts these bytes, and they are its own from `write`: no script can reach or change them.
    // With no flags they hold no code and no address. The result is ours, and passes to `Value`.
    let value = unsafe {
        Value::from_raw(
            ctx.clone(),
            qjs::JS_ReadObject(ctx.as_raw().as_ptr(), bytes.as_ptr(), bytes.len() as _, 0),
        )
    };
    if value.is_exception() { Err(Error::Exception) } else { Ok(value) }
}
