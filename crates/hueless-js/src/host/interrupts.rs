//! How often QuickJS asks whether to stop.
//!
//! It counts down 10,000 jumps and calls between two questions, however long each call takes, and has no setting
//! for that. So this finds the counter in the context, by watching which word goes down at a call, and sets it
//! lower. If a later QuickJS counts otherwise, nothing is found and nothing is written.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::NonNull;

use rquickjs::{Ctx, Function, Result, qjs};

/// A question costs about as much as two steps, so this slows a tight loop by a few percent.
const STEPS_BETWEEN_QUESTIONS: i32 = 32;
/// Any small number does.
const PROBES: i32 = 3;

thread_local!(static COUNTER: Cell<Option<NonNull<i32>>> = const { Cell::new(None) });

/// Call [`forget_counter`] before the context is freed.
pub(super) fn find_counter(ctx: &Ctx<'_>) -> Result<()> {
    let context = ctx.as_raw();
    let words = || {
        // SAFETY: a context is one aligned block of the engine's allocator, which zeroed it. Only this thread
        // writes to it, and the slice is copied at once.
        unsafe {
            let bytes = qjs::js_malloc_usable_size(context.as_ptr(), context.as_ptr().cast()) as usize;
            std::slice::from_raw_parts(context.cast::<i32>().as_ptr(), bytes / size_of::<i32>()).to_vec()
        }
    };
    let nothing: Function = Function::prototype(ctx.clone()).into_value().get()?;
    // The first call starts the count.
    nothing.call::<_, ()>(())?;
    let before = words();
    (0..PROBES).try_for_each(|_| nothing.call::<_, ()>(()))?;
    let after = words();
    let mut changed = (0..before.len()).filter(|&index| before[index] != after[index]);
    if let (Some(index), None) = (changed.next(), changed.next())
        && before[index].wrapping_sub(after[index]) == PROBES
    {
        // SAFETY: the index is within the block.
        COUNTER.set(Some(unsafe { context.cast::<i32>().add(index) }));
        ask_again_soon();
    }
    Ok(())
}

pub(super) fn forget_counter() {
    COUNTER.set(None);
}

/// For the interrupt handler, before which QuickJS has started its long count again.
pub(super) fn ask_again_soon() {
    set_counter(STEPS_BETWEEN_QUESTIONS);
}

pub(super) fn ask_at_next_step() {
    set_counter(1);
}

fn set_counter(steps: i32) {
    if let Some(counter) = COUNTER.get() {
        // SAFETY: the context is this thread's and is alive, since the counter has not been forgotten. QuickJS only
        // counts the word down, and asks at zero.
        unsafe { counter.write(steps) };
    }
}
