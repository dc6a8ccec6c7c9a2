//! What a timer calls.

use rquickjs::class::{Trace, Tracer};
use rquickjs::function::{Args, Opt, Rest};
use rquickjs::{Ctx, Exception, Function, Object, Result, Value};

pub(super) struct Callback<'js> {
    pub(super) function: Function<'js>,
    /// One word, since few timers have any and a program may have very many timers.
    #[expect(clippy::box_collection)]
    args: Option<Box<Vec<Value<'js>>>>,
}

impl<'js> Callback<'js> {
    pub(super) fn new(ctx: &Ctx<'js>, function: Opt<Value<'js>>, args: Rest<Value<'js>>) -> Result<Self> {
        let Some(function) = function.0.and_then(Value::into_function) else {
            Exception::throw_type(ctx, "The \"callback\" argument must be of type function");
            let error: Object = ctx.catch().get()?;
            error.set("code", "ERR_INVALID_ARG_TYPE")?;
            return Err(ctx.throw(error.into_value()));
        };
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

impl<'js> Trace<'js> for Callback<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        self.function.trace(tracer);
        self.args().iter().for_each(|arg| arg.trace(tracer));
    }
}
