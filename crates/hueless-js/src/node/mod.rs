//! What a script finds of Node.

mod modules;

use rquickjs::{Ctx, Object};

pub(crate) type Binding = for<'js> fn(&Ctx<'js>) -> rquickjs::Result<Object<'js>>;

/// A module of ours. Nothing of it is parsed before it is required.
pub(crate) struct Builtin {
    pub(crate) name: &'static str,
    /// The body of a strict `function (exports, require, module, binding)`.
    pub(crate) source: &'static str,
    pub(crate) binding: Option<Binding>,
}

/// A global that loads its module when it is first read.
pub(crate) struct Global {
    pub(crate) name: &'static str,
    pub(crate) module: &'static str,
    /// `None` for the module itself.
    pub(crate) export: Option<&'static str>,
}
