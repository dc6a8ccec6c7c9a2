//! Only Linux has `splice`.

use std::io;

use super::Stream;

pub(super) enum Pipe {}

impl Pipe {
    pub(super) fn between(_: &Stream, _: &Stream) -> Option<Self> {
        None
    }

    pub(super) fn fill(&self, _: &Stream) -> io::Result<Option<usize>> {
        match *self {}
    }

    pub(super) fn drain(&self, _: &Stream, _: usize) -> io::Result<usize> {
        match *self {}
    }
}
