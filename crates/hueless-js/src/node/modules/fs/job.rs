//! What a script asks of a file, once the host's grants have allowed it.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rquickjs::{Ctx, FromJs, Object, Result, Value};

use super::super::buffer::Encoding;
use super::super::charge::{Charge, copy_out};
use crate::host;

pub(super) struct Job {
    /// `None` for standard input.
    pub(super) path: Option<PathBuf>,
    pub(super) options: OpenOptions,
    pub(super) action: Action,
}

pub(super) enum Action {
    Read(Option<Encoding>),
    Write { data: Vec<u8>, flush: bool, _charge: Charge },
}

impl<'js> FromJs<'js> for Job {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let job = Object::from_js(ctx, value)?;
        let action = match job.get::<_, Option<Value>>("data")? {
            Some(data) => {
                let (data, _charge) = copy_out(ctx, &data)?;
                Action::Write { data, flush: job.get("flush")?, _charge }
            }
            None => Action::Read(job.get("encoding")?),
        };

        let flag: String = job.get("flag")?;
        let reads = flag.contains(['r', '+']);
        let creates = flag.contains(['w', 'a']);
        let writes = creates || flag.contains('+');
        let mut options = OpenOptions::new();
        options.read(reads).write(writes).append(flag.contains('a')).truncate(flag.contains('w'));
        options.create(creates).create_new(flag.contains('x')).mode(job.get("mode")?);
        options.custom_flags(if flag.contains('s') { libc::O_SYNC } else { 0 });

        // The grants follow the flag and not the action: opening to read with "w+" empties the file.
        let is_write = matches!(action, Action::Write { .. });
        let path = match job.get::<_, Option<rquickjs::String>>("path")? {
            Some(path) => {
                let mut path = PathBuf::from(host::text(&path)?);
                if reads {
                    path = host::check_read(ctx, &path)?;
                }
                Some(if writes { host::check_write(ctx, &path)? } else { path })
            }
            None => {
                let check = if is_write { host::check_write } else { host::check_read };
                check(ctx, Path::new("/dev/stdin"))?;
                None
            }
        };
        Ok(Self { path, options, action })
    }
}
