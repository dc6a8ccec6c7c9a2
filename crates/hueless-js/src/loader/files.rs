//! The files as a script's resolver sees them: what was not granted is not there.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use oxc_resolver::{FileMetadata, FileSystem, FileSystemOs, ResolveError};
use rustix::fs::{FileType, Mode, OFlags};

use crate::host::{self, Access, Target};

/// Only for an engine's thread.
pub(super) struct GrantedFiles(FileSystemOs);

fn require(path: &Path, access: Access) -> io::Result<Target> {
    host::granted(path, access).ok_or_else(|| io::ErrorKind::NotFound.into())
}

/// Reads a whole file, unless it is larger than the engine's memory limit.
pub(super) fn read(target: &Target) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (target.open(OFlags::RDONLY, Mode::empty())?, Vec::new());
    if host::memory_limit().is_some_and(|limit| file.metadata().is_ok_and(|it| it.len() > limit as u64)) {
        return Err(io::Error::other("it is larger than the memory limit"));
    }
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl FileSystem for GrantedFiles {
    fn new() -> Self {
        Self(FileSystemOs::new())
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        read(&require(path, Access::Read)?)
    }

    fn read_to_string(&self, path: &Path) -> io::Result<String> {
        String::from_utf8(self.read(path)?).map_err(io::Error::other)
    }

    fn metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        let kind = FileType::from_raw_mode(require(path, Access::KnowOf)?.status()?.st_mode);
        Ok(FileMetadata::new(kind.is_file(), kind.is_dir(), false))
    }

    fn symlink_metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        require(path, Access::KnowOf)?;
        self.0.symlink_metadata(path)
    }

    fn read_link(&self, path: &Path) -> Result<PathBuf, ResolveError> {
        require(path, Access::KnowOf)?;
        self.0.read_link(path)
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        require(path, Access::KnowOf)?;
        self.0.canonicalize(path)
    }
}
