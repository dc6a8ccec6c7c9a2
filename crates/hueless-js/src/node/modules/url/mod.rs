//! Addresses and their queries, as the URL standard reads them.

use rquickjs::{Ctx, Object, Result};
use url::{Url, form_urlencoded, quirks};

use super::raw::Text;

pub(super) fn binding<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    super::functions!(ctx,
        "change" => change,
        "href" => |Text(input), base| parse(&input, base).map(String::from),
        "parse" => |Text(input), base| parse(&input, base).as_ref().map(parts),
        "parseQuery" => parse_query,
        "toAscii" => |Text(domain)| quirks::domain_to_ascii(&domain),
        "toUnicode" => |Text(domain)| quirks::domain_to_unicode(&domain),
        "writeQuery" => write_query,
    )
}

fn parse(input: &str, base: Option<Text>) -> Option<Url> {
    match base {
        Some(Text(base)) => Url::parse(&base).ok()?.join(input).ok(),
        None => Url::parse(input).ok(),
    }
}

/// In the order of `PARTS` in url.js.
fn parts(url: &Url) -> Vec<String> {
    use quirks::*;
    let rest = [protocol, username, password, host, hostname, port, pathname, search, hash];
    [href(url).to_owned(), origin(url)].into_iter().chain(rest.map(|part| part(url).to_owned())).collect()
}

/// The standard has a setter leave the address as it is when the value does not fit.
fn change(href: String, part: String, Text(value): Text) -> Option<Vec<String>> {
    let url = &mut Url::parse(&href).ok()?;
    match &*part {
        "protocol" => _ = quirks::set_protocol(url, &value),
        "username" => _ = quirks::set_username(url, &value),
        "password" => _ = quirks::set_password(url, &value),
        "host" => _ = quirks::set_host(url, &value),
        "hostname" => _ = quirks::set_hostname(url, &value),
        "port" => _ = quirks::set_port(url, &value),
        "pathname" => quirks::set_pathname(url, &value),
        "search" => quirks::set_search(url, &value),
        "hash" => quirks::set_hash(url, &value),
        _ => return None,
    }
    Some(parts(url))
}

fn parse_query(Text(query): Text) -> Vec<Vec<String>> {
    form_urlencoded::parse(query.as_bytes()).map(|(name, value)| vec![name.into(), value.into()]).collect()
}

fn write_query(pairs: Vec<rquickjs::convert::List<(String, String)>>) -> String {
    form_urlencoded::Serializer::new(String::new())
        .extend_pairs(pairs.into_iter().map(|pair| pair.0))
        .finish()
}
