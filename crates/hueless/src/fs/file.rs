//! An open file.

use std::fs::{self, Metadata, OpenOptions, Permissions};
use std::future::poll_fn;
use std::io::{self, Seek, SeekFrom};
use std::panic::Location;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_io::AsyncSeek;

use super::{change, inspect};
use crate::Wait;
use crate::driver::Source;
use crate::io::{Descriptor, Pooled, descriptor_traits, pooled_reads, pooled_writes, view_method};
use crate::report::Site;

/// An open file, with std's I/O traits and those of `futures-io`.
///
/// A write returns only once the system has taken the bytes, so its error is its own and nothing is
/// left to flush. Each write is a trip to the blocking pool, as is each read that the system's cache
/// cannot serve: put a `BufWriter` around small ones. Seeking and closing are done on the spot.
///
/// If a write's future is dropped after the call has begun, the bytes are still written. The next
/// operation returns its error, and a next write that starts with the same bytes does not repeat them.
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
pub struct File(Pooled);

impl File {
    /// Opens a file to read.
    #[track_caller]
    pub fn open(path: impl AsRef<Path>) -> impl Future<Output = io::Result<Self>> + Send {
        let (path, site) = (path.as_ref().to_owned(), Location::caller());
        inspect(move || Ok(Self::opened_at(fs::File::open(path)?, site)))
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
        let (path, options, site) = (path.as_ref().to_owned(), options.clone(), Location::caller());
        change(move || Ok(Self::opened_at(options.open(path)?, site)))
    }

    /// Takes over a std file.
    #[track_caller]
    pub fn from_std(file: fs::File) -> Self {
        Self::opened_at(file, Location::caller())
    }

    fn opened_at(file: fs::File, site: Site) -> Self {
        Self(Pooled::opened_at(Arc::new(Source::new(Descriptor::File(file))), site))
    }

    /// Gives it up as a std file, once any call that a dropped future left has ended.
    pub async fn into_std(mut self) -> io::Result<fs::File> {
        poll_fn(|cx| self.0.poll_flush(cx)).await?;
        self.0.rewind();
        let source = self.0.source().clone();
        drop(self);
        match Arc::try_unwrap(source).map(Source::into_inner) {
            Ok(Descriptor::File(file)) => Ok(file),
            Ok(_) => unreachable!("a `File` holds a file"),
            Err(shared) => file_in(&shared).try_clone(),
        }
    }

    view_method!(mut);

    /// Describes the file.
    #[track_caller]
    pub fn metadata(&self) -> impl Future<Output = io::Result<Metadata>> + Send {
        self.in_turn(inspect(self.lend(fs::File::metadata)))
    }

    /// Waits until the contents and the metadata are on the disk.
    ///
    /// As with std, only this tells of an error that the system meets after it has taken a write.
    #[track_caller]
    pub fn sync_all(&self) -> impl Future<Output = io::Result<()>> + Send {
        self.in_turn(change(self.lend(fs::File::sync_all)))
    }

    /// As [`sync_all`](Self::sync_all), but may leave out metadata that is not needed to read the file.
    #[track_caller]
    pub fn sync_data(&self) -> impl Future<Output = io::Result<()>> + Send {
        self.in_turn(change(self.lend(fs::File::sync_data)))
    }

    /// Cuts the file short, or extends it with zeros. The cursor stays where it is.
    #[track_caller]
    pub fn set_len(&self, length: u64) -> impl Future<Output = io::Result<()>> + Send {
        self.in_turn(change(self.lend(move |file| file.set_len(length))))
    }

    /// Changes who may use the file.
    #[track_caller]
    pub fn set_permissions(&self, permissions: Permissions) -> impl Future<Output = io::Result<()>> + Send {
        self.in_turn(change(self.lend(move |file| file.set_permissions(permissions))))
    }

    /// Runs `call` after the write that a dropped future may have left, and fails if that did.
    #[track_caller]
    fn in_turn<T>(
        &self,
        call: impl Future<Output = io::Result<T>> + Send,
    ) -> impl Future<Output = io::Result<T>> + Send {
        let site = Location::caller();
        async move {
            self.0.settle(site).await?;
            call.await
        }
    }

    fn lend<T, F: FnOnce(&fs::File) -> T>(&self, call: F) -> impl FnOnce() -> T + use<T, F> {
        let source = self.0.source().clone();
        move || call(file_in(&source))
    }
}

fn file_in(source: &Source<Descriptor>) -> &fs::File {
    let Descriptor::File(file) = source.get_ref() else { unreachable!("a `File` holds a file") };
    file
}

impl Seek for File {
    #[track_caller]
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        poll_fn(|cx| Pin::new(&mut *self).poll_seek(cx, position)).wait()
    }
}

impl AsyncSeek for File {
    fn poll_seek(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        position: SeekFrom,
    ) -> Poll<io::Result<u64>> {
        ready!(self.0.poll_flush(cx))?;
        self.0.rewind();
        if position != SeekFrom::Current(0) {
            self.0.forget_unreported();
        }
        Poll::Ready(file_in(self.0.source()).seek(position))
    }
}

pooled_reads!(File);
pooled_writes!(File);
descriptor_traits!(File);
