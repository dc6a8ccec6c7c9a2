//! Files and directories.

use std::io::{self, ErrorKind, IoSlice, Read, Seek, SeekFrom, Write};
use std::os::fd::OwnedFd;

use futures::FutureExt;
use hueless::cancel::Reason;
use hueless::fs::{self, File};
use hueless::{Runtime, prelude::*};

use crate::fixtures::{Scratch, assert_cancelled, cancel_when_parked, occupy_pool, pattern, when_cancelled};
use crate::support::tasks::COLOURS;
use crate::support::{run, run_with};

/// With one pool thread, jobs run in order.
fn with_one_pool_thread(test: impl FnOnce() + Send + 'static) {
    run_with(Runtime::builder().workers(1).max_blocking_threads(1), test);
}

/// Starts `operation`, lets the pool finish its call, and drops it unseen.
fn drop_too_late(operation: impl Future) {
    let mut operation = Box::pin(operation);
    let (release, _) = occupy_pool();
    assert!((&mut operation).now_or_never().is_none());
    release.open();
    hueless::blocking(|| ());
}

#[test]
fn a_file_is_written_sought_and_read_in_every_way() {
    const HALF: usize = 3 << 20;
    run(1, || {
        let (scratch, bytes) = (Scratch::new(), pattern(2 * HALF));
        let mut file = File::create_new(scratch.path("file")).wait().unwrap();
        assert_eq!(file.write_vectored(&[IoSlice::new(&bytes[..2]), IoSlice::new(&bytes[2..5])]).unwrap(), 5);
        file.write_all(&bytes[5..HALF]).unwrap();
        futures::AsyncWriteExt::write_all(&mut file, &bytes[HALF..]).wait().unwrap();
        assert!(std::fs::read(scratch.path("file")).unwrap() == bytes, "no flush is needed");

        let mut back = vec![0; HALF];
        file.rewind().unwrap();
        file.read_exact(&mut back).unwrap();
        futures::AsyncReadExt::read_to_end(&mut file, &mut back).wait().unwrap();
        assert!(back == bytes);

        file.set_len(10).wait().unwrap();
        file.sync_all().wait().unwrap();
        assert_eq!(file.metadata().wait().unwrap().len(), 10);
        assert_eq!(futures::AsyncSeekExt::seek(&mut file, SeekFrom::End(-3)).wait().unwrap(), 7);
        assert_eq!(file.into_std().wait().unwrap().stream_position().unwrap(), 7);
    });
}

#[test]
fn calls_on_paths_follow_std() {
    for colour in COLOURS {
        let scratch = Scratch::new();
        let test = async move {
            let path = |name| scratch.path(name);
            fs::create_dir_all(path("a/b")).await?;
            fs::write(path("a/one"), "text").await?;
            assert_eq!(fs::copy(path("a/one"), path("a/two")).await?, 4);
            fs::rename(path("a/two"), path("a/b/two")).await?;
            fs::symlink("b/two", path("a/link")).await?;
            assert_eq!(fs::read_to_string(path("a/link")).await?, "text");
            assert!(fs::symlink_metadata(path("a/link")).await?.is_symlink());
            let mut names: Vec<_> =
                fs::read_dir(path("a")).await?.iter().map(|entry| entry.file_name()).collect();
            names.sort();
            assert_eq!(names, ["b", "link", "one"]);
            assert_eq!(fs::remove_dir(path("a")).await.unwrap_err().kind(), ErrorKind::DirectoryNotEmpty);
            fs::remove_dir_all(path("a")).await?;
            assert_eq!(File::open(path("a/one")).await.unwrap_err().kind(), ErrorKind::NotFound);
            io::Result::Ok(())
        };
        run(1, move || colour.start(test).wait().unwrap().unwrap());
    }
}

#[test]
fn a_call_that_has_not_begun_is_called_off() {
    with_one_pool_thread(|| {
        let scratch = Scratch::new();
        let mut file = File::create(scratch.path("open")).wait().unwrap();
        let (release, _) = occupy_pool();
        for colour in COLOURS {
            assert_cancelled(
                cancel_when_parked(colour, fs::write(scratch.path("new"), "x")),
                Reason::Requested,
            );
        }
        assert!(fs::write(scratch.path("new"), "x").now_or_never().is_none());
        assert!(file.as_async().write(b"dropped").now_or_never().is_none());
        let write = async move { file.as_async().write(b"cancelled").await };
        assert_cancelled(cancel_when_parked(COLOURS[0], write), Reason::Requested);
        release.open();
        assert!(!fs::exists(scratch.path("new")).wait().unwrap());
        assert_eq!(fs::read(scratch.path("open")).wait().unwrap(), b"");
    });
}

#[test]
fn a_cancel_waits_for_a_change_that_has_begun_and_not_for_a_read() {
    run(1, || {
        let scratch = Scratch::new();
        let fifo = scratch.path("fifo");
        assert!(std::process::Command::new("mkfifo").arg(&fifo).status().unwrap().success());

        // Opening one end of a FIFO returns only when the call on the pool has opened the other.
        let write = hueless::spawn(fs::write(fifo.clone(), pattern(1 << 20)));
        let mut reader = std::fs::File::open(&fifo).unwrap();
        write.cancel();
        assert_eq!(io::copy(&mut reader, &mut io::sink()).unwrap(), 1 << 20);
        write.wait().unwrap().unwrap();
        drop(reader);

        let read = hueless::spawn(fs::read(fifo.clone()));
        let _writer = std::fs::File::create(&fifo).unwrap();
        read.cancel();
        assert_cancelled(read.wait().unwrap(), Reason::Requested);
    });
}

#[test]
fn a_file_does_nothing_in_a_cancelled_scope() {
    run(1, || {
        let scratch = Scratch::new();
        let mut file = File::create_new(scratch.path("file")).wait().unwrap();
        when_cancelled(move || {
            assert_cancelled(file.write_all(b"x"), Reason::Requested);
            assert_cancelled(file.read_exact(&mut [0]), Reason::Requested);
        });
        assert_eq!(std::fs::read(scratch.path("file")).unwrap(), b"");
    });
}

#[test]
fn a_write_dropped_too_late_is_not_repeated_when_it_is_resumed() {
    with_one_pool_thread(|| {
        let scratch = Scratch::new();
        let mut file = File::create(scratch.path("file")).wait().unwrap();
        let mut written = 0;
        drop_too_late(file.as_async().write_all(b"once ", &mut written));
        file.as_async().write_all(b"once ", &mut written).wait().unwrap();
        drop_too_late(file.as_async().write(b"late "));
        file.write_all(b"other").unwrap();
        assert_eq!(fs::read_to_string(scratch.path("file")).wait().unwrap(), "once late other");
    });
}

#[test]
fn a_dropped_write_is_remembered_until_the_cursor_moves() {
    with_one_pool_thread(|| {
        let scratch = Scratch::new();
        let mut file = File::create(scratch.path("file")).wait().unwrap();
        drop_too_late(file.as_async().write(b"once "));
        file.sync_all().wait().unwrap();
        file.flush().unwrap();
        assert_eq!(file.stream_position().unwrap(), 5);
        file.write_all(b"once ").unwrap();
        drop_too_late(file.as_async().write(b"twice "));
        file.seek(SeekFrom::End(0)).unwrap();
        file.write_all(b"twice ").unwrap();
        assert_eq!(fs::read_to_string(scratch.path("file")).wait().unwrap(), "once twice twice ");
    });
}

#[test]
fn the_halves_of_a_split_file_do_not_disturb_each_other() {
    use futures::{AsyncReadExt, AsyncWriteExt};
    for in_one_task in [true, false] {
        run(2, move || {
            let (ours, mut peer) = std::os::unix::net::UnixStream::pair().unwrap();
            let (mut reader, mut writer) = File::from_std(OwnedFd::from(ours).into()).split();
            let peer = std::thread::spawn(move || {
                let mut received = [0; 200];
                peer.read_exact(&mut received).unwrap();
                peer.write_all(b"!").unwrap();
                received
            });
            let read = async move { reader.read_exact(&mut [0]).await.unwrap() };
            let write = async move {
                for byte in 0..200 {
                    writer.write_all(&[byte]).await.unwrap();
                    writer.flush().await.unwrap();
                }
            };
            if in_one_task {
                futures::future::join(read, write).wait();
            } else {
                [hueless::spawn(read), hueless::spawn(write)]
                    .map(Wait::wait)
                    .into_iter()
                    .for_each(Result::unwrap);
            }
            assert!(peer.join().unwrap().into_iter().eq(0..200));
        });
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_error_of_a_dropped_write_comes_with_the_next_operation() {
    with_one_pool_thread(|| {
        let mut file = File::create("/dev/full").wait().unwrap();
        drop_too_late(file.as_async().write(b"x"));
        assert_eq!(file.flush().unwrap_err().kind(), ErrorKind::StorageFull);
        file.flush().unwrap();
        drop_too_late(file.as_async().write(b"x"));
        assert_eq!(file.sync_all().wait().unwrap_err().kind(), ErrorKind::StorageFull);
        file.flush().unwrap();
    });
}

#[test]
fn a_read_dropped_too_late_loses_nothing_and_does_not_move_the_cursor() {
    with_one_pool_thread(|| {
        let scratch = Scratch::new();
        let path = scratch.path("file");
        let mut file = File::create_new(&path).wait().unwrap();
        // The file is empty when the read starts, so the system's cache cannot serve it.
        let (release, _) = occupy_pool();
        let mut buf = [0; 6];
        let mut read = Box::pin(file.as_async().read(&mut buf));
        assert!((&mut read).now_or_never().is_none());
        std::fs::write(&path, "abcdef").unwrap();
        release.open();
        hueless::blocking(|| ());
        drop(read);

        file.read_exact(&mut buf[..2]).unwrap();
        assert_eq!(&buf[..2], b"ab");
        file.write_all(b"C").unwrap();
        assert_eq!(io::read_to_string(file).unwrap(), "def");
        assert_eq!(std::fs::read(&path).unwrap(), b"abCdef");
    });
}

#[test]
fn a_file_that_is_a_pipe_holds_no_thread_while_it_waits() {
    with_one_pool_thread(|| {
        let (reader, writer) = io::pipe().unwrap();
        let [mut reader, mut writer] =
            [OwnedFd::from(reader), writer.into()].map(|end| File::from_std(end.into()));
        hueless::go(move || writer.write_all(&pattern(1 << 20)).unwrap());
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        assert!(bytes == pattern(1 << 20));
    });
}

#[test]
fn files_work_from_a_pool_that_is_full() {
    with_one_pool_thread(|| {
        let scratch = Scratch::new();
        hueless::blocking(|| File::create(scratch.path("file")).wait()?.write_all(b"x")).unwrap();
        assert_eq!(std::fs::read(scratch.path("file")).unwrap(), b"x");
    });
}
