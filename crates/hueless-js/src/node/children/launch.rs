//! From a script's checked options to a command, if the grants allow it.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, Stdio};

use hueless::process::Command;
use rquickjs::{Ctx, Object, Result, Value};

use super::before_exec;
use crate::host::{self, Access};

pub(super) fn command(plan: &Object<'_>) -> Result<Command> {
    let (ctx, is_program) = (plan.ctx(), host::current().settings.is_program);
    let text = |name| plan.get::<_, Option<rquickjs::String>>(name)?.as_ref().map(host::text).transpose();
    let (file, argv0) = (text("file")?.unwrap_or_default(), text("argv0")?);
    let (names, uid, gid) = (host::texts(plan.get("names")?)?, plan.get("uid")?, plan.get("gid")?);
    let mut command = process::Command::new(host::check_run(ctx, file.as_ref())?);
    if !is_program {
        // With these, what runs would not be the program that was granted.
        let chooses_code = |name: &&String| name.starts_with("LD_") || name.starts_with("DYLD_");
        let options =
            [("argv0", argv0.is_some()), ("uid", Option::is_some(&uid)), ("gid", Option::is_some(&gid))];
        let option = options.into_iter().find_map(|(name, is_set)| is_set.then_some(name));
        if let Some(name) = option.or(names.iter().find(chooses_code).map(String::as_str)) {
            return Err(host::deny(ctx, &format!("set {name} for a child process")));
        }
    }
    command.arg0(argv0.unwrap_or(file)).args(host::texts(plan.get("args")?)?);
    command.env_clear().envs(names.into_iter().zip(host::texts(plan.get("values")?)?));
    text("cwd")?.map(|directory| command.current_dir(directory));
    uid.map(|id| command.uid(id));
    gid.map(|id| command.gid(id));
    before_exec::prepare(&mut command, plan.get("detached")?);
    let streams: rquickjs::Array = plan.get("stdio")?;
    let stream = |index| stdio(ctx, &streams.get(index)?);
    command.stdin(stream(0)?).stdout(stream(1)?).stderr(stream(2)?);
    let mut command = Command::from(command);
    // A program's children outlive it, as Node's do.
    command.kill_on_drop(!is_program);
    Ok(command)
}

/// `choice` is `"pipe"`, `"ignore"` or one of this process's standard descriptors.
fn stdio(ctx: &Ctx<'_>, choice: &Value<'_>) -> Result<Stdio> {
    match choice.as_int() {
        None if choice.get::<String>()? == "pipe" => Ok(Stdio::piped()),
        None => Ok(Stdio::null()),
        Some(0) => host::check_path(ctx, Path::new("/dev/stdin"), Access::Read).map(|_| Stdio::inherit()),
        Some(_) if host::current().settings.output.is_some() => {
            Err(host::deny(ctx, "give a child process the host's output: use a pipe for stdio"))
        }
        Some(1) => Ok(io::stdout().into()),
        Some(_) => Ok(io::stderr().into()),
    }
}
