//! The files and addresses that a script may reach.

use std::net::IpAddr;
use std::path::{self, Path, PathBuf};

use rquickjs::Ctx;

use super::{current, throw};
use crate::{Error, ErrorKind};

#[derive(Debug, Default)]
pub(crate) struct Grants {
    read: Vec<PathBuf>,
    write: Vec<PathBuf>,
    /// With no port, any.
    net: Vec<(String, Option<u16>)>,
}

impl Grants {
    pub(crate) fn new(read: &[PathBuf], write: &[PathBuf], net: &[String]) -> Result<Self, Error> {
        let refuse = |message| Error::new(ErrorKind::Setup, message);
        let paths = |paths: &[PathBuf]| -> Result<_, Error> {
            let real = |path: &PathBuf| {
                real_path(path).ok_or_else(|| refuse(format!("cannot grant {path:?}: it leads nowhere")))
            };
            paths.iter().map(real).collect()
        };
        let address = |text: &String| {
            parse_address(text)
                .ok_or_else(|| refuse(format!("cannot grant {text:?}: write HOST or HOST:PORT")))
        };
        Ok(Self {
            read: paths(read)?,
            write: paths(write)?,
            net: net.iter().map(address).collect::<Result<_, _>>()?,
        })
    }
}

/// Where `path` leads through any links, even if its last parts are yet to be made.
fn real_path(path: &Path) -> Option<PathBuf> {
    let path = path::absolute(path).ok()?;
    // Not `exists`, which is false for a dangling link, through which a write would go.
    let present = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
    let mut real = present.canonicalize().ok()?;
    for part in path.strip_prefix(present).ok()?.components() {
        let path::Component::Normal(name) = part else { return None };
        real.push(name);
    }
    Some(real)
}

/// One spelling for each host.
fn normal_host(host: &str) -> String {
    let host = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
    host.parse::<IpAddr>().map_or_else(|_| host.to_ascii_lowercase(), |address| address.to_string())
}

fn parse_address(text: &str) -> Option<(String, Option<u16>)> {
    let is_address = |host: &str| normal_host(host).parse::<IpAddr>().is_ok();
    let text = text.trim();
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !is_address(text) => (host, Some(port.parse().ok()?)),
        _ => (text, None),
    };
    let is_name = !host.is_empty() && host.chars().all(|c| c.is_alphanumeric() || "-._".contains(c));
    (is_name || is_address(host)).then(|| (normal_host(host), port))
}

fn deny(ctx: &Ctx<'_>, what: &str) -> rquickjs::Error {
    throw(ctx, "ERR_ACCESS_DENIED", &format!("Access denied: this script was not allowed to {what}"))
}

/// Where `path` leads, if that is under one of the roots.
fn within(path: &Path, roots: fn(&Grants) -> &[PathBuf]) -> Option<PathBuf> {
    let host = current();
    if host.settings.is_program {
        return Some(path.to_owned());
    }
    // Whether `secret/../granted` works would tell whether `secret` exists.
    let mut climbed_from = path.ancestors().filter(|it| it.ends_with("..")).filter_map(Path::parent);
    if !climbed_from.all(|directory| may_know_of(&Path::new(".").join(directory))) {
        return None;
    }
    real_path(path).filter(|real| roots(&host.settings.grants).iter().any(|root| real.starts_with(root)))
}

pub(crate) fn may_read(path: &Path) -> bool {
    within(path, |grants| &grants.read).is_some()
}

/// Whether `path` is granted, or is on the way to a grant or to the working directory.
pub(crate) fn may_know_of(path: &Path) -> bool {
    let host = current();
    let Grants { read, write, .. } = &host.settings.grants;
    host.settings.is_program
        || real_path(path).is_some_and(|real| {
            read.iter().chain(write).any(|root| real.starts_with(root) || root.starts_with(&real))
                || std::env::current_dir().is_ok_and(|here| here.starts_with(&real))
        })
}

fn check_path(
    ctx: &Ctx<'_>,
    path: &Path,
    verb: &str,
    roots: fn(&Grants) -> &[PathBuf],
) -> rquickjs::Result<PathBuf> {
    let allowed = within(path, roots).filter(|_| !current().has_stopped());
    allowed.ok_or_else(|| deny(ctx, &format!("{verb} '{}'", path.display())))
}

/// The path to read in place of `path`.
pub(crate) fn check_read(ctx: &Ctx<'_>, path: &Path) -> rquickjs::Result<PathBuf> {
    check_path(ctx, path, "read", |grants| &grants.read)
}

/// The path to write in place of `path`.
pub(crate) fn check_write(ctx: &Ctx<'_>, path: &Path) -> rquickjs::Result<PathBuf> {
    check_path(ctx, path, "write", |grants| &grants.write)
}

/// For listening and for connecting. It goes by the name, so that a refusal makes no look-up.
pub(crate) fn check_net(ctx: &Ctx<'_>, name: &str, port: u16) -> rquickjs::Result<()> {
    let (host, wanted) = (current(), normal_host(name));
    let covers = |grant: &(String, Option<u16>)| grant.0 == wanted && grant.1.is_none_or(|only| only == port);
    if host.settings.is_program || host.settings.grants.net.iter().any(covers) {
        return Ok(());
    }
    Err(deny(ctx, &format!("use the network at {name}, port {port}")))
}
