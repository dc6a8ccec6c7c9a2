//! Hosts, their crashes and their restarts.

use std::future::pending;
use std::io::{self, ErrorKind, Read, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use hueless::net::{TcpListener, TcpStream, UdpSocket};
use hueless::testing::{self, FailureKind, Host, network};
use hueless::time::{sleep, timeout};
use hueless::{cancel, prelude::*};

use crate::network::{echo_host, kind_of, pair};
use crate::{HOUR, SECOND, expect, networked};

#[hueless::test(simulate_network = true)]
fn a_task_is_on_the_host_of_the_task_that_started_it() {
    let name = || Host::current().name().to_owned();
    let names = Host::new("db").go(move || [hueless::go(name).wait().unwrap(), hueless::blocking(name)]);
    assert_eq!((names.wait().unwrap(), name()), (["db".into(), "db".into()], "test".into()));
}

#[hueless::test(simulate_network = true, seeds = 20)]
fn a_crash_ends_every_task_of_the_host_and_no_other() {
    let (db, other, held) = (Host::new("db"), Host::new("other"), Arc::new(()));
    let (spared, kept) = (other.spawn(pending::<()>()), held.clone());
    db.go(move || {
        let [a, b, c] = [(); 3].map(|()| kept.clone());
        hueless::spawn(async move { _ = hueless::spawn(async move { (pending::<()>().await, a) }) });
        hueless::go(move || (sleep(HOUR).wait().unwrap(), b));
        let _ = sleep(HOUR).wait();
        hueless::spawn(async move { (pending::<()>().await, c) });
    });
    testing::idle().wait();
    let unstarted = db.spawn(pending::<()>());
    db.crash();
    testing::idle().wait();
    assert_eq!(Arc::strong_count(&held), 1);
    assert!(unstarted.is_finished() && !spared.is_finished());
}

#[hueless::test(simulate_network = true, seeds = 10)]
fn peers_see_a_crash_as_they_see_a_killed_process() -> io::Result<()> {
    let db = echo_host("db");
    let ((mut quiet, _far), (mut unread, _unread_far)) = (pair(&db), pair(&db));
    unread.write_all(b"never read")?;
    sleep(SECOND).wait()?;
    db.crash();
    assert_eq!(quiet.read(&mut [0])?, 0);
    assert_eq!(kind_of(unread.read(&mut [0])), ErrorKind::ConnectionReset);
    assert_eq!(kind_of(TcpStream::connect("db:7").wait()), ErrorKind::ConnectionRefused);
    Ok(())
}

#[hueless::test(simulate_network = true, seeds = 10)]
fn code_that_unwinds_after_a_crash_sends_nothing() -> io::Result<()> {
    let (db, inbox) = (Host::new("db"), UdpSocket::bind("0.0.0.0:9").wait()?);
    let (near, mut far) = pair(&db);
    let last_words = db.go(move || {
        cancel::cancelled().wait();
        let by_udp = || UdpSocket::bind("0.0.0.0:0").wait()?.send_to(b"bye", "test:9").wait();
        [far.write(b"bye"), cancel::shield(by_udp)].map(|result| result.unwrap_err().to_string())
    });
    testing::idle().wait();
    db.crash();
    assert_eq!(last_words.wait()?, [r#"the host "db" has crashed"#; 2]);
    assert_eq!(io::read_to_string(near)?, "");
    assert!(timeout(HOUR, inbox.recv(&mut [0])).wait().is_err());
    Ok(())
}

#[hueless::test(simulate_network = true, seeds = 10)]
async fn a_restart_runs_the_programs_again_at_the_same_port() -> io::Result<()> {
    let (db, disk) = (Host::new("db"), Arc::new(AtomicU8::new(0)));
    db.start_async(move || {
        let boots = disk.fetch_add(1, Relaxed) + 1;
        async move {
            let listener = TcpListener::bind("0.0.0.0:80").await?;
            while let Ok((stream, _)) = listener.accept().await {
                stream.as_async().write(&[boots]).await?;
            }
            io::Result::Ok(())
        }
    });
    for boots in 1..=3 {
        let mut answer = Vec::new();
        TcpStream::connect("db:80").await?.as_async().read_to_end(&mut answer).await?;
        assert_eq!(answer, [boots]);
        db.restart();
    }
    Ok(())
}

#[hueless::test(simulate_network = true)]
fn a_crash_behind_a_partition_is_silent() -> io::Result<()> {
    let db = Host::new("db");
    let (mut near, _far) = pair(&db);
    network().partition([&db], [&Host::current()]);
    db.crash();
    assert!(cancel::with_timeout(HOUR, || near.read(&mut [0])).is_err());
    network().repair_all();
    near.write_all(b"still there?")?;
    assert_eq!(kind_of(near.read(&mut [0])), ErrorKind::ConnectionReset);
    Ok(())
}

#[test]
fn a_program_that_fails_fails_the_test() {
    let outcome = networked().check(|| {
        Host::new("db").start(|| TcpListener::bind("test:80").wait().map(drop));
        sleep(SECOND).wait()
    });
    let failure = expect(FailureKind::UnobservedPanic, outcome);
    assert!(failure.to_string().contains("the program of the host db returned an error"), "{failure}");
}

#[test]
fn a_host_that_is_kept_for_the_next_seed_is_refused() {
    let kept = std::sync::OnceLock::new();
    let outcome = networked().seeds(2).check(move || kept.get_or_init(|| Host::new("db")).restart());
    let failure = expect(FailureKind::Panic, outcome);
    assert!(failure.to_string().contains("is of another test, or another seed"), "{failure}");
}

#[test]
fn a_run_frees_programs_that_hold_their_host() {
    let held = Arc::new(());
    let kept = held.clone();
    let body = move || {
        let (db, kept) = (Host::new("db"), kept.clone());
        db.clone().start(move || _ = (db.name(), kept.clone()));
    };
    networked().check(body).unwrap();
    crate::support::eventually(|| Arc::strong_count(&held) == 1);
}
