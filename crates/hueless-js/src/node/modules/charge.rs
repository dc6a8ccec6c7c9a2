//! Holds a script to its memory limit for bytes that wait outside the engine's heap.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rquickjs::{Ctx, Result, Value};

use super::raw::{Octets, with_bytes};
use crate::host;

thread_local!(static OUTSTANDING: Arc<AtomicUsize> = host::current().family.bytes_in_transit.clone());

/// Counts some bytes until it is dropped.
#[derive(Default)]
pub(crate) struct Charge(usize);

impl Drop for Charge {
    fn drop(&mut self) {
        if self.0 > 0 {
            OUTSTANDING.with(|total| total.fetch_sub(self.0, Relaxed));
        }
    }
}

impl Charge {
    /// `None` if that many more bytes would pass the limit.
    pub(super) fn new(size: usize) -> Option<Self> {
        let (total, charge) = (OUTSTANDING.with(|total| total.fetch_add(size, Relaxed)) + size, Self(size));
        host::memory_limit().is_none_or(|limit| total <= limit).then_some(charge)
    }

    /// Counts more bytes, unless they would pass the limit.
    pub(super) fn try_add(&mut self, size: usize) -> bool {
        Self::new(size).map(|mut more| self.0 += std::mem::take(&mut more.0)).is_some()
    }

    /// Counts more bytes that are to be written, or throws.
    pub(super) fn add(&mut self, ctx: &Ctx<'_>, size: usize) -> Result<()> {
        if !self.try_add(size) {
            let message = "The data that waits to be written is more than the script's memory limit";
            return Err(host::throw(ctx, "ERR_MEMORY_ALLOCATION_FAILED", message));
        }
        Ok(())
    }
}

/// Copies a string, as UTF-8, or a `Uint8Array` out of the engine.
pub(crate) fn copy_out<'js>(ctx: &Ctx<'js>, data: &Value<'js>) -> Result<(Vec<u8>, Charge)> {
    let bytes = match data.as_string() {
        Some(string) => host::text(string)?.into_bytes(),
        None => with_bytes(&data.get::<Octets>()?, <[u8]>::to_vec),
    };
    let mut charge = Charge::default();
    charge.add(ctx, bytes.len())?;
    Ok((bytes, charge))
}
