//! The work of `Buffer` that goes through every byte.

mod encoding;

use memchr::memmem;
use rquickjs::{ArrayBuffer, Ctx, Object, Result};

use super::raw::{Octets, with_both, with_bytes};
pub(super) use encoding::Encoding;

pub(super) fn binding<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    super::functions!(ctx,
        "byteLength" => byte_length,
        "compare" => compare,
        "decode" => decode,
        "encode" => encode,
        "search" => search,
    )
}

fn encode<'js>(ctx: Ctx<'js>, text: rquickjs::String<'js>, encoding: Encoding) -> Result<ArrayBuffer<'js>> {
    // A copy lies in the engine's heap, where the memory limit counts it.
    ArrayBuffer::new_copy(ctx, encoding.encode(&text)?)
}

fn byte_length(text: rquickjs::String<'_>, encoding: Encoding) -> Result<usize> {
    Ok(encoding.encode(&text)?.len())
}

fn decode(bytes: Octets<'_>, encoding: Encoding) -> String {
    with_bytes(&bytes, |bytes| encoding.decode(bytes).into_owned())
}

fn compare(left: Octets<'_>, right: Octets<'_>) -> i32 {
    with_both(&left, Some(&right), |left, right| left.cmp(right) as i32)
}

/// Where the pattern starts, at or after `from` or else at or before it; or -1.
fn search(bytes: Octets<'_>, pattern: Octets<'_>, from: usize, is_backwards: bool) -> f64 {
    let found = with_both(&bytes, Some(&pattern), |bytes, pattern| match is_backwards {
        true => memmem::rfind(&bytes[..bytes.len().min(from.saturating_add(pattern.len()))], pattern),
        false => Some(from + memmem::find(bytes.get(from..)?, pattern)?),
    });
    found.map_or(-1.0, |index| index as f64)
}
