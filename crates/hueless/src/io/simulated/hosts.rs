//! The hosts' names and addresses, and the routes between them.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use rustix::io::Errno;

/// Counts hosts in the order that they were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct HostId(usize);

#[derive(Default)]
pub(super) struct Hosts(Vec<Host>);

struct Host {
    name: String,
    ip: IpAddr,
    crashes: u64,
}

/// No address in it is unspecified, or an IPv4 address in IPv6's form.
#[derive(Clone, Copy)]
pub(super) struct Route {
    pub(super) source: IpAddr,
    pub(super) destination: SocketAddr,
    /// `None` if no host has that address.
    pub(super) host: Option<HostId>,
}

impl Hosts {
    /// With no `ip`, it gets the first free address from 10.0.0.1.
    pub(super) fn add(&mut self, name: &str, ip: Option<IpAddr>) -> Result<(HostId, IpAddr), String> {
        let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-._".contains(letter);
        if name.is_empty() || name.ends_with('.') || !name.chars().all(is_allowed) {
            return Err(format!("{name:?} is no host name: use letters, digits, `-`, `_` and inner dots"));
        }
        if name.parse::<IpAddr>().is_ok() {
            return Err(format!("{name:?} is an address: give it to `Host::with_ip`, with a name"));
        }
        if self.resolve(name).is_some() {
            return Err(format!("there is a host named {name:?} already"));
        }
        let ip = ip.map_or_else(|| self.free_ip(), |ip| ip.to_canonical());
        if ip.is_loopback() || ip.is_unspecified() || is_group(ip) {
            return Err(format!("{ip} cannot be a host's address: choose one such as 10.0.1.1"));
        }
        if let Some(owner) = self.find(ip) {
            return Err(format!("{ip} is the address of the host {:?} already", self.name(owner)));
        }
        self.0.push(Host { name: name.to_owned(), ip, crashes: 0 });
        Ok((HostId(self.0.len() - 1), ip))
    }

    fn free_ip(&self) -> IpAddr {
        let first = Ipv4Addr::new(10, 0, 0, 1).to_bits();
        let mut ips = (first..).map(|bits| Ipv4Addr::from_bits(bits).into());
        ips.find(|&ip| self.find(ip).is_none()).expect("there are more addresses than hosts")
    }

    fn find(&self, ip: IpAddr) -> Option<HostId> {
        self.0.iter().position(|host| host.ip == ip).map(HostId)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = HostId> + use<> {
        (0..self.0.len()).map(HostId)
    }

    pub(super) fn name(&self, host: HostId) -> &str {
        &self.0[host.0].name
    }

    pub(super) fn crashes(&self, host: HostId) -> u64 {
        self.0[host.0].crashes
    }

    pub(super) fn count_crash(&mut self, host: HostId) {
        self.0[host.0].crashes += 1;
    }

    pub(super) fn resolve(&self, name: &str) -> Option<Vec<IpAddr>> {
        let name = name.strip_suffix('.').unwrap_or(name);
        if name.eq_ignore_ascii_case("localhost") {
            return Some(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
        }
        self.0.iter().find(|host| host.name.eq_ignore_ascii_case(name)).map(|host| vec![host.ip])
    }

    pub(super) fn may_bind(&self, host: HostId, ip: IpAddr) -> bool {
        let ip = ip.to_canonical();
        ip.is_unspecified() || ip.is_loopback() || ip == self.0[host.0].ip
    }

    pub(super) fn route(&self, from: HostId, to: SocketAddr) -> Result<Route, Errno> {
        let (own, ip) = (self.0[from.0].ip, to.ip().to_canonical());
        let loopback = if ip.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() };
        let (source, ip, host) = match ip {
            _ if ip.is_unspecified() => (loopback, loopback, Some(from)),
            _ if ip.is_loopback() => (loopback, ip, Some(from)),
            _ if ip.is_ipv4() != own.is_ipv4() => return Err(Errno::NETUNREACH),
            _ => (own, ip, self.find(ip)),
        };
        Ok(Route { source, destination: SocketAddr::new(ip, to.port()), host })
    }
}

/// Whether it stands for many hosts.
pub(super) fn is_group(ip: IpAddr) -> bool {
    ip.is_multicast() || ip == Ipv4Addr::BROADCAST
}

/// `address` as a socket that is bound to `local` shows it. An IPv6 socket shows IPv4 addresses in its own form.
pub(super) fn as_seen_from(local: SocketAddr, address: SocketAddr) -> SocketAddr {
    match address {
        SocketAddr::V4(v4) if local.is_ipv6() => (v4.ip().to_ipv6_mapped(), v4.port()).into(),
        _ => address,
    }
}
