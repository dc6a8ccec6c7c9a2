//! Undoes a body's Content-Encoding. Output is made only as it is asked for, however far the input expands.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::rc::Rc;

use bytes::Bytes;
use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use hyper::HeaderMap;
use hyper::header::CONTENT_ENCODING;

use super::super::failure::Failure;
use super::Outcome;

/// Each has a window of its own to keep, and no real server uses more than two.
const MOST_CODINGS: usize = 5;
const PIECE: usize = 64 * 1024;
/// How a stream starts that asks for a window of up to a gigabyte, which HTTP's `br` does not allow.
const LARGE_WINDOW: u8 = 0x11;

#[derive(Clone, Copy)]
enum Coding {
    Gzip,
    Deflate,
    Brotli,
}

#[derive(Default)]
struct Arrived {
    bytes: Bytes,
    has_ended: bool,
    /// The bytes that the layers have made in this step. One layer can feed another without end and with no output.
    made: usize,
}

/// Reads what has arrived, and fails with `WouldBlock` until there is more.
#[derive(Clone, Default)]
struct Input(Rc<RefCell<Arrived>>);

impl Read for Input {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        let arrived = &mut *self.0.borrow_mut();
        if arrived.bytes.is_empty() && !arrived.has_ended {
            return Err(ErrorKind::WouldBlock.into());
        }
        let count = buf.len().min(arrived.bytes.len());
        buf[..count].copy_from_slice(&arrived.bytes.split_to(count));
        Ok(count)
    }
}

/// One coding. Its decoder is chosen when the first byte is here.
struct Layer {
    coding: Coding,
    input: Input,
    source: Option<BufReader<Box<dyn Read>>>,
    decoder: Box<dyn Read>,
}

impl Read for Layer {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        if self.input.0.borrow().made >= PIECE {
            return Err(ErrorKind::WouldBlock.into());
        }
        if let Some(source) = &mut self.source {
            // Servers name a coding for an empty body too.
            let Some(&first) = source.fill_buf()?.first() else { return Ok(0) };
            let source = self.source.take().expect("it was there above");
            self.decoder = match self.coding {
                Coding::Gzip => Box::new(MultiGzDecoder::new(source)),
                // The standard says zlib, whose first byte names method 8, but some servers leave its header off.
                Coding::Deflate if first & 0x0f == 8 => Box::new(ZlibDecoder::new(source)),
                Coding::Deflate => Box::new(DeflateDecoder::new(source)),
                Coding::Brotli if first & 0x7f == LARGE_WINDOW => {
                    return Err(io::Error::other("its window is too large"));
                }
                Coding::Brotli => Box::new(brotli_decompressor::Decompressor::new(source, 0)),
            };
        }
        self.decoder.read(buf).inspect(|count| self.input.0.borrow_mut().made += count)
    }
}

pub(super) enum Step {
    Piece(Bytes),
    NeedsInput,
    /// It has worked for a while, and has nothing to show yet.
    Busy,
    End,
}

pub(super) struct Decoder {
    input: Input,
    output: Box<dyn Read>,
}

impl Decoder {
    /// `None` if the body has no coding, or one that we do not know: it is then given as it came.
    pub(super) fn for_response(headers: &HeaderMap) -> Outcome<Option<Self>> {
        let mut codings = Vec::new();
        let values = headers.get_all(CONTENT_ENCODING).into_iter();
        for name in values.flat_map(|value| value.as_bytes().split(|&byte| byte == b',')) {
            codings.push(match &*name.trim_ascii().to_ascii_lowercase() {
                b"gzip" | b"x-gzip" => Coding::Gzip,
                b"deflate" => Coding::Deflate,
                b"br" => Coding::Brotli,
                _ => return Ok(None),
            });
        }
        if codings.len() > MOST_CODINGS {
            let message = format!("The response is compressed more than {MOST_CODINGS} times over");
            return Err(Failure::new("Z_DATA_ERROR", message));
        }
        Ok((!codings.is_empty()).then(|| {
            let input = Input::default();
            let output =
                codings.into_iter().rfold(Box::new(input.clone()) as Box<dyn Read>, |source, coding| {
                    Box::new(Layer {
                        coding,
                        input: input.clone(),
                        source: Some(BufReader::new(source)),
                        decoder: Box::new(io::empty()),
                    })
                });
            Self { input, output }
        }))
    }

    /// Answers [`Step::NeedsInput`], with `None` at the end.
    pub(super) fn feed(&mut self, bytes: Option<Bytes>) {
        self.input.0.replace(Arrived {
            has_ended: bytes.is_none(),
            bytes: bytes.unwrap_or_default(),
            made: 0,
        });
    }

    pub(super) fn step(&mut self) -> Outcome<Step> {
        let mut piece = vec![0; PIECE];
        let read = self.output.read(&mut piece);
        let is_tired = std::mem::take(&mut self.input.0.borrow_mut().made) >= PIECE;
        match read {
            Ok(0) => Ok(Step::End),
            Ok(count) => Ok(Step::Piece(Bytes::from(piece).slice(..count))),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                Ok(if is_tired { Step::Busy } else { Step::NeedsInput })
            }
            Err(error) => {
                Err(Failure::new("Z_DATA_ERROR", format!("Cannot decompress the response: {error}")))
            }
        }
    }
}
