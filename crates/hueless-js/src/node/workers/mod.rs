//! `worker_threads`, and what crosses between engines: messages, ports and shared memory.

pub(super) mod atomics;
mod message;
mod port;
mod worker;

use rquickjs::function::Func;
use rquickjs::{ArrayBuffer, Ctx, Object, Result};

use message::Message;

pub(super) fn binding<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let binding = Object::new(ctx.clone())?;
    binding.set("copy", Func::from(|message: Message| message))?;
    binding.set("detach", Func::from(|mut buffer: ArrayBuffer<'js>| buffer.detach()))?;
    port::bind(&binding)?;
    worker::bind(&binding)?;
    Ok(binding)
}
