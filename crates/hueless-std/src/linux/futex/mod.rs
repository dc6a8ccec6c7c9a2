//! Futexes, under std's locks and channels, crossbeam and parking_lot.
//!
//! Fibers wait in a table of ours, and threads in the kernel. A wake-up goes to both. Futexes that are shared
//! between processes are left to the kernel, since another process could not reach the table.

mod callers;
pub(super) mod deferred;
mod table;

/// The models put loom's types here.
mod sync {
    pub(super) use std::sync::atomic::{AtomicUsize, fence};
    pub(super) use std::sync::{Mutex, MutexGuard};
}

use std::cell::Cell;
use std::ffi::{c_int, c_long};
use std::sync::LazyLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker};

use hueless::__std_calls::{Call, Outcome, Unhooked, Wait, as_carrier};
use libc::{FUTEX_CLOCK_REALTIME, FUTEX_PRIVATE_FLAG, timespec};

use super::errno::{self, Errno, Result};
use super::symbols::real;
use super::{install, signals, time};
use table::Bucket;

const BUCKET_BITS: u32 = 8;
const BUCKETS: usize = 1 << BUCKET_BITS;
const ANY: u32 = u32::MAX;

#[derive(Default)]
#[repr(align(64))]
struct Padded(Bucket);

/// `install` makes it, before any hook can ask.
static TABLE: LazyLock<Vec<Padded>> = LazyLock::new(|| (0..BUCKETS).map(|_| Padded::default()).collect());

fn index_of(address: usize) -> usize {
    // Fibonacci hashing, since many words lie at the same offset of their stacks.
    address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - BUCKET_BITS)
}

thread_local!(static HOLDS_BUCKET: Cell<bool> = const { Cell::new(false) });

/// A bucket's lock is itself a futex, and so may be the allocator's, which it calls. No fiber parks on either, so
/// their wake-ups stay out of the table. The flag is the carrier's, since a wrapped allocator runs as that.
fn with_bucket<R: Send>(index: usize, body: impl FnOnce(&Bucket) -> R + Send) -> R {
    as_carrier(|| {
        HOLDS_BUCKET.set(true);
        let output = body(&TABLE[index].0);
        HOLDS_BUCKET.set(false);
        output
    })
}

/// Returns false if std's futex calls do not reach our hook.
pub(super) fn learn() -> bool {
    LazyLock::force(&TABLE);
    callers::learn()
}

/// `syscall(SYS_futex, ..)`, with the caller's address in place of the number. Only the low half of an `int` is set.
pub(super) unsafe extern "C-unwind" fn futex(
    caller: usize,
    word: *mut u32,
    operation: c_int,
    value: u32,
    limit: *const timespec,
    second_word: *mut u32,
    bits: u32,
) -> c_long {
    let [first, fourth, fifth] =
        [word.expose_provenance(), limit.expose_provenance(), second_word.expose_provenance()]
            .map(|address| address as c_long);
    // SAFETY: rule 1.
    let pass_on = || unsafe {
        real::syscall(libc::SYS_futex, first, operation.into(), value.into(), fourth, fifth, bits.into())
    };
    if !install::is_on() || operation & FUTEX_PRIVATE_FLAG == 0 {
        return if install::is_probing() && callers::answer_probe(caller) { 0 } else { pass_on() };
    }
    let command = operation & !FUTEX_PRIVATE_FLAG;
    let bits = if matches!(command, libc::FUTEX_WAIT | libc::FUTEX_WAKE) { ANY } else { bits };
    const WAIT_UNTIL_DATE: c_int = libc::FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME;
    match command {
        libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET | WAIT_UNTIL_DATE => {
            // SAFETY: rule 1.
            let limit = || unsafe { limit.as_ref() }.map(|&limit| time::from_timespec(limit));
            let is_valid = || !word.is_null() && word.is_aligned() && bits != 0 && limit() != Some(None);
            let Some(call) = install::begin_call().filter(|_| is_valid()) else { return pass_on() };
            let deadline = limit().flatten().and_then(|limit| match command {
                libc::FUTEX_WAIT => call.after(limit),
                _ => time::deadline_at(&call, command == WAIT_UNTIL_DATE, limit),
            });
            let how = Wait { resource: word.addr(), ..Wait::new(callers::kind_of(caller), deadline) };
            // SAFETY: rule 1, and it is aligned. A futex's word is only ever used atomically.
            errno::report(|| wait(&call, unsafe { AtomicU32::from_ptr(word) }, value, bits, how))
        }
        libc::FUTEX_WAKE | libc::FUTEX_WAKE_BITSET => {
            // The kernel's waiters go first. They may be the very workers that a woken fiber would need.
            let woken = pass_on();
            let left = c_long::from(value.cast_signed().max(1)) - woken;
            if woken < 0 || left == 0 {
                woken
            } else {
                woken + wake(word.addr(), bits, left as usize) as c_long
            }
        }
        // A waiter must expect to be woken for nothing, so all are woken in place of being moved.
        libc::FUTEX_REQUEUE | libc::FUTEX_CMP_REQUEUE | libc::FUTEX_WAKE_OP => {
            let woken = pass_on();
            if woken < 0 {
                return woken;
            }
            let second =
                if command == libc::FUTEX_WAKE_OP { wake(second_word.addr(), ANY, usize::MAX) } else { 0 };
            woken + (wake(word.addr(), ANY, usize::MAX) + second) as c_long
        }
        _ => pass_on(),
    }
}

fn wait(call: &Call, word: &AtomicU32, expected: u32, bits: u32, how: Wait) -> Result<c_long> {
    let (index, mut ticket) = (index_of(how.resource), None);
    let outcome = call.wait(how, &mut |waker| match ticket {
        Some(ticket) => with_bucket(index, |bucket| bucket.poll(ticket, waker)),
        None => {
            let is_same = || word.load(Relaxed) == expected;
            ticket = with_bucket(index, |bucket| bucket.join(how.resource, bits, waker, is_same));
            if ticket.is_some() { Poll::Pending } else { Poll::Ready(()) }
        }
    });
    match ticket {
        None => Err(Errno::AGAIN),
        Some(ticket) if outcome == Outcome::TimedOut && with_bucket(index, |bucket| bucket.leave(ticket)) => {
            Err(Errno(libc::ETIMEDOUT))
        }
        Some(_) => Ok(0),
    }
}

/// Returns how many fibers it has woken.
#[inline]
fn wake(address: usize, bits: u32, most: usize) -> usize {
    let index = index_of(address);
    if TABLE[index].0.has_waiters() { wake_parked(index, address, bits, most) } else { 0 }
}

#[inline(never)]
fn wake_parked(index: usize, address: usize, bits: u32, most: usize) -> usize {
    let _unhooked = Unhooked::begin();
    errno::preserve(|| {
        if signals::is_in_handler() {
            deferred::wake_bucket(index);
            return 0;
        }
        if HOLDS_BUCKET.get() {
            return 0;
        }
        let woken = with_bucket(index, |bucket| bucket.take(address, bits, most));
        let count = woken.len();
        woken.into_iter().for_each(Waker::wake);
        count
    })
}
