//! Finds the frames in one direction of an HTTP/2 connection (RFC 9113, sections 4.1 and 6). Checking them is hyper's job.

const HEADER: usize = 9;
/// hyper accepts no longer frame.
const LONGEST_PAYLOAD: usize = 16_384;

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const GOAWAY: u8 = 7;
const WINDOW_UPDATE: u8 = 8;
const CONTINUATION: u8 = 9;

const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;
const INITIAL_WINDOW_SIZE: [u8; 2] = [0, 4];
const CANCEL: u8 = 8;

/// What a frame means for progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Frame {
    Data {
        stream: u32,
        length: u32,
        is_last: bool,
    },
    /// With all its continuations.
    Headers {
        stream: u32,
        is_last: bool,
    },
    Reset {
        stream: u32,
    },
    InitialWindow(u32),
    WindowUpdate {
        stream: u32,
        increment: u32,
    },
    GoAway {
        last_stream: u32,
    },
}

#[derive(Default)]
pub(super) struct Scanner {
    header: [u8; HEADER],
    /// How much of the current frame has passed.
    passed: usize,
    /// Kept only for the frames whose payload matters.
    payload: Vec<u8>,
    /// Headers that await a continuation.
    unfinished: Option<Frame>,
}

impl Scanner {
    /// Takes bytes up to the end of the next frame that matters, or all of them.
    pub(super) fn next(&mut self, bytes: &mut &[u8]) -> Option<Frame> {
        while !bytes.is_empty() {
            if let Some(room) = self.header.get_mut(self.passed..) {
                let start = take(bytes, room.len());
                room[..start.len()].copy_from_slice(start);
                self.passed += start.len();
            }
            let part = take(bytes, (HEADER + self.length()).checked_sub(self.passed.max(HEADER))?);
            self.passed += part.len();
            if matches!(self.header[3], SETTINGS | GOAWAY | WINDOW_UPDATE) && self.length() <= LONGEST_PAYLOAD
            {
                self.payload.extend_from_slice(part);
            }
            if self.passed == HEADER + self.length() {
                let frame = self.decode();
                self.passed = 0;
                self.payload.clear();
                if frame.is_some() {
                    return frame;
                }
            }
        }
        None
    }

    /// Whether another frame could be put in here.
    pub(super) fn is_between_frames(&self) -> bool {
        self.passed == 0 && self.unfinished.is_none()
    }

    /// The stream whose data is passing.
    pub(super) fn in_data(&self) -> Option<u32> {
        (self.passed >= HEADER && self.header[3] == DATA).then(|| number(&self.header[5..]))?
    }

    fn length(&self) -> usize {
        u32::from_be_bytes([0, self.header[0], self.header[1], self.header[2]]) as usize
    }

    fn decode(&mut self) -> Option<Frame> {
        let (kind, flags, stream) = (self.header[3], self.header[4], number(&self.header[5..])?);
        let is_last = flags & END_STREAM != 0;
        match kind {
            DATA => Some(Frame::Data { stream, length: self.length() as u32, is_last }),
            HEADERS | CONTINUATION => {
                self.unfinished.get_or_insert(Frame::Headers { stream, is_last });
                self.unfinished.take_if(|_| flags & END_HEADERS != 0)
            }
            RST_STREAM => Some(Frame::Reset { stream }),
            SETTINGS => {
                let size = self
                    .payload
                    .chunks(6)
                    .filter_map(|entry| entry.strip_prefix(&INITIAL_WINDOW_SIZE))
                    .next_back()?;
                number(size).map(Frame::InitialWindow)
            }
            GOAWAY => Some(Frame::GoAway { last_stream: number(&self.payload)? }),
            WINDOW_UPDATE => Some(Frame::WindowUpdate { stream, increment: number(&self.payload)? }),
            _ => None,
        }
    }
}

fn take<'a>(bytes: &mut &'a [u8], most: usize) -> &'a [u8] {
    let taken;
    (taken, *bytes) = bytes.split_at(most.min(bytes.len()));
    taken
}

/// The 31-bit number at the start.
fn number(bytes: &[u8]) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.first_chunk()?) & (u32::MAX >> 1))
}

/// The frame that cancels `stream`.
pub(super) fn reset(stream: u32) -> [u8; HEADER + 4] {
    let [a, b, c, d] = stream.to_be_bytes();
    [0, 0, 4, RST_STREAM, 0, a, b, c, d, 0, 0, 0, CANCEL]
}

#[cfg(all(test, not(hueless_loom)))]
mod tests {
    use super::*;

    fn frame(kind: u8, flags: u8, stream: u8, payload: &[u8]) -> Vec<u8> {
        [&[0, 0, payload.len() as u8, kind, flags, 0, 0, 0, stream], payload].concat()
    }

    #[test]
    fn frames_are_found_however_the_bytes_are_cut() {
        let bytes = [
            frame(SETTINGS, 0, 0, &[0, 4, 0, 0, 0, 9, 0, 3, 0, 0, 0, 1, 0, 4, 0, 0, 1, 0]),
            frame(SETTINGS, 1, 0, &[]),
            frame(HEADERS, END_STREAM, 1, b"abc"),
            frame(CONTINUATION, END_HEADERS, 1, b"d"),
            frame(6, 0, 0, &[0; 8]),
            frame(DATA, 0, 3, &[7; 20]),
            frame(DATA, END_STREAM, 3, &[]),
            frame(WINDOW_UPDATE, 0, 3, &[0x80, 0, 0, 5]),
            reset(3).into(),
            frame(GOAWAY, 0, 0, &[0, 0, 0, 3, 0, 0, 0, 0]),
        ]
        .concat();
        for size in 1..=bytes.len() {
            let (mut scanner, mut found) = (Scanner::default(), Vec::new());
            for mut piece in bytes.chunks(size) {
                found.extend(std::iter::from_fn(|| scanner.next(&mut piece)));
            }
            let expected = [
                Frame::InitialWindow(256),
                Frame::Headers { stream: 1, is_last: true },
                Frame::Data { stream: 3, length: 20, is_last: false },
                Frame::Data { stream: 3, length: 0, is_last: true },
                Frame::WindowUpdate { stream: 3, increment: 5 },
                Frame::Reset { stream: 3 },
                Frame::GoAway { last_stream: 3 },
            ];
            assert_eq!(found, expected, "in pieces of {size}");
            assert!(scanner.is_between_frames());
        }
    }
}
