//! Backtraces: taken in microseconds on the stack itself, and given names later.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Range;

use super::{Frame, Place};

thread_local! {
    static HAS_RESOLVED: Cell<bool> = const { Cell::new(false) };
}

/// The return addresses of the calling code, for as long as its frames are within `stack`.
#[inline(never)]
pub(crate) fn return_addresses(stack: Range<usize>) -> Vec<usize> {
    const MOST_FRAMES: usize = 256;
    let mut addresses = Vec::with_capacity(MOST_FRAMES);
    // SAFETY: on Unix this is the system's unwinder, which any number of threads may use at once. The
    // safe form would wait for a lock that is held while symbols are loaded.
    unsafe {
        backtrace::trace_unsynchronized(|frame| {
            addresses.push(frame.ip().addr());
            addresses.len() < MOST_FRAMES && stack.contains(&frame.sp().addr())
        });
    }
    addresses
}

/// The frames that are the program's own or its libraries', without ours and std's.
pub(crate) fn resolve(addresses: &[usize]) -> Vec<Frame> {
    HAS_RESOLVED.set(true);
    let mut frames = Vec::new();
    for &address in addresses.iter().filter(|&&address| address != 0) {
        let mut is_known = false;
        backtrace::resolve(std::ptr::without_provenance_mut::<c_void>(address), |symbol| {
            let Some(name) = symbol.name() else { return };
            is_known = true;
            let place = symbol.filename().zip(symbol.lineno()).map(|(file, line)| Place {
                file: file.to_string_lossy().into_owned().into(),
                line,
                column: symbol.colno().unwrap_or(1),
            });
            frames.push(Frame { function: format!("{name:#}"), place });
        });
        if !is_known {
            frames.push(Frame { function: format!("{address:#x}"), place: None });
        }
    }
    frames.retain(|frame| !is_plumbing(frame));
    // The C library's start of a thread has no symbols.
    let named = frames.iter().rposition(|frame| !frame.function.starts_with("0x"));
    frames.truncate(named.map_or(frames.len(), |last| last + 1));
    frames
}

/// Frees the symbols, which can take tens of megabytes. The next backtrace loads them again.
///
/// They stay if `describe` has needed none, since whoever loaded them may want them again.
pub(crate) fn unload_after<R>(describe: impl FnOnce() -> R) -> R {
    HAS_RESOLVED.set(false);
    let described = describe();
    if HAS_RESOLVED.get() {
        backtrace::clear_symbol_cache();
    }
    described
}

fn is_plumbing(Frame { function, place }: &Frame) -> bool {
    const CRATES: [&str; 6] = ["hueless::", "hueless_std::", "backtrace::", "std::", "core::", "alloc::"];
    const ENTRIES: [&str; 7] = ["__rust", "__libc", "_start", "start_thread", "clone3", "__clone", "__GI_"];
    let our_sources = file!().trim_end_matches("inspect/dump/symbols.rs");
    match place {
        // An inlined function may have only its last name, so the file says more.
        Some(Place { file, .. }) if file.ends_with(".rs") => {
            file.starts_with("/rustc/")
                || (file.contains("hueless-std") && file.contains("/src/linux/"))
                || [our_sources, "/rustlib/src/", "/backtrace-"].iter().any(|part| file.contains(part))
        }
        _ => {
            let path = function.trim_start_matches('<');
            function == "main"
                || path.contains(" as hueless::")
                || CRATES.iter().chain(&ENTRIES).any(|start| path.starts_with(start))
        }
    }
}
