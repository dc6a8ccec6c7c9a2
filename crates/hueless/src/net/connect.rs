//! Connects over TCP to the first of several addresses that answers, as RFC 8305 has it.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll};
use std::time::Duration;

use super::address::Addresses;
use super::open::begin_connect;
use super::resolve::no_address;
use crate::io::{Stream, either};
use crate::park::{self, Op};
use crate::report::WaitKind;
use crate::time::Countdown;

/// The RFC's Connection Attempt Delay.
const HEAD_START: Duration = Duration::from_millis(250);

pub(super) async fn connect(addresses: Addresses, mut op: Op) -> io::Result<Stream> {
    let mut race =
        Race { waiting: interleave(addresses), attempts: Vec::new(), head_start: None, failure: None };
    poll_fn(|cx| op.poll(cx, WaitKind::Connect, 0, |cx| race.poll(cx))).await?
}

/// Alternates between the families, and keeps the order within each.
fn interleave(addresses: Addresses) -> VecDeque<SocketAddr> {
    let mut addresses = addresses.peekable();
    let leader = addresses.peek().map(SocketAddr::is_ipv4);
    let (first, second): (Vec<_>, Vec<_>) = addresses.partition(|address| Some(address.is_ipv4()) == leader);
    let pairs = (0..first.len().max(second.len())).flat_map(|index| [first.get(index), second.get(index)]);
    pairs.flatten().copied().collect()
}

struct Race {
    waiting: VecDeque<SocketAddr>,
    attempts: Vec<Stream>,
    /// That of the latest attempt, unless one has failed since.
    head_start: Option<Countdown>,
    failure: Option<io::Error>,
}

impl Race {
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Stream>> {
        loop {
            if let Some(stream) = self.poll_attempts(cx) {
                return Poll::Ready(Ok(stream));
            }
            let Some(&address) = self.waiting.front() else { break };
            if self.head_start.as_mut().is_some_and(|head_start| head_start.poll(cx.waker()).is_pending()) {
                break;
            }
            self.waiting.pop_front();
            match begin_connect(address) {
                Ok(stream) => {
                    self.attempts.push(stream);
                    self.head_start = Some(Countdown::new(park::now() + HEAD_START));
                }
                Err(error) => self.fail(error),
            }
        }
        if self.attempts.is_empty() {
            Poll::Ready(Err(self.failure.take().unwrap_or_else(no_address)))
        } else {
            Poll::Pending
        }
    }

    fn poll_attempts(&mut self, cx: &mut Context<'_>) -> Option<Stream> {
        let mut index = 0;
        while let Some(attempt) = self.attempts.get(index) {
            match attempt
                .poll_part(cx, WaitKind::Connect, |end| Ok((either!(end, end => end.handshake())?, false)))
            {
                Poll::Pending => index += 1,
                Poll::Ready(Ok(())) => return Some(self.attempts.remove(index)),
                Poll::Ready(Err(error)) => {
                    self.attempts.remove(index);
                    self.fail(error);
                }
            }
        }
        None
    }

    fn fail(&mut self, error: io::Error) {
        (self.failure, self.head_start) = (Some(error), None);
    }
}

#[cfg(all(test, not(hueless_loom)))]
mod tests {
    use super::*;
    use crate::net::address::several;

    #[test]
    fn families_take_turns_beginning_with_the_first() {
        let addresses = ["[::1]:1", "[::1]:2", "[::1]:3", "127.0.0.1:4"].map(|text| text.parse().unwrap());
        let ports = Vec::from_iter(interleave(several(addresses.into())).iter().map(SocketAddr::port));
        assert_eq!(ports, [1, 4, 2, 3]);
    }
}
