//! What a timer calls.

use rquickjs::class::{Trace, Tracer};
use rquickjs::function::{Args, Opt, Rest};
use rquickjs::{Ctx, Function, Object, Result, Value};

pub(super) struct Callback<'js> {
    pub(super) function: Function<'js>,
    /// One word, since few timers have any and a program may have very many timers.
    #[expect(clippy::box_collection)]
    args: Option<Box<Vec<Value<'js>>>>,
}

impl<'js> Callback<'js> {
    pub(super) fn new(ctx: &Ctx<'js>, function: Opt<Value<'js>>, args: Rest<Value<'js>>) -> Result<Self> {
        let given = function.0.unwrap_or_else(|| Value::new_undefined(ctx.clone()));
        let function = given.try_into_function().map_err(|given| not_a_function(ctx, given))?;
        Ok(Self { function, args: (!args.is_empty()).then(|| Box::new(args.0)) })
    }

    fn args(&self) -> &[Value<'js>] {
        self.args.as_deref().map_or(&[], Vec::as_slice)
    }

    pub(super) fn call(&self, this: &Value<'js>) -> Result<()> {
        let mut args = Args::new(this.ctx().clone(), self.args().len());
        args.this(this.clone())?;
        args.push_args(self.args().iter().cloned())?;
        self.function.call_arg(args)
    }
}

fn not_a_function<'js>(ctx: &Ctx<'js>, given: Value<'js>) -> rquickjs::Error {
    let make = || {
        let errors: Object = crate::host::require(ctx, "internal/errors")?.get()?;
        errors.get::<_, Function>("invalidType")?.call(("callback", "of type function", given))
    };
    make().map_or_else(|failure| failure, |error| ctx.throw(error))
}

impl<'js> Trace<'js> for Callback<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        self.function.trace(tracer);
        self.args().iter().for_each(|arg| arg.trace(tracer));
    }
}
