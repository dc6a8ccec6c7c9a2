//! The standard streams, each test in a process of its own.

use std::io::{self, Read, Write};

use futures::FutureExt;
use hueless::cancel::Reason;
use hueless::io::{stderr, stdin, stdout};
use hueless::time::timeout;
use hueless::{Runtime, prelude::*};
use rustix::fs::{OFlags, fcntl_getfl};
use rustix::stdio::{dup2_stdin, dup2_stdout};

use crate::fixtures::{assert_cancelled, cancel_when_parked, pattern, tcp_pair, terminal, when_cancelled};
use crate::support::tasks::{COLOURS, Colour};
use crate::support::{MS, alone, run_with};

#[test]
fn a_read_of_stdin_holds_no_thread_and_can_be_cancelled() {
    alone(&[], || {
        let (reader, mut writer) = io::pipe().unwrap();
        dup2_stdin(reader).unwrap();
        run_with(Runtime::builder().workers(1).max_blocking_threads(1), move || {
            let read_one = || async { stdin().as_async().read(&mut [0]).await };
            for colour in COLOURS {
                assert_cancelled(cancel_when_parked(colour, read_one()), Reason::Requested);
            }
            let read = Colour::Plain.park(read_one());
            hueless::blocking(move || writer.write_all(b"abc")).unwrap();
            assert_eq!(read.wait().unwrap().unwrap(), 1);
            assert_eq!(io::read_to_string(stdin()).unwrap(), "bc");
        });
        assert!(!fcntl_getfl(io::stdin()).unwrap().contains(OFlags::NONBLOCK), "others share it");
    });
}

#[test]
fn a_write_to_a_stalled_stdout_can_be_cancelled_and_says_how_much_it_did() {
    alone(&[], || {
        let (mut reader, writer) = io::pipe().unwrap();
        io::stdout().flush().unwrap();
        dup2_stdout(writer).unwrap();
        let (bytes, mut written) = (pattern(4 << 20), 0);
        while written == 0 {
            let write = async { stdout().as_async().write_all(&bytes, &mut written).wait() };
            assert_cancelled(timeout(10 * MS, write).wait().unwrap(), Reason::Deadline);
        }
        hueless::go(move || stdout().write_all(&bytes[written..]).unwrap());
        let mut arrived = vec![0; 4 << 20];
        reader.read_exact(&mut arrived).unwrap();
        assert!(arrived == pattern(4 << 20));
    });
}

#[test]
fn output_keeps_its_order_with_print() {
    let errors = alone(&[], || {
        let (mut reader, writer) = io::pipe().unwrap();
        io::stdout().flush().unwrap();
        dup2_stdout(writer).unwrap();
        print!("one ");
        stdout().write_all(b"two").unwrap();
        let mut both = [0; 7];
        reader.read_exact(&mut both).unwrap();
        stderr().write_all(&both).unwrap();
    });
    assert!(errors.contains("one two"), "{errors}");
}

#[test]
fn reads_of_a_terminal_that_are_dropped_lose_no_line() {
    alone(&[], || {
        let (master, slave) = terminal();
        dup2_stdin(slave).unwrap();
        let mut keyboard = std::fs::File::from(master);
        run_with(Runtime::builder().workers(1), move || {
            for _ in 0..300 {
                assert!(stdin().as_async().read(&mut [0; 8]).now_or_never().is_none());
                keyboard.write_all(b"x\n").unwrap();
                let read_and_drop = || stdin().as_async().read(&mut [0; 8]).now_or_never();
                assert_eq!(std::iter::repeat_with(read_and_drop).flatten().next().unwrap().unwrap(), 2);
            }
        });
    });
}

#[test]
fn a_reset_of_standard_input_is_an_error() {
    alone(&[], || {
        let (mut peer, input) = tcp_pair();
        dup2_stdin(input.into_std().unwrap()).unwrap();
        peer.write_all(b"half").unwrap();
        let read = Colour::Plain.park(async { stdin().as_async().read_to_end(&mut Vec::new()).await });
        socket2::SockRef::from(&peer).set_linger(Some(std::time::Duration::ZERO)).unwrap();
        drop(peer);
        assert_eq!(read.wait().unwrap().unwrap_err().kind(), io::ErrorKind::ConnectionReset);
    });
}

#[test]
fn buffered_output_arrives_after_a_cancel_also_under_stds_lock() {
    let errors = alone(&[], || {
        when_cancelled(|| {
            let _lock = io::stderr().lock();
            write!(io::BufWriter::new(stderr()), "last words").unwrap();
        });
    });
    assert!(errors.contains("last words"), "{errors}");
}

#[test]
fn a_read_follows_a_dup2() {
    alone(&[], || {
        run_with(Runtime::builder().workers(1), || {
            let pipes = [(); 2].map(|()| io::pipe().unwrap());
            for (reader, writer) in &pipes {
                dup2_stdin(reader).unwrap();
                let read = Colour::Async.park(async { stdin().as_async().read(&mut [0; 8]).await });
                (&*writer).write_all(b"x").unwrap();
                assert_eq!(read.wait().unwrap().unwrap(), 1);
                assert!(stdin().as_async().read(&mut [0]).now_or_never().is_none());
            }
        });
    });
}

#[test]
fn a_cancel_lets_output_fill_a_socket() {
    alone(&[], || {
        let (ours, _peer) = std::os::unix::net::UnixStream::pair().unwrap();
        io::stdout().flush().unwrap();
        dup2_stdout(&ours).unwrap();
        when_cancelled(|| while stdout().write(b"line\n").is_ok() {});
        ours.set_nonblocking(true).unwrap();
        assert_eq!((&ours).write(b"line\n").unwrap_err().kind(), io::ErrorKind::WouldBlock);
    });
}
