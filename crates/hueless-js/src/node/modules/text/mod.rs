//! The work of `TextDecoder` and `TextEncoder`.

use std::cell::RefCell;
use std::rc::Rc;

use encoding_rs::{Decoder, DecoderResult, Encoding};
use rquickjs::convert::List;
use rquickjs::{ArrayBuffer, Ctx, Object, Result};

use super::raw::{Handle, Octets, Text, with_bytes};

pub(super) fn binding<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    super::functions!(ctx,
        "decode" => decode,
        "decoder" => decoder,
        "encode" => encode,
        "encodePrefix" => encode_prefix,
        "nameOf" => |Text(label)| find(&label).map(|encoding| encoding.name().to_ascii_lowercase()),
    )
}

fn find(label: &str) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes())
}

/// A decoder serves one stream.
fn decoder(name: String, keeps_mark: bool) -> Option<Handle<RefCell<Option<Decoder>>>> {
    let encoding = find(&name)?;
    let decoder = match keeps_mark {
        true => encoding.new_decoder_without_bom_handling(),
        false => encoding.new_decoder_with_bom_removal(),
    };
    Some(Handle(Rc::new(RefCell::new(Some(decoder)))))
}

/// `None` if `is_fatal` and the bytes are not of the encoding.
fn decode(
    Handle(slot): Handle<RefCell<Option<Decoder>>>,
    bytes: Octets<'_>,
    is_last: bool,
    is_fatal: bool,
) -> Option<String> {
    let mut decoder = slot.take()?;
    let text = with_bytes(&bytes, |bytes| {
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len())?);
        if is_fatal {
            let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, is_last);
            return (result == DecoderResult::InputEmpty).then_some(text);
        }
        // There is room for the worst case, so all is read.
        let _ = decoder.decode_to_string(bytes, &mut text, is_last);
        Some(text)
    });
    // A decoder panics if it is used after its end.
    slot.replace((!is_last).then_some(decoder));
    text
}

fn encode<'js>(ctx: Ctx<'js>, Text(text): Text) -> Result<ArrayBuffer<'js>> {
    ArrayBuffer::new_copy(ctx, text)
}

/// The whole characters that fit in `room` bytes, and their length in UTF-16.
fn encode_prefix<'js>(
    ctx: Ctx<'js>,
    Text(text): Text,
    room: usize,
) -> Result<List<(ArrayBuffer<'js>, usize)>> {
    let prefix = &text[..text.floor_char_boundary(room)];
    Ok(List((ArrayBuffer::new_copy(ctx, prefix)?, prefix.encode_utf16().count())))
}
