//! The files as a script's resolver sees them: what was not granted is not there.

use std::io;
use std::path::{Path, PathBuf};

use oxc_resolver::{FileMetadata, FileSystem, FileSystemOs, ResolveError};

use crate::host;

/// Only for an engine's thread.
pub(super) struct GrantedFiles(FileSystemOs);

fn require(is_allowed: bool) -> io::Result<()> {
    if is_allowed { Ok(()) } else { Err(io::ErrorKind::NotFound.into()) }
}

pub(super) fn fits_in_memory(path: &Path) -> bool {
    host::memory_limit().is_none_or(|limit| !path.metadata().is_ok_and(|it| it.len() > limit as u64))
}

impl FileSystem for GrantedFiles {
    fn new() -> Self {
        Self(FileSystemOs::new())
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        require(host::may_read(path) && fits_in_memory(path))?;
        self.0.read(path)
    }

    fn read_to_string(&self, path: &Path) -> io::Result<String> {
        String::from_utf8(self.read(path)?).map_err(io::Error::other)
    }

    fn metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        require(host::may_know_of(path))?;
        self.0.metadata(path)
    }

    fn symlink_metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        require(host::may_know_of(path))?;
        self.0.symlink_metadata(path)
    }

    fn read_link(&self, path: &Path) -> Result<PathBuf, ResolveError> {
        require(host::may_know_of(path))?;
        self.0.read_link(path)
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        require(host::may_know_of(path))?;
        self.0.canonicalize(path)
    }
}
