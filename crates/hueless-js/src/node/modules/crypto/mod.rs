//! Random bytes from the system.

use rquickjs::{ArrayBuffer, Ctx, Object, Result};

use crate::host;

/// A script asks for more in pieces, so that all it holds lies in its own heap.
const LARGEST_REQUEST: usize = 64 * 1024;

pub(super) fn binding<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    super::functions!(ctx, "random" => random)
}

/// Gives at most `size` bytes.
fn random(ctx: Ctx<'_>, size: usize) -> Result<ArrayBuffer<'_>> {
    let mut bytes = vec![0; size.min(LARGEST_REQUEST)];
    getrandom::getrandom(&mut bytes).map_err(|error| {
        host::throw(&ctx, "ERR_CRYPTO_OPERATION_FAILED", &format!("The system gave no random bytes: {error}"))
    })?;
    ArrayBuffer::new_copy(ctx, bytes)
}
