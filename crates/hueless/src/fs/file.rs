//! An open file.

use std::fs::{self, Metadata, OpenOptions, Permissions};
use std::io::{self, Seek, SeekFrom};
use std::path::Path;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use futures_io::AsyncSeek;

use super::{change, inspect, store};
use crate::driver::event_loop;
use crate::io::{
    Blocking, Descriptor, Device, blocking_reads, blocking_writes, call_in_place, descriptor_traits,
    view_method,
};

/// An open file, with std's I/O traits and those of `futures-io`.
///
/// Its calls are made at once, on the caller's thread. If one lasts, another thread takes over the worker's
/// tasks. So a write that returns `Ok` has been written, nothing is left to flush, and a future that is
/// dropped has done nothing. Only a read, or a wait for a peer such as a pipe's, can be cancelled.
///
/// ```
/// use hueless::{fs::File, prelude::*};
/// use std::io::{Read, Seek, Write};
///
/// let path = std::env::temp_dir().join(format!("journal-{}", std::process::id()));
/// let mut file = File::create_new(&path).wait()?;
/// file.write_all(b"entry")?;
/// file.sync_all().wait()?;
///
/// let mut text = String::new();
/// file.rewind()?;
/// file.read_to_string(&mut text)?;
/// assert_eq!(text, "entry");
/// # std::fs::remove_file(path)?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct File(Blocking);

impl File {
    /// Opens a file to read.
    #[track_caller]
    pub fn open(path: impl AsRef<Path>) -> impl Future<Output = io::Result<Self>> + Send {
        let path = path.as_ref().to_owned();
        inspect(move || fs::File::open(path).map(Self::from_std))
    }

    /// Opens a file to write, making it or emptying it.
    #[track_caller]
    pub fn create(path: impl AsRef<Path>) -> impl Future<Output = io::Result<Self>> + Send {
        Self::open_with(path, OpenOptions::new().write(true).create(true).truncate(true))
    }

    /// Makes a file to read and write, and fails if there is one already.
    #[track_caller]
    pub fn create_new(path: impl AsRef<Path>) -> impl Future<Output = io::Result<Self>> + Send {
        Self::open_with(path, OpenOptions::new().read(true).write(true).create_new(true))
    }

    /// Opens a file with std's options.
    #[track_caller]
    pub fn open_with<P: AsRef<Path>>(
        path: P,
        options: &OpenOptions,
    ) -> impl Future<Output = io::Result<Self>> + Send + use<P> {
        let (path, options) = (path.as_ref().to_owned(), options.clone());
        change(move || options.open(path).map(Self::from_std))
    }

    /// Takes over a std file.
    pub fn from_std(file: fs::File) -> Self {
        Self(Blocking::new(Arc::new(Device::new(Descriptor::File(file, OnceLock::new())))))
    }

    /// Gives it up as a std file.
    pub async fn into_std(self) -> io::Result<fs::File> {
        let device = Arc::clone(&self.0);
        drop(self);
        match Arc::try_unwrap(device).map(Device::into_inner) {
            Ok(Descriptor::File(file, _)) => Ok(file),
            Ok(_) => unreachable!("a `File` holds a file"),
            Err(shared) => file_in(&shared).try_clone(),
        }
    }

    view_method!(mut);

    /// Describes the file.
    pub async fn metadata(&self) -> io::Result<Metadata> {
        self.call(fs::File::metadata)
    }

    /// Waits until the contents and the metadata are on the disk.
    ///
    /// As with std, only this tells of an error that the system meets after it has taken a write.
    #[track_caller]
    pub fn sync_all(&self) -> impl Future<Output = io::Result<()>> + Send {
        self.sync(fs::File::sync_all)
    }

    /// As [`sync_all`](Self::sync_all), but may leave out metadata that is not needed to read the file.
    #[track_caller]
    pub fn sync_data(&self) -> impl Future<Output = io::Result<()>> + Send {
        self.sync(fs::File::sync_data)
    }

    /// Cuts the file short, or extends it with zeros. The cursor stays where it is.
    pub async fn set_len(&self, length: u64) -> io::Result<()> {
        self.call(|file| file.set_len(length))
    }

    /// Changes who may use the file.
    pub async fn set_permissions(&self, permissions: Permissions) -> io::Result<()> {
        self.call(|file| file.set_permissions(permissions))
    }

    /// It is always slow, so an event loop has the pool do it.
    #[track_caller]
    fn sync(&self, sync: fn(&fs::File) -> io::Result<()>) -> impl Future<Output = io::Result<()>> + Send {
        let device = Arc::clone(&self.0);
        let on_pool = store(move || sync(file_in(&device)));
        async move { if event_loop::with_driver(|_| ()).is_some() { on_pool.await } else { self.call(sync) } }
    }

    fn call<T>(&self, call: impl FnOnce(&fs::File) -> T) -> T {
        call_in_place(|| call(file_in(&self.0)))
    }
}

fn file_in(device: &Device<Descriptor>) -> &fs::File {
    let Descriptor::File(file, _) = device.get_ref() else { unreachable!("a `File` holds a file") };
    file
}

impl Seek for File {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.call(|mut file| file.seek(position))
    }
}

impl AsyncSeek for File {
    fn poll_seek(mut self: Pin<&mut Self>, _: &mut Context<'_>, position: SeekFrom) -> Poll<io::Result<u64>> {
        Poll::Ready(self.seek(position))
    }
}

#[cfg(feature = "tokio")]
impl tokio::io::AsyncSeek for File {
    fn start_seek(mut self: Pin<&mut Self>, position: SeekFrom) -> io::Result<()> {
        self.seek(position).map(drop)
    }

    fn poll_complete(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<u64>> {
        Poll::Ready(self.stream_position())
    }
}

blocking_reads!(File);
blocking_writes!(File);
descriptor_traits!(File);
