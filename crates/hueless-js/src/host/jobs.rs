//! The engine's promise jobs as the loop's microtasks, and rejections that nothing has handled.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::{mem, ptr};

use hueless::event_loop::JobQueue;
use rquickjs::{Ctx, Persistent, Value, qjs};

use super::{Host, try_current};

type Held = Persistent<Value<'static>>;

#[derive(Default)]
pub(super) struct Rejections {
    /// By promise: its place in the order of rejection, and its reason.
    unhandled: HashMap<Held, (u64, Held)>,
    count: u64,
    /// Promises that were reported, and have since had a handler.
    handled_late: Vec<Held>,
}

pub(super) fn track_rejection<'js>(ctx: Ctx<'js>, promise: Value<'js>, reason: Value<'js>, is_handled: bool) {
    let Some(host) = try_current() else { return };
    let rejections = &mut *host.rejections.borrow_mut();
    let promise = Persistent::save(&ctx, promise);
    if !is_handled {
        rejections.count += 1;
        rejections.unhandled.insert(promise, (rejections.count, Persistent::save(&ctx, reason)));
    } else if rejections.unhandled.remove(&promise).is_none() {
        rejections.handled_late.push(promise);
    }
}

impl Host {
    fn has_job(&self) -> bool {
        // SAFETY: the context keeps its runtime alive and is on its thread.
        unsafe { qjs::JS_IsJobPending(self.context.get_runtime_ptr()) }
    }

    /// Whether there were any.
    fn report_rejections(&self) -> bool {
        let (late, mut unhandled) = {
            let rejections = &mut *self.rejections.borrow_mut();
            if rejections.unhandled.is_empty() && rejections.handled_late.is_empty() {
                return false;
            }
            let order = rejections.unhandled.iter().map(|(promise, (place, _))| (*place, promise.clone()));
            (mem::take(&mut rejections.handled_late), order.collect::<Vec<_>>())
        };
        for promise in late {
            self.call(|ctx| self.internal::<()>(ctx, "emit", ("rejectionHandled", promise)));
        }
        unhandled.sort_unstable_by_key(|(place, _)| *place);
        for (_, promise) in unhandled {
            // A listener for an earlier one may have handled it.
            let Some((_, reason)) = self.rejections.borrow_mut().unhandled.remove(&promise) else { continue };
            self.call(|ctx| {
                if !self.internal::<bool>(ctx, "emit", ("unhandledRejection", reason.clone(), promise))? {
                    self.uncaught(
                        ctx,
                        self.internal(ctx, "rejectionAsError", (reason,))?,
                        "unhandledRejection",
                    );
                }
                Ok(())
            });
        }
        true
    }
}

impl JobQueue for Host {
    fn run_job(&self) -> bool {
        if !self.has_job() {
            return false;
        }
        self.call(|_| {
            let mut context = ptr::null_mut();
            // SAFETY: as in `has_job`, and `call` holds the runtime's lock. The safe wrapper runs all the
            // jobs at once, so the loop could not see that they starve it.
            let status = unsafe { qjs::JS_ExecutePendingJob(self.context.get_runtime_ptr(), &mut context) };
            if status < 0 { Err(rquickjs::Error::Exception) } else { Ok(()) }
        });
        !self.has_stopped()
    }

    fn drained(&self) -> bool {
        let reported = self.report_rejections();
        if !reported {
            // A long native call takes few steps, so QuickJS may not have asked.
            self.must_stop();
            self.busy_since.set(None);
        }
        reported
    }
}
