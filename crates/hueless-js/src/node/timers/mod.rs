//! `setTimeout`, `setInterval` and `setImmediate`.

mod callback;
mod immediate;
mod lists;
mod prefetch;
mod schedule;
mod timeout;

use rquickjs::{Ctx, Object, Result};

pub(super) fn binding<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let binding = Object::new(ctx.clone())?;
    timeout::offer(ctx, &binding)?;
    immediate::offer(ctx, &binding)?;
    Ok(binding)
}
