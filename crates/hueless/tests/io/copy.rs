//! `io::copy`, through its buffer and through the kernel.

use std::io::{ErrorKind, Read, Write};
use std::net::Shutdown;

use hueless::cancel::Reason;
use hueless::net::UnixStream;
use hueless::{go, io, prelude::*};
use socket2::SockRef;

use crate::fixtures::{assert_cancelled, pattern, tcp_pair, write_until_error};
use crate::support::run;

fn read_all(mut source: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn every_byte_passes_in_order_between_sockets_of_either_kind() {
    run(2, || {
        for length in [0, 1, 16 << 10, 20 << 20] {
            let ((mut first, first_end), (second, second_end)) = (tcp_pair(), tcp_pair());
            let ((third, third_end), (last, last_end)) = (UnixStream::pair().unwrap(), tcp_pair());
            go(move || first.write_all(&pattern(length)));
            let copies = [
                go(move || io::copy(&first_end, &second).wait()),
                hueless::spawn(async move { io::copy(&second_end, &third).await }),
                go(move || io::copy(&third_end, &last).wait()),
            ];
            assert!(read_all(last_end) == pattern(length));
            assert_eq!(copies.map(|copy| copy.wait().unwrap().unwrap()), [length as u64; 3]);
        }
    });
}

#[test]
fn urgent_data_does_not_end_a_copy() {
    const BULK: usize = 1 << 20;
    run(2, || {
        let ((mut first, from), (to, mut last)) = (tcp_pair(), tcp_pair());
        // So that the copy's first read fills its buffer.
        first.write_all(&pattern(BULK)[..32 << 10]).unwrap();
        go(move || io::copy(&from, &to).wait());
        let writer = go(move || first.write_all(&pattern(BULK)[32 << 10..]).map(|()| first));
        last.read_exact(&mut vec![0; BULK]).unwrap();
        let mut first = writer.wait().unwrap().unwrap();
        SockRef::from(&first).send_out_of_band(b"!").unwrap();
        first.write_all(b"after").and_then(|()| first.shutdown(Shutdown::Write)).unwrap();
        assert_eq!(read_all(last), b"after");
    });
}

#[test]
fn a_cancel_or_a_closed_reader_ends_a_copy_with_an_error() {
    run(2, || {
        for is_cancelled in [true, false] {
            let ((first, from), (to, mut last)) = (tcp_pair(), tcp_pair());
            let (copy, writer) =
                (go(move || io::copy(&from, &to).wait()), go(move || write_until_error(first)));
            last.read_exact(&mut vec![0; 1 << 20]).unwrap();
            if is_cancelled {
                copy.cancel();
                assert_cancelled(copy.wait().unwrap(), Reason::Requested);
            } else {
                drop(last);
                let kind = copy.wait().unwrap().unwrap_err().kind();
                assert!(matches!(kind, ErrorKind::ConnectionReset | ErrorKind::BrokenPipe), "{kind}");
            }
            writer.wait().unwrap();
        }
    });
}
