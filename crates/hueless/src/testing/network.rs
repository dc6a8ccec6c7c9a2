//! How a test sets the faults of its simulated network.

use std::fmt;
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use super::Host;
use super::background::Background;
use super::host::Machine;
use super::simulation::Simulation;
use crate::driver::ManualClock;
use crate::io::simulated::{self, HostId, Process};
use crate::sys::Lock;

/// The test's [simulated network](super::Test::simulate_network).
///
/// # Panics
/// Outside a test that has one.
#[track_caller]
pub fn network() -> Network {
    Network::current("testing::network")
}

/// The faults of a simulated network. Get it from [`network`].
///
/// At first there are none. A rate is a probability from 0 to 1, and the seed decides each case. A setting applies
/// to what is sent from then on.
///
/// ```
/// use hueless::net::{TcpListener, TcpStream};
/// use hueless::{prelude::*, testing::{self, Host, Test}, time::timeout};
/// use std::time::Duration;
///
/// Test::new().simulate_network(true).check(|| {
///     let (network, client) = (testing::network(), Host::new("client"));
///     let _listener = TcpListener::bind("0.0.0.0:80").wait().unwrap();
///     network.partition([&client], [&Host::current()]);
///     let mut connecting = client.spawn(TcpStream::connect("test:80"));
///     assert!(timeout(Duration::from_secs(60), &mut connecting).wait().is_err());
///     network.repair_all();
///     assert!(connecting.wait().unwrap().is_ok());
/// })?;
/// # Ok::<(), testing::Failure>(())
/// ```
///
/// # Panics
/// Each method panics on a rate outside 0 to 1, a range that is empty, or a host of another test.
#[derive(Clone)]
pub struct Network(Arc<Shared>);

struct Shared {
    wires: Arc<simulated::Network>,
    background: Arc<Background>,
    /// The body's is the first.
    machines: Lock<Vec<Arc<Machine>>>,
}

impl Network {
    /// How long each packet takes. Datagrams can overtake each other by as much as the range is wide.
    ///
    /// The default is 1 to 5 ms between hosts, and no time within one. This sets both.
    #[track_caller]
    pub fn set_latency(&self, latency: RangeInclusive<Duration>) -> &Self {
        let latency = checked_range(latency);
        self.wires().set_faults(|faults| faults.latency = Some(latency));
        self
    }

    /// The latency between two hosts, in both directions. It wins over [`set_latency`](Self::set_latency).
    #[track_caller]
    pub fn set_link_latency(&self, a: &Host, b: &Host, latency: RangeInclusive<Duration>) -> &Self {
        let (a, b, latency) = (self.id_of(a), self.id_of(b), checked_range(latency));
        let links = [((a, b), latency.clone()), ((b, a), latency)];
        self.wires().set_faults(|faults| faults.link_latencies.extend(links));
        self
    }

    /// How many bytes a new connection holds in each direction before a write waits. The default is 256 KiB.
    ///
    /// A UDP socket drops what arrives while it holds that much, counting 768 bytes more for each datagram.
    ///
    /// # Panics
    /// If `bytes` is zero.
    #[track_caller]
    pub fn set_buffer_size(&self, bytes: usize) -> &Self {
        assert!(bytes > 0, "hueless: a simulated socket's buffer must hold 1 byte or more");
        self.wires().set_faults(|faults| faults.buffer_size = bytes);
        self
    }

    /// How often a TCP read or write moves fewer bytes than it could.
    #[track_caller]
    pub fn set_short_io_rate(&self, rate: f64) -> &Self {
        let rate = checked_rate(rate);
        self.wires().set_faults(|faults| faults.short_io_rate = rate);
        self
    }

    /// How often a TCP write resets its connection. The write succeeds, and its bytes are lost.
    #[track_caller]
    pub fn set_reset_rate(&self, rate: f64) -> &Self {
        let rate = checked_rate(rate);
        self.wires().set_faults(|faults| faults.reset_rate = rate);
        self
    }

    /// How often a datagram is lost.
    #[track_caller]
    pub fn set_loss_rate(&self, rate: f64) -> &Self {
        let rate = checked_rate(rate);
        self.wires().set_faults(|faults| faults.loss_rate = rate);
        self
    }

    /// How often a datagram arrives twice.
    #[track_caller]
    pub fn set_duplicate_rate(&self, rate: f64) -> &Self {
        let rate = checked_rate(rate);
        self.wires().set_faults(|faults| faults.duplicate_rate = rate);
        self
    }

    /// How often a packet finds its two hosts newly partitioned, and for how long they stay so.
    #[track_caller]
    pub fn set_partition_rate(&self, rate: f64, length: RangeInclusive<Duration>) -> &Self {
        let partitions = Some((checked_rate(rate), checked_range(length)));
        self.wires().set_faults(|faults| faults.partitions = partitions);
        self
    }

    /// Cuts each link between a host of one side and a host of the other, until it is repaired.
    ///
    /// Datagrams are lost. What TCP sends waits for the repair, and fails with `TimedOut` as on Linux: a connect
    /// after 127 s, and a connection with data to deliver after 924 s. An idle connection notices nothing.
    ///
    /// # Panics
    /// If a host is on both sides.
    #[track_caller]
    pub fn partition<'a>(
        &self,
        side: impl IntoIterator<Item = &'a Host>,
        other_side: impl IntoIterator<Item = &'a Host>,
    ) {
        let other_side = Vec::from_iter(other_side);
        for a in side {
            for b in &other_side {
                self.partition_one_way(a, b);
                self.partition_one_way(b, a);
            }
        }
    }

    /// Cuts only the direction from `from` to `to`.
    ///
    /// # Panics
    /// If they are the same host.
    #[track_caller]
    pub fn partition_one_way(&self, from: &Host, to: &Host) {
        let (name, from, to) = (from.name(), self.id_of(from), self.id_of(to));
        assert!(from != to, "hueless: the host {name:?} cannot be partitioned from itself");
        self.wires().cut(from, to);
    }

    /// Ends any partition between two hosts. What TCP has held back arrives at once.
    #[track_caller]
    pub fn repair(&self, a: &Host, b: &Host) {
        let (a, b) = (self.id_of(a), self.id_of(b));
        self.wires().repair(|link| link == (a, b) || link == (b, a));
    }

    /// Ends every partition.
    pub fn repair_all(&self) {
        self.wires().repair(|_| true);
    }

    /// Resets both ends of every TCP connection between two hosts, which may be the same.
    #[track_caller]
    pub fn reset_connections(&self, a: &Host, b: &Host) {
        self.wires().reset_connections(self.id_of(a), self.id_of(b));
    }
}

impl Network {
    pub(super) fn new(seed: u64, clock: ManualClock, background: Arc<Background>) -> Self {
        let wires = simulated::Network::new(seed, clock);
        let network = Self(Arc::new(Shared { wires, background, machines: Lock::default() }));
        network.add_host("test", None);
        network
    }

    #[track_caller]
    pub(super) fn current(function: &str) -> Self {
        let Some(network) = Simulation::current().and_then(|simulation| simulation.network.clone()) else {
            panic!("hueless: `{function}` works only in the tasks of a test with `simulate_network = true`");
        };
        network
    }

    pub(super) fn wires(&self) -> &Arc<simulated::Network> {
        &self.0.wires
    }

    pub(super) fn background(&self) -> &Background {
        &self.0.background
    }

    #[track_caller]
    pub(super) fn add_host(&self, name: &str, ip: Option<IpAddr>) -> Host {
        let (id, ip) = match self.wires().add_host(name, ip) {
            Ok(added) => added,
            Err(error) => panic!("hueless: {error}"),
        };
        let machine = Arc::new(Machine::new(name, ip, Process::new(self.wires().clone(), id)));
        self.0.machines.lock().push(machine.clone());
        Host { network: self.clone(), machine }
    }

    fn hosts(&self) -> Vec<Host> {
        let machines = self.0.machines.lock().clone();
        machines.into_iter().map(|machine| Host { network: self.clone(), machine }).collect()
    }

    fn bodys_host(&self) -> HostId {
        self.0.machines.lock()[0].id
    }

    pub(super) fn is_bodys(&self, host: HostId) -> bool {
        host == self.bodys_host()
    }

    pub(super) fn current_host(&self) -> Host {
        let id = Process::current().map_or_else(|| self.bodys_host(), |process| process.host);
        self.hosts().into_iter().find(|host| host.machine.id == id).expect("every process is on a host")
    }

    pub(super) fn run_body<R>(&self, body: impl FnOnce() -> R) -> R {
        Process::new(self.wires().clone(), self.bodys_host()).enter(body)
    }

    pub(super) fn stop_hosts(&self) {
        self.hosts().iter().for_each(Host::stop);
    }

    pub(super) fn forget_programs(&self) {
        self.hosts().iter().for_each(|host| host.machine.forget_programs());
    }

    #[track_caller]
    pub(super) fn id_of(&self, host: &Host) -> HostId {
        let is_ours = Arc::ptr_eq(&self.0, &host.network.0);
        assert!(is_ours, "hueless: the host {:?} is of another test, or another seed", host.name());
        host.machine.id
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Network").field("hosts", &self.hosts()).finish_non_exhaustive()
    }
}

#[track_caller]
fn checked_rate(rate: f64) -> f64 {
    assert!((0.0..=1.0).contains(&rate), "hueless: a rate must be from 0 to 1, and {rate} is not");
    rate
}

#[track_caller]
fn checked_range(range: RangeInclusive<Duration>) -> RangeInclusive<Duration> {
    assert!(!range.is_empty(), "hueless: the range {range:?} is empty: put the shorter time first");
    range
}
