//! Node's modules.

use super::{Builtin, Global};

pub(crate) static BUILTINS: &[Builtin] = &[];
pub(crate) static GLOBALS: &[Global] = &[];
