//! Files and directories.

use std::io::{self, BufWriter, ErrorKind, IoSlice, Read, Seek, SeekFrom, Write};
use std::os::fd::OwnedFd;
use std::path::PathBuf;

use futures::FutureExt;
use hueless::cancel::{self, Reason};
use hueless::event_loop::EventLoop;
use hueless::fs::{self, File};
use hueless::time::{sleep, timeout};
use hueless::{Runtime, prelude::*};

use crate::fixtures::{Scratch, assert_cancelled, cancel_when_parked, occupy_pool, pattern, when_cancelled};
use crate::support::tasks::{COLOURS, Colour, Count};
use crate::support::{FOR_EVER, MS, run, run_with};

/// With one pool thread, jobs run in order.
fn with_one_pool_thread(test: impl FnOnce() + Send + 'static) {
    run_with(Runtime::builder().workers(1).max_blocking_threads(1), test);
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
        let (release, _) = occupy_pool();
        for colour in COLOURS {
            assert_cancelled(
                cancel_when_parked(colour, fs::create_dir(scratch.path("new"))),
                Reason::Requested,
            );
        }
        assert!(fs::write(scratch.path("new"), "x").now_or_never().is_none());
        release.open();
        assert!(!fs::exists(scratch.path("new")).wait().unwrap());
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
fn a_cancel_refuses_a_read_of_a_file_and_no_write() {
    run(1, || {
        let scratch = Scratch::new();
        let (mut file, other) =
            (File::create_new(scratch.path("file")).wait().unwrap(), scratch.path("other"));
        when_cancelled(move || {
            file.write_all(b"written").unwrap();
            file.sync_all().wait().unwrap();
            file.rewind().unwrap();
            assert_cancelled(file.read_exact(&mut [0]), Reason::Requested);
            fs::write(other, "saved").wait().unwrap();
        });
        assert_eq!(std::fs::read(scratch.path("file")).unwrap(), b"written");
        assert_eq!(std::fs::read(scratch.path("other")).unwrap(), b"saved");
    });
}

/// Buffers some lines, and then waits in the way given.
fn journal(path: PathBuf, wait: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(File::from_std(std::fs::File::create(path)?));
    (0..100).try_for_each(|number| writeln!(out, "record {number}"))?;
    wait()?;
    out.flush()
}

#[test]
fn a_buffered_file_keeps_its_bytes_however_its_task_is_stopped() {
    let scratch = Scratch::new();
    let names = ["deadline", "timeout", "sibling", "shutdown", "abort"];
    let [deadline, expired, sibling, shutdown, abort] = names.map(|name| scratch.path(name));
    run_with(Runtime::builder().workers(2).grace_period(FOR_EVER), || {
        let nap = || Ok(sleep(FOR_EVER).wait()?);
        cancel::with_timeout(MS, || journal(deadline, nap)).unwrap_err();
        timeout(MS, async { journal(expired, nap) }).wait().unwrap().unwrap_err();
        let failed: io::Result<()> = hueless::try_scope(|scope| {
            scope.go(|| journal(sibling, nap));
            Err(ErrorKind::Other.into())
        });
        failed.unwrap_err();
        hueless::go(move || journal(shutdown, nap));
    });
    let aborted = run_with(Runtime::builder().workers(2).grace_period(MS).on_report(|_| ()), || {
        Colour::Async.park(async {
            let mut out = BufWriter::new(File::from_std(std::fs::File::create(abort).unwrap()));
            (0..100).for_each(|number| writeln!(out, "record {number}").unwrap());
            std::future::pending::<()>().await;
        })
    });
    // A shutdown waits only so long for the drop.
    assert!(crate::support::guarded(|| aborted.wait()).unwrap_err().is_cancelled());
    for name in names {
        assert_eq!(std::fs::read_to_string(scratch.path(name)).unwrap().lines().count(), 100, "{name}");
    }
}

#[test]
fn a_dropped_write_has_written_what_it_has_counted_and_no_later_one_is_skipped() {
    run(1, || {
        let scratch = Scratch::new();
        let mut file = File::create(scratch.path("file")).wait().unwrap();
        let mut total = 0;
        // More than a task's budget, so that some are dropped while they are pending.
        let write_and_drop = async move {
            for _ in 0..1000 {
                file.as_async()
                    .write(b"record\n")
                    .now_or_never()
                    .inspect(|count| total += count.as_ref().unwrap());
            }
            (total, file)
        };
        let (total, mut file) = hueless::spawn(write_and_drop).wait().unwrap();
        assert!((1..7000).contains(&total));
        assert_eq!(file.metadata().wait().unwrap().len(), total as u64);
        file.set_len(0).wait().unwrap();
        file.rewind().unwrap();
        file.write_all(b"record\n").unwrap();
        assert_eq!(std::fs::read(scratch.path("file")).unwrap(), b"record\n");
    });
}

#[test]
fn a_file_works_on_an_event_loop_and_lets_its_other_tasks_run() {
    run(1, || {
        let (scratch, event_loop) = (Scratch::new(), EventLoop::new().unwrap());
        let (path, turns) = (scratch.path("file"), Count::default());
        let seen = turns.clone();
        event_loop.spawn_unreferenced(async move {
            while turns.add() > 0 {
                hueless::yield_now().await;
            }
        });
        event_loop.spawn(async move {
            let mut file = File::create(path).await.unwrap();
            let before = seen.get();
            for _ in 0..10 {
                file.as_async().write_all(b"a", &mut 0).await.unwrap();
            }
            assert!(seen.get() >= before + 9);
            file.write_all(b"b").unwrap();
            file.sync_all().await.unwrap();
        });
        event_loop.run().unwrap();
        assert_eq!(std::fs::read(scratch.path("file")).unwrap(), b"aaaaaaaaaab");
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

#[test]
#[cfg(target_os = "linux")]
fn a_whole_read_gives_what_stds_gives_however_much_is_cached() {
    use rustix::fs::{Advice, fadvise};
    run(1, || {
        let scratch = Scratch::new();
        let compare = |path: PathBuf| {
            let ours = (fs::read(&path).wait(), fs::read_to_string(&path).wait());
            assert!(
                format!("{ours:?}")
                    == format!("{:?}", (std::fs::read(&path), std::fs::read_to_string(&path)))
            );
        };
        for length in [0, 100, 4096, 128 << 10, (128 << 10) + 1] {
            let mut file = std::fs::File::create(scratch.path("file")).unwrap();
            file.write_all(&pattern(length)).and_then(|()| file.sync_all()).unwrap();
            for evicted_from in [1 << 20, 64 << 10, 0] {
                fadvise(&file, evicted_from, None, Advice::DontNeed).unwrap();
                compare(scratch.path("file"));
            }
        }
        [scratch.path(""), scratch.path("missing"), "/proc/version".into(), "/dev/null".into()]
            .into_iter()
            .for_each(compare);
    });
}
