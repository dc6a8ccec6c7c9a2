//! The calls that take paths.

use std::fs::{self, DirEntry, Metadata, Permissions};
use std::io;
use std::path::{Path, PathBuf};

use super::{change, inspect, store};

macro_rules! calls {
    ($($(#[$doc:meta])+ $how:ident $name:ident($($path:ident),+) -> $output:ty;)*) => {$(
        $(#[$doc])+
        ///
        #[doc = concat!("See [`std::fs::", stringify!($name), "`].")]
        #[track_caller]
        pub fn $name($($path: impl AsRef<Path>),+) -> impl Future<Output = io::Result<$output>> + Send {
            $(let $path = $path.as_ref().to_owned();)+
            $how(move || fs::$name($($path),+))
        }
    )*};
}

calls! {
    /// Reads a whole file.
    inspect read(path) -> Vec<u8>;
    /// Reads a whole file of UTF-8.
    inspect read_to_string(path) -> String;
    /// Describes what a path leads to.
    inspect metadata(path) -> Metadata;
    /// Describes a path, without following a last link.
    inspect symlink_metadata(path) -> Metadata;
    /// Whether a path leads to anything.
    inspect exists(path) -> bool;
    /// The absolute form of a path, with every link followed.
    inspect canonicalize(path) -> PathBuf;
    /// Where a symbolic link points.
    inspect read_link(path) -> PathBuf;
    /// Copies a file and its permissions, and returns its length.
    change copy(from, to) -> u64;
    /// Moves a file or a directory, replacing what was there.
    change rename(from, to) -> ();
    /// Gives a file another name.
    change hard_link(original, link) -> ();
    /// Removes a file.
    change remove_file(path) -> ();
    /// Makes a directory.
    change create_dir(path) -> ();
    /// Makes a directory, and those above it that are missing.
    change create_dir_all(path) -> ();
    /// Removes an empty directory.
    change remove_dir(path) -> ();
    /// Removes a directory and everything in it.
    change remove_dir_all(path) -> ();
}

/// Makes or replaces a file. See [`std::fs::write`].
#[track_caller]
pub fn write(
    path: impl AsRef<Path>,
    contents: impl AsRef<[u8]>,
) -> impl Future<Output = io::Result<()>> + Send {
    let (path, contents) = (path.as_ref().to_owned(), contents.as_ref().to_owned());
    store(move || fs::write(path, contents))
}

/// All the entries of a directory, in no order. An entry's `metadata` blocks; use [`metadata`].
#[track_caller]
pub fn read_dir(path: impl AsRef<Path>) -> impl Future<Output = io::Result<Vec<DirEntry>>> + Send {
    let path = path.as_ref().to_owned();
    inspect(move || fs::read_dir(path)?.collect())
}

/// Makes a symbolic link. See [`std::os::unix::fs::symlink`].
#[track_caller]
pub fn symlink(
    original: impl AsRef<Path>,
    link: impl AsRef<Path>,
) -> impl Future<Output = io::Result<()>> + Send {
    let (original, link) = (original.as_ref().to_owned(), link.as_ref().to_owned());
    change(move || std::os::unix::fs::symlink(original, link))
}

/// Changes who may use a path. See [`std::fs::set_permissions`].
#[track_caller]
pub fn set_permissions(
    path: impl AsRef<Path>,
    permissions: Permissions,
) -> impl Future<Output = io::Result<()>> + Send {
    let path = path.as_ref().to_owned();
    change(move || fs::set_permissions(path, permissions))
}
