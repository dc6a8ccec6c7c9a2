//! Where a path leads, and opening that with no link followed.
//!
//! A grant is checked against a real path. Each directory of that path is then opened beneath the handle of the one
//! before, so no spelling leads elsewhere, and nor does a link that is made after the check.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::path::{self, Component, Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, Stat, openat};

/// Linux's limits, which also bound the work for one path.
pub(crate) const LONGEST_PATH: usize = 4095;
const MOST_LINKS: usize = 40;

/// Unlike reading a directory, this needs only the right to search it.
#[cfg(target_os = "linux")]
const SEARCH: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const SEARCH: OFlags = OFlags::from_bits_retain(libc::O_SEARCH as u32);

/// Where `path` leads through any links, even if its last parts are yet to be made. `may_leave` is asked about each
/// directory that a `..` of the path climbs out of.
pub(super) fn real_path(path: &Path, may_leave: &dyn Fn(&Path) -> bool) -> Option<PathBuf> {
    let path = path::absolute(path).ok().filter(|path| path.as_os_str().len() <= LONGEST_PATH)?;
    let mut real = PathBuf::new();
    follow(&mut real, &path, may_leave, &mut 0)?;
    Some(real)
}

fn follow(
    real: &mut PathBuf,
    path: &Path,
    may_leave: &dyn Fn(&Path) -> bool,
    links: &mut usize,
) -> Option<()> {
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if may_leave(real) && real.is_dir() => _ = real.pop(),
            Component::ParentDir => return None,
            _ => {
                real.push(part);
                if let Ok(target) = fs::read_link(&*real) {
                    *links = Some(*links + 1).filter(|&links| links <= MOST_LINKS)?;
                    real.pop();
                    follow(real, &target, &|_| true, links)?;
                }
            }
        }
    }
    Some(())
}

/// A path that a script may use.
pub(crate) enum Target {
    /// A program's, which may lead anywhere.
    Anywhere(PathBuf),
    /// A real path, which has been checked against the grants.
    Granted(PathBuf),
}

impl Target {
    pub(crate) fn path(&self) -> &Path {
        let (Self::Anywhere(path) | Self::Granted(path)) = self;
        path
    }

    pub(crate) fn open(&self, flags: OFlags, mode: Mode) -> io::Result<File> {
        let flags = flags | OFlags::CLOEXEC;
        let opened = match self {
            Self::Anywhere(path) => rustix::io::retry_on_intr(|| openat(CWD, path, flags, mode)),
            Self::Granted(real) => {
                let (directory, name) = directory_and_name(real)?;
                rustix::io::retry_on_intr(|| openat(&directory, name, flags | OFlags::NOFOLLOW, mode))
            }
        };
        Ok(opened?.into())
    }

    pub(crate) fn status(&self) -> io::Result<Stat> {
        Ok(match self {
            Self::Anywhere(path) => rustix::fs::stat(path)?,
            Self::Granted(real) => {
                let (directory, name) = directory_and_name(real)?;
                rustix::fs::statat(directory, name, AtFlags::SYMLINK_NOFOLLOW)?
            }
        })
    }
}

fn directory_and_name(real: &Path) -> io::Result<(OwnedFd, &Path)> {
    let flags = SEARCH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let mut directory = openat(CWD, "/", flags, Mode::empty())?;
    for name in real.parent().into_iter().flat_map(|parent| parent.iter().skip(1)) {
        directory = openat(&directory, name, flags, Mode::empty())?;
    }
    Ok((directory, real.file_name().map_or(Path::new("."), Path::new)))
}
