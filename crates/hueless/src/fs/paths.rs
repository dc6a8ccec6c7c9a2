//! The calls that take paths.

use std::fs::{self, DirEntry, Metadata, Permissions};
use std::future::poll_fn;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::task::{Context, Poll};

use super::{cached, change, inspect, store};
use crate::io::call_in_place;
use crate::park::{self, Op};
use crate::report::WaitKind;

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

/// Reads a whole file. See [`std::fs::read`].
#[track_caller]
pub fn read(path: impl AsRef<Path>) -> impl Future<Output = io::Result<Vec<u8>>> + Send {
    read_whole(path.as_ref().into(), Some, fs::read)
}

/// Reads a whole file of UTF-8. See [`std::fs::read_to_string`].
#[track_caller]
pub fn read_to_string(path: impl AsRef<Path>) -> impl Future<Output = io::Result<String>> + Send {
    read_whole(path.as_ref().into(), |bytes| String::from_utf8(bytes).ok(), fs::read_to_string)
}

/// Tries the kernel's caches first. Every error is left for std's own call to give.
#[track_caller]
fn read_whole<T: Send + 'static>(
    path: Arc<Path>,
    convert: fn(Vec<u8>) -> Option<T>,
    read: fn(Arc<Path>) -> io::Result<T>,
) -> impl Future<Output = io::Result<T>> + Send {
    let (mut op, same_path) = (Op::new(), path.clone());
    let on_pool = inspect(move || read(same_path));
    async move {
        // What is cached differs from run to run, and a seed must not.
        if park::with_schedule(|_| ()).is_none() {
            let attempt = |_: &mut Context<'_>| Poll::Ready(call_in_place(|| cached::read(&path)));
            if let Some(contents) =
                poll_fn(|cx| op.poll(cx, WaitKind::File, 0, attempt)).await?.and_then(convert)
            {
                return Ok(contents);
            }
        }
        on_pool.await
    }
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
