//! The memory of each `SharedArrayBuffer`, which belongs to no one engine.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::Thread;

use rquickjs::{ArrayBuffer, Ctx, Error, Result, Value, qjs};

use super::{Lease, try_current};

const WORD: usize = size_of::<AtomicU64>();

pub(crate) struct SharedBlock {
    words: Vec<AtomicU64>,
    /// The threads in `Atomics.wait`, oldest first, each with the offset that it waits on.
    waiters: Mutex<VecDeque<(usize, Thread)>>,
    _lease: Lease,
}

/// By address, each block and the number of buffers that show it. QuickJS knows only the address.
static BLOCKS: Mutex<BTreeMap<usize, (Arc<SharedBlock>, usize)>> = Mutex::new(BTreeMap::new());

thread_local!(static HAS_ANY: Cell<bool> = const { Cell::new(false) });

fn blocks() -> MutexGuard<'static, BTreeMap<usize, (Arc<SharedBlock>, usize)>> {
    BLOCKS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl SharedBlock {
    fn new(size: usize) -> Option<Arc<Self>> {
        let (_lease, mut words) = (try_current()?.lease(size)?, Vec::new());
        words.try_reserve_exact(size.div_ceil(WORD)).ok()?;
        words.resize_with(size.div_ceil(WORD), AtomicU64::default);
        Some(Arc::new(Self { words, waiters: Mutex::default(), _lease }))
    }

    /// `None` if the buffer is not a shared one.
    pub(crate) fn of(buffer: &ArrayBuffer<'_>) -> Option<Arc<Self>> {
        let start = buffer.as_raw()?.addr().get();
        Some(blocks().get(&start)?.0.clone())
    }

    /// Counts one more buffer that shows it, and gives its address.
    fn hold(self: &Arc<Self>) -> *mut u8 {
        HAS_ANY.set(true);
        let start = self.words.as_ptr().cast::<u8>().cast_mut();
        blocks().entry(start.addr()).or_insert_with(|| (self.clone(), 0)).1 += 1;
        start
    }

    /// A `SharedArrayBuffer` of its first `length` bytes.
    pub(crate) fn buffer<'js>(self: &Arc<Self>, ctx: &Ctx<'js>, length: usize) -> Result<Value<'js>> {
        let (raw, start, length) = (ctx.as_raw().as_ptr(), self.hold(), length.min(self.words.len() * WORD));
        // SAFETY: the block has that many bytes, all atomics, and `hold` keeps it until QuickJS has called
        // `duplicate`. The result is ours, and passes to `Value`.
        let value = unsafe {
            let value = qjs::JS_NewArrayBuffer(raw, start, length as _, 0, None, ptr::null_mut(), true);
            Value::from_raw(ctx.clone(), value)
        };
        release(ptr::null_mut(), start.cast());
        if value.is_exception() { Err(Error::Exception) } else { Ok(value) }
    }

    /// The bytes of the range, as far as they are in the block.
    pub(crate) fn read(&self, offset: usize, length: usize) -> Vec<u8> {
        let words = self.words.iter().skip(offset / WORD);
        let bytes = words.flat_map(|word| word.load(Ordering::SeqCst).to_ne_bytes());
        bytes.skip(offset % WORD).take(length).collect()
    }

    pub(crate) fn waiters(&self) -> MutexGuard<'_, VecDeque<(usize, Thread)>> {
        self.waiters.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Bytes that another thread may be writing cannot be lent as a slice. This copies them if they are such.
pub(crate) fn copy_if_shared(bytes: NonNull<[u8]>) -> Option<Vec<u8>> {
    if !HAS_ANY.get() {
        return None;
    }
    let address = bytes.addr().get();
    let (start, block) = blocks().range(..=address).next_back().map(|(start, it)| (*start, it.0.clone()))?;
    (address - start < block.words.len() * WORD).then(|| block.read(address - start, bytes.len()))
}

pub(super) fn install(ctx: &Ctx<'_>) {
    let context = ctx.as_raw().as_ptr();
    let functions = qjs::JSSharedArrayBufferFunctions {
        sab_alloc: Some(allocate),
        sab_free: Some(release),
        sab_dup: Some(duplicate),
        sab_opaque: context.cast(),
    };
    // SAFETY: `ctx` shows that this thread has the runtime's lock. QuickJS copies the table.
    unsafe { qjs::JS_SetSharedArrayBufferFunctions(qjs::JS_GetRuntime(context), &functions) }
}

extern "C" fn allocate(context: *mut c_void, size: qjs::size_t) -> *mut c_void {
    let Some(block) = SharedBlock::new(size as usize) else {
        // SAFETY: `install` gave the engine's only context, which is running a constructor.
        unsafe { qjs::JS_ThrowOutOfMemory(context.cast()) };
        return ptr::null_mut();
    };
    block.hold().cast()
}

extern "C" fn duplicate(_: *mut c_void, start: *mut c_void) {
    blocks().entry(start.addr()).and_modify(|(_, holders)| *holders += 1);
}

extern "C" fn release(_: *mut c_void, start: *mut c_void) {
    let mut blocks = blocks();
    let Some((_, holders)) = blocks.get_mut(&start.addr()) else { return };
    *holders -= 1;
    let unheld = (*holders == 0).then(|| blocks.remove(&start.addr()));
    // Freeing a large block takes a while, so the lock goes first.
    drop((blocks, unheld));
}
