//! Native work that a script has started.

use std::cell::RefCell;
use std::rc::Rc;

use hueless::JoinHandle;
use hueless::event_loop::KeepAlive;
use rquickjs::{Ctx, Persistent, Promise, Result, Value};

use super::{current, enter, values};

/// A future on the loop's thread. Dropping this detaches it.
pub(crate) struct Task {
    handle: JoinHandle<()>,
    /// The future owns it, so it goes when the future does.
    hold: std::rc::Weak<RefCell<Option<KeepAlive>>>,
}

/// Starts `future`, which keeps the loop alive until it ends.
#[track_caller]
pub(crate) fn spawn(future: impl Future<Output = ()> + 'static) -> Task {
    let event_loop = &current().event_loop;
    let owned = Rc::new(RefCell::new(Some(event_loop.keep_alive())));
    let hold = Rc::downgrade(&owned);
    let handle = event_loop.spawn_unreferenced(async move {
        future.await;
        drop(owned);
    });
    Task { handle, hold }
}

impl Task {
    pub(crate) fn abort(&self) {
        self.handle.abort();
    }

    pub(crate) fn set_ref(&self, keeps_alive: bool) {
        if let Some(hold) = self.hold.upgrade() {
            hold.replace(keeps_alive.then(|| current().event_loop.keep_alive()));
        }
    }
}

/// A promise of what `settle` makes of the work's output. A throw there rejects it.
#[track_caller]
pub(crate) fn promise<'js, T: 'static>(
    ctx: &Ctx<'js>,
    work: impl Future<Output = T> + 'static,
    settle: impl for<'a> FnOnce(&Ctx<'a>, T) -> Result<Value<'a>> + 'static,
) -> Result<Promise<'js>> {
    let (promise, resolve, reject) = ctx.promise()?;
    let (resolve, reject) = (Persistent::save(ctx, resolve), Persistent::save(ctx, reject));
    spawn(async move {
        let output = work.await;
        enter(|ctx| match settle(ctx, output) {
            Ok(value) => resolve.restore(ctx)?.call::<_, ()>((value,)),
            Err(error) => reject.restore(ctx)?.call((values::caught(ctx, error),)),
        });
    });
    Ok(promise)
}
