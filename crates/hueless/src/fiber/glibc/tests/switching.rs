use std::backtrace::Backtrace;
use std::cell::RefCell;
use std::hint::black_box;
use std::rc::Rc;

use super::*;
use crate::fiber::{as_carrier, current_stack, is_fiber, on_carrier_stack};
use crate::sys::probe::Probe;

#[inline(never)]
fn stack_address() -> usize {
    let local = 0u8;
    black_box(&raw const local).addr()
}

/// Runs `body` under a frame that a backtrace can name.
#[inline(never)]
fn marked_frame(body: &mut dyn FnMut()) {
    body();
    black_box(());
}

/// Runs `body` with about this many kilobytes of frames above it.
#[inline(never)]
fn deep(kilobytes: usize, body: fn()) {
    let mut frame = [1u8; 1024];
    black_box(&mut frame);
    if kilobytes == 0 {
        body()
    } else {
        deep(kilobytes - 1, body)
    }
    black_box(&frame);
}

#[test]
fn a_switch_hands_over_the_previous_stack_and_a_message() {
    /// The first fiber passes the carrier to the second, which resumes it with the first as its message.
    unsafe extern "C" fn pass_on(from: Suspended, message: NonNull<()>) -> ! {
        // SAFETY: each message is a suspended stack, and all of this is on one kernel thread.
        let _ = unsafe { switch(Suspended::from_raw(message), from.into_raw()) };
        std::process::abort()
    }
    let mut fibers = make(&Stacks::new(STACK_SIZE), 2, pass_on).unwrap().into_iter().map(Suspended::into_raw);
    let (first, second) = (fibers.next().unwrap(), fibers.next().unwrap());
    // SAFETY: as above.
    unsafe {
        let (from, message) = switch(Suspended::from_raw(first), second);
        assert!(!from.is_carrier() && !is_fiber());
        assert_eq!((from.into_raw(), message), (second, first));
        retire_all(vec![Suspended::from_raw(first), Suspended::from_raw(second)]);
    }
}

#[test]
fn a_carrier_is_neither_trimmed_nor_inspected() {
    on_a_fiber(|| {
        // SAFETY: the resumer is put back below.
        let mut carrier = unsafe { Suspended::from_raw(RESUMER.take().unwrap()) };
        assert!(carrier.is_carrier());
        carrier.trim();
        assert!(carrier.inspect(|_| ()).is_none());
        RESUMER.set(Some(carrier.into_raw()));
    });
}

#[test]
fn values_in_registers_survive_a_switch() {
    interleaved(|| {
        let seed = stack_address();
        let compute = |between: fn()| {
            let [a, b, c, d, e, f] = [1, 2, 3, 4, 5, 6].map(|step| black_box(seed + step));
            let [x, y, z] = [a, b, c].map(|value| black_box(value as f64));
            between();
            (a ^ (b * 3) ^ (c * 5) ^ (d * 7) ^ (e * 9) ^ (f * 11), x * y - z)
        };
        assert_eq!(compute(pause), compute(|| ()));
    });
}

#[test]
fn a_borrowed_thread_local_moves_with_its_fiber() {
    thread_local!(static SHARED: RefCell<Rc<u8>> = RefCell::default());
    interleaved(|| {
        let id = thread::current().id();
        SHARED.with_borrow_mut(|value| {
            let _copy = value.clone();
            pause();
            assert_eq!(Rc::strong_count(value), 2);
        });
        assert_eq!(thread::current().id(), id);
    });
}

#[test]
fn a_fiber_may_pause_while_it_unwinds() {
    struct Pauses;
    impl Drop for Pauses {
        fn drop(&mut self) {
            pause();
            assert!(thread::panicking() && !as_carrier(thread::panicking));
        }
    }
    interleaved(|| {
        assert!(!thread::panicking());
        let unwinds = || {
            let _pauses = Pauses;
            panic::resume_unwind(Box::new(()))
        };
        assert!(panic::catch_unwind(unwinds).is_err());
    });
}

#[test]
fn the_carrier_is_known_after_a_switch_between_fibers() {
    let carrier = thread::current().id();
    on_a_fiber(move || on_a_fiber(move || assert_eq!(as_carrier(|| thread::current().id()), carrier)));
}

#[test]
fn a_call_as_the_carrier_changes_only_the_identity() {
    thread_local!(static MARK: Cell<u8> = const { Cell::new(0) });
    interleaved(|| {
        let stack = current_stack().unwrap().addresses();
        for _ in 0..2 {
            MARK.set(1);
            assert_eq!(as_carrier(|| (MARK.replace(2), is_fiber())), (0, false));
            assert_eq!((MARK.get(), as_carrier(|| MARK.get()), is_fiber()), (1, 2, true));
            assert!(stack.contains(&as_carrier(stack_address)));
            assert_eq!(as_carrier(current_stack).unwrap().addresses(), stack);
            pause();
        }
    });
}

#[test]
fn a_call_on_the_carrier_stack_is_below_the_carrier_frames() {
    let (above, carrier) = (stack_address(), thread::current().id());
    on_a_fiber(move || {
        on_carrier_stack(|| {
            assert!((above - 64 * 1024..above).contains(&stack_address()));
            assert!(thread::current().id() == carrier && !is_fiber() && current_stack().is_none());
            // More than the fiber has.
            deep(2 * STACK_SIZE / 1024, || ());
        });
    });
}

#[test]
fn on_a_plain_thread_both_calls_are_plain() {
    assert_eq!(as_carrier(|| on_carrier_stack(|| thread::current().id())), thread::current().id());
    assert!(current_stack().is_none());
}

#[test]
fn a_panic_as_the_carrier_comes_out_on_the_fiber() {
    on_a_fiber(|| {
        let unwind: fn() = || panic::resume_unwind(Box::new(7));
        for outcome in
            [panic::catch_unwind(|| as_carrier(unwind)), panic::catch_unwind(|| on_carrier_stack(unwind))]
        {
            assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&7));
        }
        assert!(is_fiber() && !thread::panicking() && !as_carrier(thread::panicking));
    });
}

#[test]
fn a_call_as_the_carrier_may_carry_fibers_of_its_own() {
    on_a_fiber(|| {
        let nested = || on_a_fiber(|| on_carrier_stack(|| deep(8, || ())));
        as_carrier(nested);
        pause();
        on_carrier_stack(nested);
    });
}

#[test]
fn a_backtrace_on_the_carrier_stack_goes_on_into_the_fiber() {
    on_a_fiber(|| {
        marked_frame(&mut || {
            let trace = on_carrier_stack(|| Backtrace::force_capture().to_string());
            assert!(trace.contains("marked_frame") && trace.contains("fiber_start"), "{trace}");
        });
    });
}

#[test]
fn inspecting_unwinds_through_the_suspended_frames_and_stops_at_the_entry() {
    let mut coroutine = Coroutine::new(|| marked_frame(&mut pause));
    let trace = |fiber: &mut Suspended| {
        let caller = thread::current().id();
        let capture = |stack: std::ops::Range<usize>| {
            assert!(stack.contains(&stack_address()) && thread::current().id() == caller);
            Backtrace::force_capture()
        };
        let trace = fiber.inspect(capture).unwrap().to_string();
        assert!(trace.contains("fiber_start") && !trace.contains("start_thread"), "{trace}");
        trace
    };
    assert!(!trace(coroutine.fiber()).contains("marked_frame"));
    coroutine.resume_on_a_new_thread();
    assert!(trace(coroutine.fiber()).contains("marked_frame"));
    on_a_fiber(move || {
        assert!(trace(coroutine.fiber()).contains("marked_frame"));
        coroutine.finish();
    });
}

#[test]
fn a_nearly_full_stack_is_not_inspected() {
    fn fill() {
        let room = stack_address() - current_stack().unwrap().addresses().start;
        if room < 24 * 1024 { pause() } else { deep(1, fill) }
    }
    let mut coroutine = Coroutine::new(fill);
    coroutine.resume();
    assert!(coroutine.fiber().inspect(|_| ()).is_none());
    coroutine.finish();
}

#[test]
fn trimming_frees_the_pages_below_the_saved_frames() {
    let mut coroutine = Coroutine::new(|| {
        let kept = black_box([7u8; 512]);
        deep(128, || ());
        pause();
        assert_eq!(black_box(kept), [7; 512]);
    });
    coroutine.resume();
    let stack = coroutine.fiber().inspect(|stack| stack).unwrap();
    let before = resident_pages(stack.clone());
    coroutine.fiber().trim();
    assert!(is_emulated() || resident_pages(stack) * 8 < before);
    coroutine.finish();
}

#[test]
fn a_probe_names_the_kernel_thread_on_a_fiber() {
    on_a_fiber(|| {
        let (before, probe) = (as_carrier(Probe::current).cpu_time().unwrap(), Probe::current());
        assert!(probe.cpu_time().unwrap() >= before);
        assert!(probe.is_blocked().is_some());
    });
}
