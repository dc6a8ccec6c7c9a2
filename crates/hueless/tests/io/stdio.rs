//! The standard streams, each test in a process of its own.

use std::io::{self, Read, Write};

use hueless::cancel::Reason;
use hueless::io::{stderr, stdin, stdout};
use hueless::time::timeout;
use hueless::{Runtime, prelude::*};
use rustix::fs::{OFlags, fcntl_getfl};
use rustix::stdio::{dup2_stdin, dup2_stdout};

use crate::fixtures::{assert_cancelled, cancel_when_parked, pattern};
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
