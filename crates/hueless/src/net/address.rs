//! The forms that an address may take.

use std::iter::Chain;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};
use std::{io, option, vec};

/// An address, several addresses, or a host name and a port.
///
/// It is implemented for the same types as [`std::net::ToSocketAddrs`], whose look-up would block the
/// thread. It is sealed.
pub trait ToSocketAddrs: Sealed {}

pub trait Sealed {
    fn target(&self) -> io::Result<Target>;
}

#[derive(Debug)]
pub enum Target {
    Known(Addresses),
    Named(String, u16),
}

/// One address needs no allocation, which matters to a datagram that is sent to it.
pub type Addresses = Chain<option::IntoIter<SocketAddr>, vec::IntoIter<SocketAddr>>;

fn one(address: impl Into<SocketAddr>) -> Target {
    Target::Known(Some(address.into()).into_iter().chain(Vec::new()))
}

pub(super) fn several(addresses: Vec<SocketAddr>) -> Addresses {
    None.into_iter().chain(addresses)
}

macro_rules! forms {
    ($($($type:ty),+ => |$value:ident| $target:expr;)*) => {$($(
        impl ToSocketAddrs for $type {}

        impl Sealed for $type {
            fn target(&self) -> io::Result<Target> {
                let $value = self;
                $target
            }
        }
    )+)*};
}

forms! {
    SocketAddr, SocketAddrV4, SocketAddrV6, (IpAddr, u16), (Ipv4Addr, u16), (Ipv6Addr, u16)
        => |address| Ok(one(*address));
    [SocketAddr], Vec<SocketAddr> => |addresses| Ok(Target::Known(several(addresses.to_vec())));
    (&str, u16) => |pair| Ok(host_and_port(pair.0, pair.1));
    (String, u16) => |pair| Ok(host_and_port(&pair.0, pair.1));
    str, String => |text| parse(text);
}

impl<T: ToSocketAddrs + ?Sized> ToSocketAddrs for &T {}

impl<T: ToSocketAddrs + ?Sized> Sealed for &T {
    fn target(&self) -> io::Result<Target> {
        (**self).target()
    }
}

fn host_and_port(host: &str, port: u16) -> Target {
    match host.parse() {
        Ok(ip) => one(SocketAddr::new(ip, port)),
        Err(_) => Target::Named(host.to_owned(), port),
    }
}

fn parse(text: &str) -> io::Result<Target> {
    if let Ok(address) = text.parse::<SocketAddr>() {
        return Ok(one(address));
    }
    let parts = text.rsplit_once(':').and_then(|(host, port)| Some(host_and_port(host, port.parse().ok()?)));
    parts.ok_or_else(|| {
        io::Error::new(io::ErrorKind::InvalidInput, format!("{text:?} is not of the form host:port"))
    })
}
