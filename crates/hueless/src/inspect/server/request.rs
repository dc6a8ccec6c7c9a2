//! Reads the head of a request, and refuses those that a web page may have sent.

use super::address::loopback_host;
use super::response::{Delivery, Response, Status};

/// A browser sends `localhost` the cookies of every server that has run there.
pub(super) const MOST_BYTES: usize = 16 * 1024;
const MOST_HEADERS: usize = 64;

pub(super) struct Request {
    pub(super) target: String,
    pub(super) delivery: Delivery,
}

/// `None` if more is to come.
pub(super) fn parse(bytes: &[u8], is_tcp: bool) -> Option<Result<Request, Response>> {
    let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
    let mut head = httparse::Request::new(&mut headers);
    Some(match head.parse(bytes) {
        Ok(httparse::Status::Complete(_)) => check(&head, is_tcp),
        Ok(httparse::Status::Partial) if bytes.len() < MOST_BYTES => return None,
        Ok(httparse::Status::Partial) | Err(httparse::Error::TooManyHeaders) => {
            let limit = format!("a request can have {MOST_BYTES} bytes and {MOST_HEADERS} headers");
            Err(Response::refusal(Status::TooLarge, limit))
        }
        Err(error) => Err(Response::refusal(Status::BadRequest, format!("this is not HTTP/1: {error}"))),
    })
}

fn check(head: &httparse::Request<'_, '_>, is_tcp: bool) -> Result<Request, Response> {
    let values = |name: &'static str| {
        let named = head.headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name));
        named.map(|header| header.value)
    };
    if is_tcp {
        // A page whose name has been pointed at loopback could read the answers, but sends that name.
        if values("host").count() != 1 || !values("host").all(names_loopback) {
            return Err(Response::refusal(Status::Forbidden, "Host must be localhost or a loopback address"));
        }
        // Any other page could not read them, but could have the program take dumps without end.
        if values("origin").count() > 0 || values("sec-fetch-site").any(|site| site != b"none") {
            return Err(Response::refusal(Status::Forbidden, "the inspector does not answer web pages"));
        }
    }
    match (head.method, head.path) {
        (Some(method @ ("GET" | "HEAD")), Some(target)) => {
            let delivery = match (method, head.version) {
                ("HEAD", _) => Delivery::HeadOnly,
                (_, Some(0)) => Delivery::Plain,
                _ => Delivery::MayBeChunked,
            };
            Ok(Request { target: target.to_owned(), delivery })
        }
        _ => Err(Response::refusal(Status::WrongMethod, "the inspector is read-only: use GET")),
    }
}

/// Any port will do, since a tunnel changes it.
fn names_loopback(host: &[u8]) -> bool {
    let Ok(host) = str::from_utf8(host) else { return false };
    let with_port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    loopback_host(with_port.map_or(host, |(name, _)| name)).is_some()
}
