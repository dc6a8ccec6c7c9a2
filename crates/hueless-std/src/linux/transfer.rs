//! The loop that makes one blocking read or write out of several that do not block.

use std::os::fd::RawFd;

use hueless::__std_calls::{Call, Outcome};
use hueless::report::WaitKind;

use super::cancel;
use super::descriptor::Direction::{Read, Write};
use super::descriptor::{self, Direction, Kind};
use super::errno::{Errno, Result};
use super::retry::Retry;

/// Makes attempts until a blocking call would have returned.
///
/// `attempt` gets the descriptor and the bytes that are done. `least` says how many must be, and is asked only once
/// the kernel has accepted the arguments.
pub(super) fn transfer(
    call: &Call,
    mut fd: RawFd,
    (kind, direction): (Kind, Direction),
    least: impl Fn(RawFd) -> usize,
    mut attempt: impl FnMut(RawFd, usize) -> Result<isize>,
) -> Result<isize> {
    // A peer that always keeps up would otherwise let the task keep its worker.
    if call.is_worker_wanted() && descriptor::may_block(fd, direction) {
        call.yield_now();
    }
    let (mut done, mut retry, mut outcome) = (0, None::<Retry<'_>>, Outcome::Ready);
    let failure = loop {
        match attempt(fd, done) {
            Ok(moved) => {
                done += moved.cast_unsigned();
                if moved == 0 || done >= least(fd) {
                    return Ok(done.cast_signed());
                }
                retry.iter_mut().for_each(Retry::note_progress);
            }
            Err(Errno::AGAIN) => {}
            Err(error) => break error,
        }
        match outcome {
            Outcome::Ready if retry.is_some() || descriptor::may_block(fd, direction) => {}
            Outcome::Cancelled(cancel) if done == 0 => break cancel::abort(fd, cancel),
            _ => break Errno::AGAIN,
        }
        let retry = retry.get_or_insert_with(|| begin(call, fd, kind, direction));
        outcome = retry.wait();
        fd = retry.fd();
        if kind == Kind::Socket && (done > 0 || direction == Write) && has_error_next(fd, direction) {
            // A socket gives its error once. On a Unix socket the waiting call takes it, even one that cannot give it.
            match descriptor::is_unix(fd).then(|| descriptor::option(fd, libc::SO_ERROR)).flatten() {
                Some(code @ 1..) => break Errno(code),
                _ if done > 0 => break Errno::AGAIN,
                _ => {}
            }
        }
    };
    if done > 0 { Ok(done.cast_signed()) } else { Err(failure) }
}

pub(super) fn begin(call: &Call, fd: RawFd, kind: Kind, direction: Direction) -> Retry<'_> {
    let mut retry =
        Retry::on(call, if direction == Read { WaitKind::Read } else { WaitKind::Write }, fd, direction);
    retry.set_cancellable(kind == Kind::Socket && cancel::is_wanted());
    // A shutdown of one direction does not make a full Unix socket ready.
    if direction == Write && descriptor::is_unix(fd) {
        retry.also_look_now_and_then();
    }
    retry
}

pub(super) fn has_error_next(fd: RawFd, direction: Direction) -> bool {
    descriptor::readiness(fd, 0) & libc::POLLERR != 0
        && (direction == Write || descriptor::unread_bytes(fd) == 0)
}
