//! What a script asks of a file, once the host's grants have allowed it.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;

use rquickjs::{Ctx, FromJs, Object, Result, Value};
use rustix::fs::{Mode, OFlags};

use super::super::buffer::Encoding;
use super::super::charge::{Charge, copy_out};
use crate::host::{self, Access, Target};

pub(super) struct Job {
    pub(super) source: Source,
    pub(super) action: Action,
}

pub(super) enum Source {
    StandardInput,
    Path(Target, OFlags, Mode),
}

impl Source {
    pub(super) fn open(&self) -> io::Result<File> {
        match self {
            Self::StandardInput => io::stdin().as_fd().try_clone_to_owned().map(File::from),
            Self::Path(target, flags, mode) => target.open(*flags, *mode),
        }
    }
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

        let Some(path) = job.get::<_, Option<rquickjs::String>>("path")? else {
            let access = if matches!(action, Action::Read(_)) { Access::Read } else { Access::Write };
            host::check_path(ctx, Path::new("/dev/stdin"), access)?;
            return Ok(Self { source: Source::StandardInput, action });
        };
        let (access, flags) = parse_flag(&job.get::<_, String>("flag")?);
        // The grants follow the flag and not the action: opening to read with "w+" empties the file.
        let target = host::check_path(ctx, host::text(&path)?.as_ref(), access)?;
        let mode = Mode::from_bits_truncate(job.get::<_, u32>("mode")? as _);
        Ok(Self { source: Source::Path(target, flags, mode), action })
    }
}

/// `flag` is one of Node's, such as `"r"` or `"ax+"`, or any text from a script that has defeated the check of it.
fn parse_flag(flag: &str) -> (Access, OFlags) {
    let (access, mut flags) = match (flag.contains(['r', '+']), flag.contains(['w', 'a', '+'])) {
        (true, true) => (Access::ReadAndWrite, OFlags::RDWR),
        (false, true) => (Access::Write, OFlags::WRONLY),
        (_, false) => (Access::Read, OFlags::RDONLY),
    };
    for letter in flag.chars() {
        flags |= match letter {
            'w' => OFlags::CREATE | OFlags::TRUNC,
            'a' => OFlags::CREATE | OFlags::APPEND,
            'x' => OFlags::EXCL,
            's' => OFlags::SYNC,
            _ => OFlags::empty(),
        };
    }
    (access, flags)
}
