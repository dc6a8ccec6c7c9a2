//! Each fault of the simulated network, and that a seed replays them all.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Read, Write};
use std::time::Duration;

use hueless::net::{TcpListener, TcpStream, UdpSocket};
use hueless::testing::{self, FailureKind, Host, network};
use hueless::time::{now, sleep, timeout};
use hueless::{cancel, prelude::*};

use crate::network::{echo, echo_host, kind_of, pair, pattern};
use crate::support::MS;
use crate::{HOUR, Log, SECOND, events, expect, networked};

#[hueless::test(simulate_network = true)]
fn a_round_trip_takes_twice_the_latency() -> io::Result<()> {
    let (_near, far) = (echo_host("near"), echo_host("far"));
    network().set_latency(10 * MS..=10 * MS).set_link_latency(&far, &Host::current(), SECOND..=SECOND);
    for (address, latency) in [("near:7", 10 * MS), ("far:7", SECOND)] {
        let start = now();
        let stream = TcpStream::connect(address).wait()?;
        assert_eq!(now() - start, 2 * latency);
        echo(&stream, b"ping")?;
        assert_eq!(now() - start, 4 * latency);
    }
    Ok(())
}

#[hueless::test(simulate_network = true)]
fn a_full_buffer_holds_the_writer_back_until_the_peer_reads() -> io::Result<()> {
    network().set_buffer_size(10);
    let (mut near, mut far) = pair(&Host::new("far"));
    near.set_write_timeout(Some(HOUR))?;
    assert_eq!(near.write(&[0; 25])?, 10);
    assert_eq!(kind_of(near.write(&[0; 25])), ErrorKind::WouldBlock);
    far.read_exact(&mut [0; 6])?;
    assert_eq!(near.write(&[0; 25])?, 6);
    Ok(())
}

#[hueless::test(simulate_network = true, seeds = 3)]
fn reads_and_writes_can_be_short() -> io::Result<()> {
    let (mut near, mut far) = pair(&Host::current());
    near.write_all(&[0; 100])?;
    network().set_short_io_rate(1.0);
    assert!((1..100).contains(&far.read(&mut [0; 100])?) && (1..100).contains(&near.write(&[0; 100])?));
    Ok(())
}

#[hueless::test(simulate_network = true, seeds = 20)]
fn a_stream_stays_whole_through_every_fault_but_a_reset() -> io::Result<()> {
    echo_host("echo");
    network()
        .set_latency(Duration::ZERO..=SECOND)
        .set_buffer_size([1, 100, 4096][testing::seed() as usize % 3])
        .set_short_io_rate(0.5)
        .set_loss_rate(0.5)
        .set_partition_rate(0.05, MS..=20 * SECOND);
    let bytes = pattern([30, 2000, 50_000][testing::seed() as usize % 3]);
    assert!(echo(&TcpStream::connect("echo:7").wait()?, &bytes)? == bytes);
    Ok(())
}

#[hueless::test(simulate_network = true, seeds = 100)]
fn what_arrives_before_a_failure_has_no_gap() {
    let (mut near, mut far) = pair(&Host::new("far"));
    network().set_latency(MS..=SECOND).set_reset_rate(0.05).set_partition_rate(0.2, MS..=2 * SECOND);
    let (bytes, mut arrived) = (pattern(200), Vec::new());
    let sent =
        bytes.chunks(10).try_for_each(|piece| sleep(200 * MS).wait().map(|()| near.write_all(piece))?);
    drop(near);
    let read = far.read_to_end(&mut arrived);
    assert!(bytes.starts_with(&arrived), "{arrived:?}");
    assert!(read.is_err() || (sent.is_ok() && arrived == bytes), "a stream that was cut short ended cleanly");
}

#[hueless::test(simulate_network = true, seeds = 5)]
fn a_partition_holds_a_stream_until_the_repair() -> io::Result<()> {
    let (here, there, bystander) = (Host::current(), Host::new("there"), Host::new("bystander"));
    let (mut near, mut far) = pair(&there);
    near.write_all(b"in flight, ")?;
    network().partition([&here, &bystander], [&there]);
    near.write_all(b"and after")?;
    assert!(cancel::with_timeout(900 * SECOND, || far.read(&mut [0])).is_err());
    network().repair(&there, &bystander);
    assert!(cancel::with_timeout(SECOND, || far.read(&mut [0])).is_err());
    network().repair(&there, &here);
    sleep(HOUR).wait()?;
    near.write_all(b".")?;
    drop(near);
    assert_eq!(io::read_to_string(far)?, "in flight, and after.");
    Ok(())
}

#[hueless::test(simulate_network = true)]
fn a_long_partition_times_out_whoever_has_something_to_send() -> io::Result<()> {
    let there = echo_host("there");
    let ((mut busy, mut far), (mut idle, mut idle_far)) = (pair(&there), pair(&there));
    network().partition([&Host::current()], [&there]);
    let start = now();
    busy.write_all(b"lost")?;
    assert_eq!(kind_of(TcpStream::connect("there:7").wait()), ErrorKind::TimedOut);
    assert_eq!((now() - start).as_secs(), 127);
    assert_eq!(kind_of(busy.read(&mut [0])), ErrorKind::TimedOut);
    assert_eq!((now() - start).as_secs(), 924);
    network().repair_all();
    far.write_all(b"anyone?")?;
    assert_eq!(kind_of(far.read(&mut [0])), ErrorKind::ConnectionReset);
    idle.write_all(b"!")?;
    idle_far.read_exact(&mut [0])
}

#[hueless::test(simulate_network = true)]
fn a_read_during_a_partition_times_out_only_a_writer_that_needs_the_room() -> io::Result<()> {
    network().set_buffer_size(4);
    let there = Host::new("there");
    let mut pairs = [(); 3].map(|()| pair(&there));
    pairs.iter_mut().try_for_each(|(near, _)| near.write_all(b"full"))?;
    assert!(cancel::with_timeout(SECOND, || pairs[0].0.write(b"!")).is_err());
    network().partition([&Host::current()], [&there]);
    pairs.iter_mut().try_for_each(|(_, far)| far.read_exact(&mut [0; 4]))?;
    sleep(HOUR).wait()?;
    let [(early, _), (late, _), (idle, idle_far)] = &mut pairs;
    assert_eq!([early.read(&mut [0]), late.write(b"!")].map(kind_of), [ErrorKind::TimedOut; 2]);
    network().repair_all();
    idle.write_all(b"!")?;
    idle_far.read_exact(&mut [0])
}

#[hueless::test(simulate_network = true)]
fn a_one_way_partition_lets_the_other_direction_through() -> io::Result<()> {
    let there = Host::new("there");
    let (mut near, mut far) = pair(&there);
    network().partition_one_way(&there, &Host::current());
    near.write_all(b"?").and_then(|()| far.write_all(b"!"))?;
    far.read_exact(&mut [0])?;
    assert!(cancel::with_timeout(60 * SECOND, || near.read(&mut [0])).is_err());
    Ok(())
}

#[hueless::test(simulate_network = true, seeds = 5)]
fn a_reset_reaches_both_ends() -> io::Result<()> {
    let there = Host::new("there");
    let ((mut near, mut far), (mut spared, mut spared_far)) = (pair(&there), pair(&Host::current()));
    let reader = hueless::go(move || far.read(&mut [0]));
    network().reset_connections(&there, &Host::current());
    assert_eq!(kind_of(reader.wait()?), ErrorKind::ConnectionReset);
    assert_eq!(
        [(); 2].map(|()| kind_of(near.write(b"!"))),
        [ErrorKind::ConnectionReset, ErrorKind::BrokenPipe]
    );
    spared.write_all(b"!").and_then(|()| spared_far.read_exact(&mut [0]))?;
    network().set_reset_rate(1.0);
    spared.write_all(b"lost")?;
    assert_eq!(
        [spared, spared_far].map(|mut end| kind_of(end.read(&mut [0]))),
        [ErrorKind::ConnectionReset; 2]
    );
    Ok(())
}

/// Sends the numbers below 200 to `host` at once, and gives those that arrive.
fn datagrams_to(host: &Host) -> Vec<u8> {
    let receiver = host.spawn(UdpSocket::bind("0.0.0.0:9")).wait().unwrap().unwrap();
    let (sender, mut buf) = (UdpSocket::bind("0.0.0.0:0").wait().unwrap(), [0]);
    (0..200).for_each(|number| _ = sender.send_to(&[number], (host.ip(), 9)).wait().unwrap());
    std::iter::from_fn(|| timeout(SECOND, receiver.recv(&mut buf)).wait().ok().map(|_| buf[0])).collect()
}

#[hueless::test(simulate_network = true)]
fn datagrams_are_reordered_lost_and_duplicated() {
    let (there, all) = (Host::new("there"), Vec::from_iter(0..200));
    let mut arrived = datagrams_to(&there);
    assert_ne!(arrived, all);
    arrived.sort();
    assert_eq!(arrived, all);
    network().set_latency(MS..=MS);
    assert_eq!(datagrams_to(&there), all);
    network().set_loss_rate(0.5);
    assert!((50..150).contains(&datagrams_to(&there).len()));
    network().set_loss_rate(0.0).set_duplicate_rate(1.0).set_buffer_size(3 * 769);
    assert_eq!(datagrams_to(&there), [0, 0, 1]);
    network().partition([&there], [&Host::current()]);
    assert!(datagrams_to(&there).is_empty());
}

/// Clients, a crash and every fault, with each result and its time.
fn busy_network(log: &Log) {
    let (server, start) = (echo_host("echo"), now());
    network().set_short_io_rate(0.3).set_reset_rate(0.03).set_loss_rate(0.2).set_buffer_size(64);
    network().set_partition_rate(0.02, MS..=SECOND);
    let clients = Vec::from_iter((0..4).map(|number| {
        let log = log.clone();
        Host::new(&format!("client{number}")).go(move || {
            for _ in 0..3 {
                let call =
                    |stream: TcpStream| Ok((stream.local_addr()?, echo(&stream, &pattern(150))?.len()));
                let connected = TcpStream::connect("echo:7").wait();
                let result = connected.and_then(|stream| cancel::with_timeout(HOUR, || call(stream)));
                log.add(format!("{number}: {result:?} at {:?}", now() - start));
            }
        })
    }));
    sleep(20 * MS).wait().unwrap();
    server.restart();
    log.add(format!("{:?}", datagrams_to(&server)));
    clients.into_iter().for_each(|client| client.wait().unwrap());
}

#[test]
fn a_seed_replays_the_network_and_other_seeds_differ() {
    let runs = BTreeSet::from_iter((0..6).map(|seed| {
        let first = events(&networked().seed(seed), busy_network);
        (0..3).for_each(|_| assert_eq!(events(&networked().seed(seed), busy_network), first, "seed {seed}"));
        first
    }));
    assert_eq!(runs.len(), 6);
}

#[test]
fn bad_input_is_named() {
    let bad: [(fn(), &str); 11] = [
        (|| _ = network().set_loss_rate(1.5), "from 0 to 1, and 1.5 is not"),
        (|| _ = network().set_reset_rate(f64::NAN), "from 0 to 1"),
        (|| _ = network().set_latency(SECOND..=MS), "the shorter time first"),
        (|| _ = network().set_buffer_size(0), "1 byte or more"),
        (|| network().partition([&Host::current()], [&Host::current()]), "from itself"),
        (|| _ = Host::new("db:80"), "is no host name"),
        (|| _ = Host::new("10.0.0.7"), "Host::with_ip"),
        (|| _ = (Host::new("db"), Host::new("DB")), "already"),
        (|| _ = Host::with_ip("db", [10, 0, 0, 1]), r#"of the host "test""#),
        (|| _ = Host::with_ip("db", [127, 0, 0, 2]), "cannot be a host's address"),
        (|| Host::current().crash(), "cannot crash"),
    ];
    for (body, advice) in bad {
        let failure = expect(FailureKind::Panic, networked().check(body));
        assert!(failure.to_string().contains(advice), "{failure}");
    }
    let failure = expect(FailureKind::Panic, testing::Test::new().check(|| _ = Host::new("db")));
    assert!(failure.to_string().contains("`simulate_network = true`"), "{failure}");
}

#[hueless::test(simulate_network = true)]
fn a_connect_that_is_given_up_is_never_accepted() -> io::Result<()> {
    let listener = Host::new("there").spawn(TcpListener::bind("0.0.0.0:80")).wait()??;
    network().set_latency(SECOND..=SECOND);
    assert!(timeout(MS, TcpStream::connect("there:80")).wait().is_err());
    assert!(timeout(HOUR, listener.accept()).wait().is_err());
    Ok(())
}
