//! Between text and bytes. Like Node, it makes what it can of bad input and never refuses it.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD, STANDARD, URL_SAFE_NO_PAD};
use rquickjs::{Ctx, Error, FromJs, Result, Value};

use crate::host;

#[derive(Clone, Copy)]
pub(in super::super) enum Encoding {
    Utf8,
    Utf16,
    Latin1,
    Ascii,
    Base64,
    Base64Url,
    Hex,
}

impl<'js> FromJs<'js> for Encoding {
    fn from_js(_: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        Ok(match value.get::<rquickjs::String>()?.to_cstring()?.as_bytes() {
            b"utf8" => Self::Utf8,
            b"utf16le" => Self::Utf16,
            b"latin1" => Self::Latin1,
            b"ascii" => Self::Ascii,
            b"base64" => Self::Base64,
            b"base64url" => Self::Base64Url,
            b"hex" => Self::Hex,
            _ => return Err(Error::new_from_js("string", "encoding")),
        })
    }
}

impl Encoding {
    pub(super) fn encode(self, string: &rquickjs::String<'_>) -> Result<Vec<u8>> {
        let text = host::text(string)?;
        Ok(match self {
            Self::Utf8 => text.into_bytes(),
            Self::Utf16 => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Latin1 | Self::Ascii => text.encode_utf16().map(|unit| unit as u8).collect(),
            Self::Base64 | Self::Base64Url => from_base64(&text),
            Self::Hex => {
                let digits = text.bytes().take_while(u8::is_ascii_hexdigit).count();
                hex::decode(&text[..digits & !1]).expect("whole pairs of digits")
            }
        })
    }

    pub(in super::super) fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        Cow::Owned(match self {
            Self::Utf8 => return String::from_utf8_lossy(bytes),
            Self::Latin1 | Self::Ascii if bytes.is_ascii() => return String::from_utf8_lossy(bytes),
            Self::Latin1 => bytes.iter().map(|&byte| char::from(byte)).collect(),
            Self::Ascii => bytes.iter().map(|&byte| char::from(byte & 0x7f)).collect(),
            Self::Utf16 => {
                char::decode_utf16(bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair)))
                    .map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER))
                    .collect()
            }
            Self::Base64 => STANDARD.encode(bytes),
            Self::Base64Url => URL_SAFE_NO_PAD.encode(bytes),
            Self::Hex => hex::encode(bytes),
        })
    }
}

/// Takes both alphabets, skips what is in neither, and stops at padding.
fn from_base64(text: &str) -> Vec<u8> {
    const LENIENT: GeneralPurpose =
        GeneralPurpose::new(&base64::alphabet::STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
    let digit = |byte: u8| match byte {
        b'-' | b'+' => Some(b'+'),
        b'_' | b'/' => Some(b'/'),
        _ => byte.is_ascii_alphanumeric().then_some(byte),
    };
    let mut digits: Vec<u8> = text.bytes().take_while(|&byte| byte != b'=').filter_map(digit).collect();
    // One digit alone is less than a byte.
    if digits.len() % 4 == 1 {
        digits.pop();
    }
    LENIENT.decode(digits).expect("only digits, and no lone one")
}
