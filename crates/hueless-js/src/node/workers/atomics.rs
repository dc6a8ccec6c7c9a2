//! `Atomics.wait` and `Atomics.notify`. Nothing could end QuickJS's own wait when a worker is terminated.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use rquickjs::function::Func;
use rquickjs::{ArrayBuffer, Ctx, Exception, Object, Result};

use crate::host::{self, SharedBlock};

pub(crate) fn binding<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let binding = Object::new(ctx.clone())?;
    binding.set("wait", Func::from(wait))?;
    binding.set("notify", Func::from(notify))?;
    Ok(binding)
}

fn block_of(buffer: &ArrayBuffer<'_>) -> Result<Arc<SharedBlock>> {
    SharedBlock::of(buffer).ok_or_else(|| Exception::throw_type(buffer.ctx(), "not a SharedArrayBuffer"))
}

fn wait(
    buffer: ArrayBuffer<'_>,
    offset: usize,
    expected: Vec<u8>,
    milliseconds: f64,
) -> Result<&'static str> {
    let (block, me) = (block_of(&buffer)?, thread::current());
    // With the lock held, no notification can come between the comparison and the wait.
    let mut waiters = block.waiters();
    if block.read(offset, expected.len()) != expected {
        return Ok("not-equal");
    }
    waiters.push_back((offset, me.clone()));
    drop(waiters);

    let patience = Duration::try_from_secs_f64(milliseconds / 1000.0).ok();
    let deadline = patience.and_then(|patience| Instant::now().checked_add(patience));
    let is_woken = || block.waiters().iter().all(|(_, waiter)| waiter.id() != me.id()).then_some(());
    let waited = host::block_until(buffer.ctx(), deadline, is_woken);
    // A notification may yet have counted this thread, so the list has the last word.
    let mut waiters = block.waiters();
    let place = waiters.iter().position(|(_, waiter)| waiter.id() == me.id());
    let was_listed = place.and_then(|place| waiters.remove(place)).is_some();
    waited.map(|_| if was_listed { "timed-out" } else { "ok" })
}

fn notify(buffer: ArrayBuffer<'_>, offset: usize, most: f64) -> Result<usize> {
    let mut woken = Vec::new();
    block_of(&buffer)?.waiters().retain(|(waited, waiter)| {
        let wakes = *waited == offset && woken.len() < most as usize;
        woken.extend(wakes.then(|| waiter.clone()));
        !wakes
    });
    woken.iter().for_each(thread::Thread::unpark);
    Ok(woken.len())
}
