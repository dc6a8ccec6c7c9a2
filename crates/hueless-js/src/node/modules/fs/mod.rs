//! Whole files for `fs`: on the loop's thread for the sync forms, and on the pool for the rest.

mod job;

use std::io::{self, Read, Write};

use hueless::event_loop::on_pool;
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
    super::functions!(ctx, "exists" => exists, "run" => run, "runNow" => run_now)
}

fn exists(path: rquickjs::String<'_>) -> Result<bool> {
    let target = host::granted(host::text(&path)?.as_ref(), host::Access::KnowOf);
    Ok(target.is_some_and(|target| target.status().is_ok()))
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

fn perform_now(job: Job) -> Outcome {
    let mut file = job.source.open().map_err(Failure::of("open"))?;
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

/// A file's calls are made on their caller's thread, so each step goes to the pool.
async fn perform(Job { source, action }: Job) -> Outcome {
    let opened = hueless::spawn_blocking(move || source.open()).await.map_err(io::Error::other).flatten();
    let mut file = hueless::fs::File::from_std(opened.map_err(Failure::of("open"))?);
    let stopped = |call| move |error| Failure::of(call)(io::Error::other(error));
    match action {
        Action::Read(encoding) => {
            let mut contents = Contents::new(encoding);
            loop {
                contents.room();
                let (mut bytes, start) = (std::mem::take(&mut contents.bytes), contents.length);
                let read = async move { (file.as_async().read(&mut bytes[start..]).await, file, bytes) };
                let count;
                (count, file, contents.bytes) = on_pool(read).await.map_err(stopped("read"))?;
                match count.map_err(Failure::of("read"))? {
                    0 => return Ok(Some(contents)),
                    count => contents.advance(count)?,
                }
            }
        }
        Action::Write { data, flush, _charge } => {
            let write = async move {
                file.as_async().write_all(&data, &mut 0).await.map_err(Failure::of("write"))?;
                if flush {
                    file.sync_all().await.map_err(Failure::of("fsync"))?;
                }
                Ok(())
            };
            on_pool(write).await.map_err(stopped("write"))?.map(|()| None)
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
