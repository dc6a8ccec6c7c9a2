//! Where a request goes, and making a connection to there.

use std::time::Duration;

use futures_io::{AsyncRead, AsyncWrite};
use hueless::compat::hyper::Io;
use hyper::client::conn::http1::{Builder, Connection, SendRequest};
use url::{Host, Url};

use super::super::failure::Failure;
use super::super::http::{LARGEST_HEAD, look_up, reach};
use super::upload::Outflow;
use super::{Outcome, explain, tls};

/// For the look-up and both handshakes together, as in Node.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// hyper sets room aside for this many at each response. Sites that set many cookies pass its default of 100.
const MOST_HEADERS: usize = 256;

/// The ports of other protocols, which the Fetch standard keeps requests from. Sorted.
const BAD_PORTS: &[u16] = &[
    1, 7, 9, 11, 13, 15, 17, 19, 20, 21, 22, 23, 25, 37, 42, 43, 53, 69, 77, 79, 87, 95, 101, 102, 103, 104,
    109, 110, 111, 113, 115, 117, 119, 123, 135, 137, 139, 143, 161, 179, 389, 427, 465, 512, 513, 514, 515,
    526, 530, 531, 532, 540, 548, 554, 556, 563, 587, 601, 636, 989, 990, 993, 995, 1719, 1720, 1723, 2049,
    3659, 4045, 4190, 5060, 5061, 6000, 6566, 6665, 6666, 6667, 6668, 6669, 6679, 6697, 10080,
];

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Origin {
    is_secure: bool,
    /// An IPv6 address has no brackets here.
    pub(super) host: String,
    pub(super) port: u16,
}

impl Origin {
    pub(super) fn of(url: &Url) -> Outcome<Self> {
        let (Some(host), Some(port), "http" | "https") =
            (url.host(), url.port_or_known_default(), url.scheme())
        else {
            let message = format!("fetch takes http:, https: and data: addresses, not {}:", url.scheme());
            return Err(Failure::new("ERR_INVALID_URL_SCHEME", message));
        };
        if BAD_PORTS.binary_search(&port).is_ok() {
            let message = format!("bad port: {port} belongs to another protocol, so fetch does not use it");
            return Err(Failure::new("ERR_SOCKET_BAD_PORT", message));
        }
        let host = match host {
            Host::Ipv6(address) => address.to_string(),
            other => other.to_string(),
        };
        Ok(Self { is_secure: url.scheme() == "https", host, port })
    }
}

pub(super) trait Transport: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Transport for T {}

pub(super) type Driver = Connection<Io<Box<dyn Transport>>, Outflow>;

pub(super) async fn connect(origin: &Origin) -> Outcome<(SendRequest<Outflow>, Driver)> {
    let transport = hueless::time::timeout(CONNECT_TIMEOUT, open(origin)).await.map_err(|_| {
        let message = format!("No connection to {}:{} within {CONNECT_TIMEOUT:?}", origin.host, origin.port);
        Failure::new("UND_ERR_CONNECT_TIMEOUT", message)
    })??;
    let mut builder = Builder::new();
    builder.max_header_size(LARGEST_HEAD).max_headers(MOST_HEADERS);
    builder.allow_obsolete_multiline_headers_in_responses(true);
    builder.handshake(Io::new(transport)).await.map_err(explain)
}

async fn open(origin: &Origin) -> Outcome<Box<dyn Transport>> {
    let (stream, _) = reach(look_up(origin.host.clone(), origin.port).await?).await?;
    // It fails only for a connection that has been reset, which the first read then tells.
    let _ = stream.set_nodelay(true);
    Ok(if origin.is_secure { Box::new(tls::secure(stream, &origin.host).await?) } else { Box::new(stream) })
}
