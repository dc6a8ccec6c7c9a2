//! Sockets and names on a simulated network with no faults. Nothing here reaches a real one.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr};

use hueless::net::{TcpListener, TcpStream, UdpSocket, lookup_host};
use hueless::testing::{self, FailureKind, Host};
use hueless::time::{now, sleep, timeout};
use hueless::{Cancelled, cancel, prelude::*};

use crate::support::{MS, waits_block};
use crate::{HOUR, SECOND, expect, networked};

/// Echoes at port 7, with a task for each connection.
pub fn echo_server() -> io::Result<()> {
    let listener = TcpListener::bind("[::]:7").wait()?;
    loop {
        let (stream, _) = listener.accept().wait()?;
        hueless::go(move || io::copy(&mut &stream, &mut &stream));
    }
}

pub fn echo_host(name: &str) -> Host {
    let host = Host::new(name);
    host.start(echo_server);
    host
}

/// A connection from the caller's host to `host`: this end, and that one.
pub fn pair(host: &Host) -> (TcpStream, TcpStream) {
    let listener = host.spawn(TcpListener::bind((host.ip(), 0))).wait().unwrap().unwrap();
    let near = TcpStream::connect(listener.local_addr().unwrap()).wait().unwrap();
    (near, listener.accept().wait().unwrap().0)
}

/// Sends `bytes` to an echo server while it reads them back.
pub fn echo(stream: &TcpStream, bytes: &[u8]) -> io::Result<Vec<u8>> {
    hueless::scope(|scope| {
        let writer =
            scope.go(|| (&mut &*stream).write_all(bytes).and_then(|()| stream.shutdown(Shutdown::Write)));
        let mut echoed = Vec::new();
        stream.as_async().read_to_end(&mut echoed).wait()?;
        writer.wait().unwrap().map(|()| echoed)
    })
}

/// Its period is prime, so a lost or repeated piece shows.
pub fn pattern(length: usize) -> Vec<u8> {
    let mut bytes = Vec::from_iter(0..251).repeat(length / 251 + 1);
    bytes.truncate(length);
    bytes
}

#[track_caller]
pub fn kind_of<T>(result: io::Result<T>) -> ErrorKind {
    result.err().expect("it fails").kind()
}

#[hueless::test(simulate_network = true, seeds = 3)]
fn megabytes_arrive_whole_and_in_order() -> io::Result<()> {
    let (_host, bytes) = (echo_host("echo"), pattern(16 << 20));
    assert!(echo(&TcpStream::connect("echo:7").wait()?, &bytes)? == bytes);
    Ok(())
}

#[hueless::test(simulate_network = true)]
fn hundreds_of_connections_keep_their_bytes_apart() {
    echo_host("echo");
    let converse = |number: usize| {
        let bytes = format!("{number} ").repeat(1000).into_bytes();
        assert!(echo(&TcpStream::connect("echo:7").wait().unwrap(), &bytes).unwrap() == bytes);
    };
    let count = if waits_block() { 30 } else { 500 };
    hueless::scope(|scope| (0..count).for_each(|number| _ = scope.go(move || converse(number))));
}

#[hueless::test(simulate_network = true, seeds = 10)]
async fn async_code_and_the_poll_traits_work_on_it() -> io::Result<()> {
    use futures::{AsyncReadExt, AsyncWriteExt};
    echo_host("echo");
    let (mut reader, mut writer) = TcpStream::connect("echo:7").await?.into_split();
    AsyncWriteExt::write_all(&mut writer, b"ping").await?;
    drop(writer);
    let mut text = String::new();
    AsyncReadExt::read_to_string(&mut reader, &mut text).await?;
    assert_eq!(text, "ping");
    Ok(())
}

#[hueless::test(simulate_network = true, seeds = 10)]
fn many_tasks_accept_from_one_listener_and_its_clone() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:80").wait()?;
    let listeners = [listener.try_clone()?, listener];
    hueless::scope(|scope| {
        let accepts = Vec::from_iter((0..16).map(|index| scope.spawn(listeners[index % 2].accept())));
        testing::idle().wait();
        let connect = |_| TcpStream::connect("localhost:80").wait().unwrap().local_addr().unwrap();
        let clients = Vec::from_iter((0..16).map(connect));
        let mut peers = Vec::from_iter(accepts.into_iter().map(|it| it.wait().unwrap().unwrap().1));
        peers.sort();
        assert_eq!(peers, clients);
    });
    Ok(())
}

#[test]
fn each_run_has_a_network_of_its_own() {
    let keep_a_port = || std::mem::forget(TcpListener::bind("0.0.0.0:80").wait().unwrap());
    networked().seeds(3).check(keep_a_port).unwrap();
}

#[hueless::test(simulate_network = true)]
fn timeouts_and_cancels_follow_the_tests_clock() -> io::Result<()> {
    let ((mut near, _far), start) = (pair(&Host::current()), now());
    near.set_read_timeout(Some(HOUR))?;
    assert_eq!(kind_of(near.read(&mut [0])), ErrorKind::WouldBlock);
    let error = cancel::with_timeout(SECOND, || near.read(&mut [0])).unwrap_err();
    assert!(Cancelled::from_io(&error).is_some());
    assert_eq!(now() - start, HOUR + SECOND);
    Ok(())
}

#[test]
fn a_read_that_nobody_answers_is_a_deadlock() {
    let outcome = networked().check(|| {
        let (mut near, _far) = pair(&Host::new("silent"));
        near.read(&mut [0]).map(drop)
    });
    assert!(expect(FailureKind::Deadlock, outcome).is_replayable());
}

#[hueless::test(simulate_network = true, seeds = 5)]
fn a_task_that_waits_for_a_close_in_flight_is_no_leak() {
    let (_near, far) = pair(&Host::new("far"));
    hueless::go(move || assert_eq!(io::read_to_string(far).unwrap(), ""));
}

#[hueless::test(simulate_network = true)]
fn names_stand_for_hosts() -> io::Result<()> {
    let (db, cache) = (Host::new("db.internal"), Host::with_ip("cache", [192, 168, 0, 9]));
    let look_up = |name| lookup_host((name, 80)).wait().map(|found| Vec::from_iter(found.map(|it| it.ip())));
    assert_eq!([Host::current().ip(), db.ip()], [1, 2].map(|last| Ipv4Addr::new(10, 0, 0, last)));
    assert_eq!((look_up("DB.internal.")?, look_up("cache")?), (vec![db.ip()], vec![cache.ip()]));
    assert!(look_up("localhost")?.iter().all(|ip| ip.is_loopback()));
    assert!(look_up("nowhere").unwrap_err().to_string().contains(r#"no host named "nowhere""#));
    Ok(())
}

#[hueless::test(simulate_network = true)]
fn addresses_are_bound_and_reached_as_on_linux() -> io::Result<()> {
    let other = Host::new("other");
    let _private = other.spawn(TcpListener::bind("127.0.0.1:80")).wait()??;
    let _ours = TcpListener::bind("0.0.0.0:80").wait()?;
    assert_eq!(kind_of(TcpListener::bind("test:80").wait()), ErrorKind::AddrInUse);
    assert_eq!(kind_of(TcpListener::bind("other:81").wait()), ErrorKind::AddrNotAvailable);
    assert_eq!(kind_of(TcpStream::connect("other:80").wait()), ErrorKind::ConnectionRefused);
    assert_eq!(kind_of(TcpStream::connect("[::1]:80").wait()), ErrorKind::ConnectionRefused);
    assert_eq!(kind_of(TcpStream::connect("[fd00::9]:80").wait()), ErrorKind::NetworkUnreachable);
    let start = now();
    assert_eq!(kind_of(TcpStream::connect("10.0.0.99:80").wait()), ErrorKind::HostUnreachable);
    assert_eq!(now() - start, 3 * SECOND);
    let (near, far) = pair(&other);
    assert_eq!((near.local_addr()?, near.peer_addr()?), (far.peer_addr()?, far.local_addr()?));
    assert_eq!((near.local_addr()?.ip(), far.local_addr()?.ip()), (Host::current().ip(), other.ip()));
    Ok(())
}

#[hueless::test(simulate_network = true)]
fn ipv6_works_between_hosts_and_takes_ipv4_in_its_own_form() -> io::Result<()> {
    let [a, b] = [1, 2].map(|last| Host::with_ip(&format!("six{last}"), [0xfd00, 0, 0, 0, 0, 0, 0, last]));
    b.start(echo_server);
    assert_eq!(a.go(|| echo(&TcpStream::connect("six2:7").wait()?, b"hi")).wait()??, b"hi");
    let listener = TcpListener::bind("[::]:80").wait()?;
    let _client = TcpStream::connect("127.0.0.1:80").wait()?;
    assert_eq!(listener.accept().wait()?.1.ip(), Ipv4Addr::LOCALHOST.to_ipv6_mapped());
    let socket = UdpSocket::bind("[::]:53").wait()?;
    socket.send_to(b"hi", "[::1]:53").wait()?;
    assert_eq!(socket.recv_from(&mut [0; 2]).wait()?, (2, SocketAddr::from((Ipv6Addr::LOCALHOST, 53))));
    Ok(())
}

#[hueless::test(simulate_network = true)]
fn broadcasts_reach_every_host_and_multicasts_those_that_joined() -> io::Result<()> {
    let bind = |name| Host::new(name).spawn(UdpSocket::bind("0.0.0.0:9")).wait().unwrap().unwrap();
    let (sender, sockets) = (UdpSocket::bind("0.0.0.0:0").wait()?, ["a", "b"].map(bind));
    let reached = |ip: Ipv4Addr| {
        sender.send_to(b"!", (ip, 9)).wait()?;
        io::Result::Ok(sockets.each_ref().map(|socket| timeout(SECOND, socket.recv(&mut [0])).wait().is_ok()))
    };
    assert_eq!(kind_of(reached(Ipv4Addr::BROADCAST)), ErrorKind::PermissionDenied);
    sender.set_broadcast(true)?;
    assert_eq!(reached(Ipv4Addr::BROADCAST)?, [true, true]);
    let group = Ipv4Addr::new(239, 1, 1, 1);
    sockets[1].join_multicast_v4(&group, &Ipv4Addr::UNSPECIFIED)?;
    assert_eq!(reached(group)?, [false, true]);
    sockets[1].leave_multicast_v4(&group, &Ipv4Addr::UNSPECIFIED)?;
    assert_eq!(reached(group)?, [false, false]);
    Ok(())
}

#[hueless::test(simulate_network = true)]
fn options_are_kept_and_only_into_std_is_refused() -> io::Result<()> {
    let (near, mut far) = pair(&Host::current());
    near.set_nodelay(true)?;
    near.set_ttl(9)?;
    socket2::SockRef::from(&near).set_keepalive(true)?;
    let mut clone = near.try_clone()?;
    assert!(clone.nodelay()? && clone.ttl()? == 9 && socket2::SockRef::from(&clone).keepalive()?);
    assert_eq!(kind_of(near.into_std()), ErrorKind::Unsupported);
    clone.write_all(b"!")?;
    assert_eq!(far.read(&mut [0; 2])?, 1);
    Ok(())
}

#[hueless::test(simulate_network = true, seeds = 3)]
fn the_pool_and_a_tasks_own_thread_are_on_it_too() -> io::Result<()> {
    echo_host("echo");
    sleep(MS).wait()?;
    let call = || echo(&TcpStream::connect("echo:7").wait()?, b"hi");
    assert_eq!(hueless::blocking(call)?, b"hi");
    assert_eq!(hueless::spawn_thread(call).wait()??, b"hi");
    Ok(())
}
