//! The files, addresses and programs that a script may reach.

use std::env;
use std::net::IpAddr;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};

use rquickjs::Ctx;

use super::target::{Target, real_path};
use super::{current, throw};
use crate::{Error, ErrorKind};

#[derive(Debug, Default)]
pub(crate) struct Grants {
    read: Vec<PathBuf>,
    write: Vec<PathBuf>,
    /// With no port, any.
    net: Vec<(String, Option<u16>)>,
    /// Each program as the embedder wrote it, and its absolute path.
    run: Vec<(PathBuf, PathBuf)>,
}

impl Grants {
    pub(crate) fn new(
        read: &[PathBuf],
        write: &[PathBuf],
        net: &[String],
        run: &[PathBuf],
    ) -> Result<Self, Error> {
        let refuse = |message| Error::new(ErrorKind::Setup, message);
        let paths = |paths: &[PathBuf]| -> Result<_, Error> {
            let real = |path: &PathBuf| {
                real_path(path, &|_| true)
                    .ok_or_else(|| refuse(format!("cannot grant {path:?}: it leads nowhere")))
            };
            paths.iter().map(real).collect()
        };
        let address = |text: &String| {
            parse_address(text)
                .ok_or_else(|| refuse(format!("cannot grant {text:?}: write HOST or HOST:PORT")))
        };
        let program = |name: &PathBuf| {
            let found = find_program(name).map(|path| (name.clone(), path));
            found.ok_or_else(|| refuse(format!("cannot grant {name:?}: there is no such program")))
        };
        Ok(Self {
            run: run.iter().map(program).collect::<Result<_, _>>()?,
            read: paths(read)?,
            write: paths(write)?,
            net: net.iter().map(address).collect::<Result<_, _>>()?,
        })
    }
}

/// A name is looked up once, in the host's `PATH`, so that no variable of the script's can lead it elsewhere.
fn find_program(name: &Path) -> Option<PathBuf> {
    let can_run =
        |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    let found = if name.as_os_str().as_encoded_bytes().contains(&b'/') {
        Some(name.to_owned()).filter(can_run)
    } else {
        env::split_paths(&env::var_os("PATH")?).map(|directory| directory.join(name)).find(can_run)
    };
    path::absolute(found?).ok()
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

pub(crate) fn deny(ctx: &Ctx<'_>, what: &str) -> rquickjs::Error {
    throw(ctx, "ERR_ACCESS_DENIED", &format!("Access denied: this script was not allowed to {what}"))
}

impl Grants {
    fn covers(&self, real: &Path, access: Access) -> bool {
        let is_under = |roots: &[PathBuf]| roots.iter().any(|root| real.starts_with(root));
        match access {
            Access::Read => is_under(&self.read),
            Access::Write => is_under(&self.write),
            Access::ReadAndWrite => is_under(&self.read) && is_under(&self.write),
            Access::KnowOf => {
                self.read
                    .iter()
                    .chain(&self.write)
                    .any(|root| real.starts_with(root) || root.starts_with(real))
                    || env::current_dir().is_ok_and(|here| here.starts_with(real))
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    ReadAndWrite,
    /// To learn whether it exists. That goes for whatever is on the way to a grant or to the working directory, too.
    KnowOf,
}

/// What to open in place of `path`, if the script may use it so.
pub(crate) fn granted(path: &Path, access: Access) -> Option<Target> {
    let host = current();
    if host.settings.is_program {
        return Some(Target::Anywhere(path.to_owned()));
    }
    let grants = &host.settings.grants;
    // Whether `secret/../granted` works would tell whether `secret` exists.
    let real = real_path(path, &|directory| grants.covers(directory, Access::KnowOf))?;
    grants.covers(&real, access).then_some(Target::Granted(real))
}

/// As [`granted`], but it throws.
pub(crate) fn check_path(ctx: &Ctx<'_>, path: &Path, access: Access) -> rquickjs::Result<Target> {
    let verb = if matches!(access, Access::Write | Access::ReadAndWrite) { "write" } else { "read" };
    let allowed = granted(path, access).filter(|_| !current().has_stopped());
    allowed.ok_or_else(|| deny(ctx, &format!("{verb} '{}'", path.display())))
}

/// What to start in place of `program`, if the script may.
pub(crate) fn check_run(ctx: &Ctx<'_>, program: &Path) -> rquickjs::Result<PathBuf> {
    let host = current();
    let allowed = if host.settings.is_program {
        Some(program.to_owned())
    } else {
        let grant = host.settings.grants.run.iter().find(|(name, path)| program == name || program == path);
        grant.map(|(_, path)| path.clone())
    };
    allowed.filter(|_| !host.has_stopped()).ok_or_else(|| deny(ctx, &format!("run '{}'", program.display())))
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
