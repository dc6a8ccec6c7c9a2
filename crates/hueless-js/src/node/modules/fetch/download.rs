//! A response's body, in pieces or whole.

use bytes::Bytes;

use super::super::charge::Charge;
use super::super::failure::Failure;
use super::decode::{Decoder, Step};
use super::inflow::Inflow;
use super::{Outcome, over_limit};

pub(super) struct Download {
    pub(super) body: Inflow,
    pub(super) decoder: Option<Decoder>,
}

impl Download {
    /// `None` at the end.
    pub(super) async fn next(&mut self) -> Outcome<Option<Bytes>> {
        let Some(decoder) = &mut self.decoder else { return self.body.next().await };
        loop {
            match decoder.step()? {
                Step::Piece(piece) => {
                    // A little input can give output for a long time, in which timers and signals must be served.
                    hueless::yield_now().await;
                    return Ok(Some(piece));
                }
                Step::NeedsInput => decoder.feed(self.body.next().await?),
                Step::Busy => hueless::yield_now().await,
                Step::End => return Ok(None),
            }
        }
    }

    /// Fails as soon as it is longer than `most`, or than the memory limit allows.
    pub(super) async fn all(mut self, most: usize) -> Outcome<(Vec<u8>, Charge)> {
        let (mut whole, mut charge) = (Vec::new(), Charge::default());
        while let Some(piece) = self.next().await? {
            if whole.len() + piece.len() > most {
                let message = format!("The response has over {most} bytes. Read it in pieces, from its body");
                return Err(Failure::new("ERR_BUFFER_TOO_LARGE", message));
            }
            if !charge.try_add(piece.len()) {
                return Err(over_limit());
            }
            whole.extend_from_slice(&piece);
        }
        Ok((whole, charge))
    }
}
