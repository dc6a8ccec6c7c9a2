//! The same seeded operations on our `File` and on std's, over every kind of descriptor.

use std::fs::File as StdFile;
use std::future::poll_fn;
use std::io::{self, IoSlice, IoSliceMut, Read, Seek, SeekFrom, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::pin::Pin;
use std::time::Duration;

use fastrand::Rng;
use hueless::{fs::File, prelude::*, time::timeout};
use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};
use rustix::fs::{CWD, FileType, Mode, mknodat};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socketpair};
use socket2::SockRef;

use crate::fixtures::{Scratch, pattern, raw_mode, terminal};
use crate::support::tasks::join_all;
use crate::support::{alone, eventually, run};

const SEEDS: u64 = 12;
const STEPS: usize = 25;

/// A descriptor under test, with what is at its other end.
struct Fixture {
    fd: OwnedFd,
    peer: Option<StdFile>,
    /// Whether a read with no input would wait for ever, so that it is left out.
    waits: bool,
    /// A terminal may split a longer one in ways that differ from run to run.
    longest_message: usize,
}

fn lone(file: io::Result<StdFile>) -> Fixture {
    Fixture { fd: file.unwrap().into(), peer: None, waits: false, longest_message: 9000 }
}

fn paired(fd: impl Into<OwnedFd>, peer: impl Into<OwnedFd>, waits: bool) -> Fixture {
    Fixture { fd: fd.into(), peer: Some(peer.into().into()), waits, longest_message: 9000 }
}

fn socket(kind: SocketType) -> Fixture {
    let (ours, peer) = socketpair(AddressFamily::UNIX, kind, SocketFlags::CLOEXEC, None).unwrap();
    SockRef::from(&ours).set_read_timeout(Some(Duration::from_millis(1))).unwrap();
    paired(ours, peer, false)
}

fn raw_terminal(least: u8, tenths: u8) -> Fixture {
    let (master, slave) = terminal();
    raw_mode(&slave, least, tenths);
    Fixture { longest_message: 1, ..paired(slave, master, least > 0) }
}

fn fifo(scratch: &Scratch) -> (StdFile, StdFile) {
    let path = scratch.path("fifo");
    mknodat(CWD, &path, FileType::Fifo, Mode::RWXU, 0).unwrap();
    let _both = StdFile::options().read(true).write(true).open(&path).unwrap();
    (StdFile::open(&path).unwrap(), StdFile::create(&path).unwrap())
}

fn regular(scratch: &Scratch, options: &std::fs::OpenOptions) -> Fixture {
    std::fs::write(scratch.path("file"), pattern(20_000)).unwrap();
    lone(options.open(scratch.path("file")))
}

type Make = fn(&Scratch) -> Fixture;

const KINDS: [(&str, Make); 21] = [
    ("file", |scratch| regular(scratch, StdFile::options().read(true).write(true))),
    ("file to read", |scratch| regular(scratch, StdFile::options().read(true))),
    ("file to append to", |scratch| regular(scratch, StdFile::options().append(true))),
    ("directory", |scratch| lone(StdFile::open(scratch.path(".")))),
    ("/proc", |_| lone(StdFile::open("/proc/version"))),
    ("/dev/null", |_| lone(StdFile::options().read(true).write(true).open("/dev/null"))),
    ("/dev/full", |_| lone(StdFile::options().read(true).write(true).open("/dev/full"))),
    ("/dev/random", |_| lone(StdFile::create("/dev/random"))),
    ("eventfd", |_| Fixture { waits: true, ..lone(Ok(eventfd(7, EventfdFlags::CLOEXEC).unwrap().into())) }),
    ("read end", |_| io::pipe().map(|(reader, writer)| paired(reader, writer, true)).unwrap()),
    ("write end", |_| io::pipe().map(|(reader, writer)| paired(writer, reader, false)).unwrap()),
    ("FIFO to read", |scratch| {
        let (reader, writer) = fifo(scratch);
        paired(reader, writer, true)
    }),
    ("FIFO to write", |scratch| {
        let (reader, writer) = fifo(scratch);
        paired(writer, reader, false)
    }),
    ("stream socket", |_| socket(SocketType::STREAM)),
    ("datagram socket", |_| socket(SocketType::DGRAM)),
    ("packet socket", |_| socket(SocketType::SEQPACKET)),
    ("listener", |_| lone(Ok(OwnedFd::from(TcpListener::bind("127.0.0.1:0").unwrap()).into()))),
    ("reset connection", |_| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (peer, ours) =
            (TcpStream::connect(listener.local_addr().unwrap()).unwrap(), listener.accept().unwrap().0);
        SockRef::from(&peer).set_linger(Some(Duration::ZERO)).unwrap();
        drop(peer);
        poll(&mut [PollFd::new(&ours, PollFlags::IN)], None).unwrap();
        lone(Ok(OwnedFd::from(ours).into()))
    }),
    ("raw terminal", |_| raw_terminal(1, 0)),
    ("terminal that never waits", |_| raw_terminal(0, 0)),
    ("terminal with a time limit", |_| raw_terminal(0, 1)),
];

trait Subject: Read + Write + Seek + AsFd {}
impl<T: Read + Write + Seek + AsFd> Subject for T {}

/// Our file through the poll-style traits.
struct Polled(File);

impl Read for Polled {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        futures::AsyncReadExt::read(&mut self.0, buf).wait()
    }

    fn read_vectored(&mut self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        poll_fn(|cx| futures::AsyncRead::poll_read_vectored(Pin::new(&mut self.0), cx, bufs)).wait()
    }
}

impl Write for Polled {
    fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
        futures::AsyncWriteExt::write(&mut self.0, buf).wait()
    }

    fn write_vectored(&mut self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        futures::AsyncWriteExt::write_vectored(&mut self.0, bufs).wait()
    }

    fn flush(&mut self) -> io::Result<()> {
        futures::AsyncWriteExt::flush(&mut self.0).wait()
    }
}

impl Seek for Polled {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        futures::AsyncSeekExt::seek(&mut self.0, position).wait()
    }
}

impl AsFd for Polled {
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn is_readable(fd: &impl AsFd) -> bool {
    poll(&mut [PollFd::new(fd, PollFlags::IN)], Some(&Default::default())).unwrap() > 0
}

/// What each step gave: an error's number, or a count and the bytes.
type Log = Vec<(&'static str, Result<(usize, Vec<u8>), Option<i32>>)>;

fn play(make: Make, wrap: fn(StdFile) -> Box<dyn Subject>, seed: u64) -> Log {
    let (scratch, mut random, mut log) = (Scratch::new(), Rng::with_seed(seed), Log::new());
    let Fixture { fd, mut peer, waits, longest_message } = make(&scratch);
    let (is_terminal, mut subject, mut sent) = (rustix::termios::isatty(&fd), wrap(fd.into()), 0);
    let mut note = |step, result: io::Result<usize>, bytes: &[u8]| {
        let result = result.map(|count| (count, bytes[..count.min(bytes.len())].to_vec()));
        log.push((step, result.map_err(|error| error.raw_os_error())));
    };
    for _ in 0..STEPS {
        let size = random.choice([0, 1, 8, 100, 4096, 9000]).unwrap();
        let (mut buf, message, cut) =
            (vec![0; size], pattern(size.min(longest_message)), random.usize(..=size));
        match random.u8(..20) {
            0..7 if waits && !is_readable(&subject.as_fd()) => {}
            0..4 => note("read", subject.read(&mut buf), &buf),
            4..7 => {
                let (front, back) = buf.split_at_mut(cut);
                let result = subject.read_vectored(&mut [IoSliceMut::new(front), IoSliceMut::new(back)]);
                note("read_vectored", result, &buf);
            }
            roll @ 7..13 => {
                let (front, back) = message.split_at(cut.min(message.len()));
                let written = if roll < 10 || message.is_empty() {
                    subject.write(&message)
                } else {
                    subject.write_vectored(&[IoSlice::new(front), IoSlice::new(back)])
                };
                let has_arrived = written.as_ref().is_ok_and(|&count| count > 0);
                note("write", written, &[]);
                if let Some(peer) = peer.as_mut().filter(|peer| has_arrived || is_readable(&**peer)) {
                    let mut arrived = vec![0; 20_000];
                    note("arrived", peer.read(&mut arrived), &arrived);
                }
            }
            // Few enough that the peer never waits for room.
            13..17 if sent < 4 => {
                sent += 1;
                let unread = || rustix::io::ioctl_fionread(subject.as_fd()).unwrap();
                let expected = is_terminal.then(|| unread() + message.len() as u64);
                if let Some(peer) = &mut peer {
                    note("sent", peer.write(&message), &[]);
                }
                // A terminal passes bytes on a moment later.
                eventually(|| expected.is_none_or(|expected| unread() == expected));
            }
            17 => note("seek", subject.seek(SeekFrom::Start(size as u64)).map(|at| at as usize), &[]),
            18 => _ = SockRef::from(&subject.as_fd()).shutdown(Shutdown::Read),
            // The end of a terminal reaches its other side only after a while.
            19 if !is_terminal => peer = None,
            _ => {}
        }
    }
    log
}

#[test]
fn a_file_gives_what_stds_gives_on_every_kind_of_descriptor() {
    // A child of another test would keep a closed end open for a moment.
    alone(&[], || {
        run(2, || {
            let compare = |(name, make), seed| {
                let theirs = hueless::blocking(|| play(make, |file| Box::new(file), seed));
                assert_eq!(
                    play(make, |file| Box::new(File::from_std(file)), seed),
                    theirs,
                    "{name}, seed {seed}"
                );
                let polled = play(make, |file| Box::new(Polled(File::from_std(file))), seed);
                assert_eq!(polled, theirs, "{name} polled, seed {seed}");
            };
            let cases = KINDS.into_iter().flat_map(|kind| (0..SEEDS).map(move |seed| (kind, seed)));
            for cases in cases.collect::<Vec<_>>().chunks(2 * SEEDS as usize) {
                join_all(cases.iter().map(|&(kind, seed)| hueless::go(move || compare(kind, seed))));
            }
        });
    });
}

#[test]
fn the_master_of_a_terminal_does_not_take_its_slaves_time_limit() {
    run(1, || {
        let (master, slave) = terminal();
        raw_mode(&slave, 0, 0);
        let mut master = File::from_std(master.into());
        let read = crate::support::tasks::Colour::Async
            .park(async move { master.as_async().read(&mut [0; 8]).await });
        Write::write_all(&mut StdFile::from(slave.try_clone().unwrap()), b"hi").unwrap();
        assert!(read.wait().unwrap().unwrap() > 0);
    });
}

#[test]
fn a_read_follows_the_mode_that_the_terminal_has_now() {
    use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};
    run(1, || {
        let (master, slave) = terminal();
        let (by_lines, mut file) =
            (tcgetattr(&slave).unwrap(), File::from_std(slave.try_clone().unwrap().into()));
        for _ in 0..2 {
            raw_mode(&slave, 0, 1);
            assert_eq!(file.read(&mut [0; 8]).unwrap(), 0);
            tcsetattr(&slave, OptionalActions::Now, &by_lines).unwrap();
            assert!(timeout(Duration::from_millis(150), file.as_async().read(&mut [0; 8])).wait().is_err());
            assert_eq!(file.read(&mut []).unwrap(), 0);
        }
        StdFile::from(master.try_clone().unwrap()).write_all(b"line\n").unwrap();
        assert_eq!(file.read(&mut [0; 8]).unwrap(), 5);
    });
}

#[test]
fn a_timeout_ends_a_write_to_a_terminal_that_nobody_reads() {
    run(1, || {
        let (master, slave) = terminal();
        let (other_master, other_slave) = terminal();
        raw_mode(&other_slave, 1, 0);
        for end in [slave, other_master] {
            let (mut file, lines) = (File::from_std(end.into()), b"a line\n".repeat(100_000));
            assert!(
                timeout(Duration::from_millis(50), file.as_async().write_all(&lines, &mut 0)).wait().is_err()
            );
        }
        drop(master);
    });
}
