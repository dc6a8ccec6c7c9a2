//! Which socket has which address, in one protocol.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::ops::Range;

use rustix::io::Errno;

use super::{HostId, SocketId};

/// Linux's `ip_local_port_range`.
const EPHEMERAL: Range<u16> = 32768..61000;

#[derive(Default)]
pub(super) struct Ports {
    bound: BTreeMap<(HostId, u16), Vec<(IpAddr, SocketId)>>,
    /// Ports are given out in a cycle, so that a late packet seldom finds a new socket at its port.
    ephemeral_tried: usize,
}

impl Ports {
    /// Port 0 asks for any free port.
    pub(super) fn bind(
        &mut self,
        host: HostId,
        mut address: SocketAddr,
        socket: SocketId,
    ) -> Result<SocketAddr, Errno> {
        let ip = address.ip().to_canonical();
        let is_free = |port: &u16| {
            let mut others = self.bound.get(&(host, *port)).into_iter().flatten();
            others.all(|&(other, _)| !covers(ip, other) && !covers(other, ip))
        };
        let next_ephemeral = |_| {
            self.ephemeral_tried += 1;
            EPHEMERAL.start + ((self.ephemeral_tried - 1) % EPHEMERAL.len()) as u16
        };
        let port = match address.port() {
            0 => EPHEMERAL.map(next_ephemeral).find(is_free),
            port => Some(port).filter(is_free),
        };
        address.set_port(port.ok_or(Errno::ADDRINUSE)?);
        self.bound.entry((host, address.port())).or_default().push((ip, socket));
        Ok(address)
    }

    /// The socket that gets what is sent to `address`.
    pub(super) fn find(&self, host: HostId, address: SocketAddr) -> Option<SocketId> {
        let sockets = self.bound.get(&(host, address.port()))?;
        sockets.iter().find(|&&(ip, _)| covers(ip, address.ip())).map(|&(_, socket)| socket)
    }

    /// It does nothing unless `socket` has the port.
    pub(super) fn release(&mut self, host: HostId, port: u16, socket: SocketId) {
        if let Some(sockets) = self.bound.get_mut(&(host, port)) {
            sockets.retain(|&(_, other)| other != socket);
            if sockets.is_empty() {
                self.bound.remove(&(host, port));
            }
        }
    }
}

/// A socket that is bound to `::` takes IPv4 too.
pub(super) fn covers(bound: IpAddr, ip: IpAddr) -> bool {
    bound == ip || (bound.is_unspecified() && (bound.is_ipv6() || ip.is_ipv4()))
}
