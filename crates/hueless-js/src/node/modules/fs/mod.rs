//! Whole files for `fs`: on the loop's thread for the sync forms, and through [`hueless::fs`] for the rest.

mod job;

use std::fs::File;
use std::future::poll_fn;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::pin::Pin;

use futures_io::{AsyncRead, AsyncWrite};
use rquickjs::convert::List;
use rquickjs::{ArrayBuffer, Ctx, Function, IntoJs, Object, Persistent, Result, Value};

use super::buffer::Encoding;
use super::charge::Charge;
use super::failure::Failure;
use crate::host;
use job::{Action, Job};

/// The longest `ArrayBuffer` that the engine makes.
const LARGEST_FILE: usize = i32::MAX as usize;
/// A read starts small, for the many small files, and grows to make few trips for a large one.
const READ_SIZES: (usize, usize) = (16 << 10, 1 << 20);

type Outcome = std::result::Result<Option<Contents>, Failure>;

pub(super) fn binding<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    super::functions!(ctx, "run" => run, "runNow" => run_now)
}

fn run_now(job: Job) -> List<(Option<Failure>, Option<Contents>)> {
    List(split(perform_now(job)))
}

fn run<'js>(ctx: Ctx<'js>, job: Job, callback: Function<'js>) {
    let callback = Persistent::save(&ctx, callback);
    host::spawn(async move {
        let outcome = perform(job).await;
        host::enter(|ctx| callback.restore(ctx)?.call::<_, ()>(split(outcome)));
    });
}

fn split(outcome: Outcome) -> (Option<Failure>, Option<Contents>) {
    outcome.map_or_else(|failure| (Some(failure), None), |contents| (None, contents))
}

fn standard_input() -> io::Result<File> {
    io::stdin().as_fd().try_clone_to_owned().map(File::from)
}

fn perform_now(job: Job) -> Outcome {
    let opened = job.path.map_or_else(standard_input, |path| job.options.open(path));
    let mut file = opened.map_err(Failure::of("open"))?;
    match job.action {
        Action::Read(encoding) => {
            let mut contents = Contents::new(encoding);
            loop {
                let count = match file.read(contents.room()) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                    result => result.map_err(Failure::of("read"))?,
                };
                if count == 0 {
                    return Ok(Some(contents));
                }
                contents.advance(count)?;
            }
        }
        Action::Write { data, flush, .. } => {
            file.write_all(&data).map_err(Failure::of("write"))?;
            if flush {
                file.sync_all().map_err(Failure::of("fsync"))?;
            }
            Ok(None)
        }
    }
}

async fn perform(job: Job) -> Outcome {
    let opened = match job.path {
        Some(path) => hueless::fs::File::open_with(path, &job.options).await,
        None => standard_input().map(hueless::fs::File::from_std),
    };
    let mut file = opened.map_err(Failure::of("open"))?;
    match job.action {
        Action::Read(encoding) => {
            let mut contents = Contents::new(encoding);
            loop {
                let read = poll_fn(|cx| Pin::new(&mut file).poll_read(cx, contents.room()));
                match read.await.map_err(Failure::of("read"))? {
                    0 => return Ok(Some(contents)),
                    count => contents.advance(count)?,
                }
            }
        }
        Action::Write { data, flush, .. } => {
            let mut rest = &data[..];
            while !rest.is_empty() {
                let write = poll_fn(|cx| Pin::new(&mut file).poll_write(cx, rest));
                match write.await.map_err(Failure::of("write"))? {
                    0 => return Err(Failure::of("write")(io::ErrorKind::WriteZero.into())),
                    count => rest = &rest[count..],
                }
            }
            if flush {
                file.sync_all().await.map_err(Failure::of("fsync"))?;
            }
            Ok(None)
        }
    }
}

/// What has been read of a file. Its size is not asked, since pipes and devices do not know theirs.
struct Contents {
    bytes: Vec<u8>,
    length: usize,
    charges: Vec<Charge>,
    encoding: Option<Encoding>,
}

impl Contents {
    fn new(encoding: Option<Encoding>) -> Self {
        Self { bytes: Vec::new(), length: 0, charges: Vec::new(), encoding }
    }

    fn room(&mut self) -> &mut [u8] {
        if self.length == self.bytes.len() {
            self.bytes.resize(self.length + self.length.clamp(READ_SIZES.0, READ_SIZES.1), 0);
        }
        &mut self.bytes[self.length..]
    }

    fn advance(&mut self, count: usize) -> std::result::Result<(), Failure> {
        let too_large =
            |limit| Failure::new("ERR_FS_FILE_TOO_LARGE", format!("File size is greater than {limit}"));
        self.length += count;
        self.charges.push(Charge::new(count).ok_or_else(|| too_large("the script's memory limit"))?);
        if self.length > LARGEST_FILE { Err(too_large("2 GiB")) } else { Ok(()) }
    }
}

impl<'js> IntoJs<'js> for Contents {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        let bytes = &self.bytes[..self.length];
        match self.encoding {
            Some(encoding) => encoding.decode(bytes).as_ref().into_js(ctx),
            None => ArrayBuffer::new_copy(ctx.clone(), bytes).into_js(ctx),
        }
    }
}
