//! The engine on its thread.

use std::path::{Path, PathBuf};

use rquickjs::{Ctx, Promise, Result, Value};

pub(crate) struct Task;
impl Task {
    pub(crate) fn abort(&self) {
        todo!()
    }
    pub(crate) fn set_ref(&self, keeps_alive: bool) {
        todo!()
    }
}
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}
pub(crate) fn spawn(future: impl Future<Output = ()> + 'static) -> Task {
    todo!()
}
pub(crate) fn enter<T>(f: impl for<'js> FnOnce(&Ctx<'js>) -> Result<T>) -> Option<T> {
    todo!()
}
pub(crate) fn promise<'js, T: 'static>(
    ctx: &Ctx<'js>,
    work: impl Future<Output = T> + 'static,
    settle: impl for<'a> FnOnce(&Ctx<'a>, T) -> Result<Value<'a>> + 'static,
) -> Result<Promise<'js>> {
    todo!()
}
pub(crate) fn check_read(ctx: &Ctx<'_>, path: &Path) -> Result<PathBuf> {
    todo!()
}
pub(crate) fn check_write(ctx: &Ctx<'_>, path: &Path) -> Result<PathBuf> {
    todo!()
}
pub(crate) fn check_net(ctx: &Ctx<'_>, host: &str, port: u16) -> Result<()> {
    todo!()
}
pub(crate) fn write(stream: Stream, bytes: &[u8]) {
    todo!()
}
pub(crate) fn is_terminal(stream: Stream) -> bool {
    todo!()
}
pub(crate) fn text(string: &rquickjs::String<'_>) -> Result<String> {
    todo!()
}
pub(crate) fn throw(ctx: &Ctx<'_>, code: &str, message: &str) -> rquickjs::Error {
    todo!()
}
pub(crate) fn require<'js>(ctx: &Ctx<'js>, builtin: &str) -> Result<Value<'js>> {
    todo!()
}
pub(crate) fn memory_limit() -> Option<usize> {
    todo!()
}
