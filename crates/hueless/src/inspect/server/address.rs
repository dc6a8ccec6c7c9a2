//! Where an inspector listens, and how that is written.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Address {
    Socket(PathBuf),
    Loopback(SocketAddr),
}

impl Address {
    /// Completes "it must be".
    pub(crate) const RULE: &str = "a socket's path such as ./app.sock, a port such as 6060, a loopback \
        address such as 127.0.0.1:6060, or `off`. The inspector asks for no password, so it takes no \
        address that another machine can reach";

    /// `None` if it breaks the rule.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let socket = |path: &str| {
            let is_whole = !path.is_empty() && !path.contains(['\0', char::REPLACEMENT_CHARACTER]);
            is_whole.then(|| Self::Socket(path.replace("{pid}", &std::process::id().to_string()).into()))
        };
        if let Some(path) = text.strip_prefix("unix://").or_else(|| text.strip_prefix("unix:")) {
            socket(path)
        } else if let Some((scheme, rest)) = text.split_once("://") {
            Self::loopback(rest.trim_end_matches('/')).filter(|_| scheme.eq_ignore_ascii_case("http"))
        } else if text.contains('/') || text.ends_with(".sock") {
            socket(text)
        } else {
            // Whoever writes 1 means "on", and no port.
            Self::loopback(text).filter(|_| text != "1")
        }
    }

    fn loopback(text: &str) -> Option<Self> {
        let (host, port) = text.rsplit_once(':').unwrap_or(("", text));
        let host = if host.is_empty() { Ipv4Addr::LOCALHOST.into() } else { loopback_host(host)? };
        Some(Self::Loopback(SocketAddr::new(host, port.parse().ok()?)))
    }

    pub(crate) fn leaves_port_open(&self) -> bool {
        matches!(self, Self::Loopback(address) if address.port() == 0)
    }
}

/// No name is looked up: whoever owns one can point it at loopback.
pub(super) fn loopback_host(host: &str) -> Option<IpAddr> {
    let address: IpAddr = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(inside) => IpAddr::V6(inside.parse().ok()?),
        None if host.eq_ignore_ascii_case("localhost") => Ipv4Addr::LOCALHOST.into(),
        None => IpAddr::V4(host.parse().ok()?),
    };
    address.is_loopback().then_some(address)
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Socket(path) => path.display().fmt(f),
            Self::Loopback(address) => address.fmt(f),
        }
    }
}
