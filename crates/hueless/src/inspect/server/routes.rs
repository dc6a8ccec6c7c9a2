//! What each path answers.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use super::response::{JSON, Response, Status, TEXT};
use super::{Recording, Subject};
use crate::inspect::Trace;
use crate::report::panic_message;

const PROMETHEUS: &str = "text/plain; version=0.0.4; charset=utf-8";
const BINARY: &str = "application/octet-stream";
const MOST_SECONDS: f64 = 60.0;

const INDEX: &str = "\
The inspector of a hueless runtime.

/dump               every task, as text
/dump.json          the same as JSON
/dump.json?tasks=N  at most N tasks of each group; also for /dump
/metrics            for Prometheus
/metrics.json       the same as JSON
/trace              what the flight recorder holds, for Perfetto
/trace?seconds=N    the same after recording for N seconds, up to 60
/profile            the tasks, for `go tool pprof`
";

pub(super) enum Outcome {
    Answer(Response),
    Record(Box<dyn Recording>, Duration),
}

pub(super) fn route(target: &str, subject: &dyn Subject, may_record: bool) -> Outcome {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    guarded(|| {
        if path != "/trace" {
            return answer(path, query, subject).map(Outcome::Answer);
        }
        match span(query)? {
            None => trace(subject.trace()).map(Outcome::Answer),
            Some(span) if may_record => Ok(Outcome::Record(subject.record(), span)),
            Some(_) => Err(Response::refusal(Status::Conflict, "another client is recording; try again")),
        }
    })
    .unwrap_or_else(Outcome::Answer)
}

pub(super) fn finish(recording: Box<dyn Recording>) -> Response {
    guarded(|| trace(recording.finish())).unwrap_or_else(|refusal| refusal)
}

/// A fault in one route must not cost the user the others.
fn guarded<T>(work: impl FnOnce() -> Result<T, Response>) -> Result<T, Response> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        Err(Response::refusal(
            Status::Failed,
            format!("the inspector panicked: {:?}", panic_message(&*panic)),
        ))
    })
}

fn answer(path: &str, query: &str, subject: &dyn Subject) -> Result<Response, Response> {
    let dump = || {
        let most = parameter(query, "tasks", "a whole number", |text| text.parse().ok())?;
        let mut dump = subject.dump();
        if let Some(most) = most {
            dump.abridge(most);
        }
        Ok(dump)
    };
    match path {
        "/dump" => Ok(Response::ok(TEXT, dump()?.to_string())),
        "/dump.json" => dump().and_then(|dump| written(JSON, |body| dump.write_json(body))),
        "/" | "/metrics" | "/metrics.json" | "/profile" if !query.is_empty() => {
            Err(Response::refusal(Status::BadRequest, format!("{path} takes no parameters")))
        }
        "/" => Ok(Response::ok(TEXT, INDEX)),
        "/metrics" => Ok(Response::ok(PROMETHEUS, subject.metrics().to_prometheus())),
        "/metrics.json" => written(JSON, |body| Ok(serde_json::to_writer(body, &subject.metrics())?)),
        "/profile" => written(BINARY, |body| subject.dump().write_profile(body)),
        _ => Err(Response::refusal(Status::NotFound, "there is no such page; / lists them")),
    }
}

fn trace(trace: Option<Trace>) -> Result<Response, Response> {
    let off =
        "the flight recorder is off: ask for /trace?seconds=N, or start the program with HUELESS_RECORD";
    trace.map(Response::trace).ok_or_else(|| Response::refusal(Status::Conflict, off))
}

fn written(
    media_type: &'static str,
    write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
) -> Result<Response, Response> {
    let mut body = Vec::new();
    write(&mut body).map_err(|error| Response::refusal(Status::Failed, error))?;
    Ok(Response::ok(media_type, body))
}

fn span(query: &str) -> Result<Option<Duration>, Response> {
    parameter(query, "seconds", &format!("a number above 0, up to {MOST_SECONDS}"), |text| {
        let seconds = text.parse().ok().filter(|&seconds| seconds > 0.0 && seconds <= MOST_SECONDS);
        seconds.map(Duration::from_secs_f64)
    })
}

/// The one parameter that a route takes.
fn parameter<T>(
    query: &str,
    name: &str,
    rule: &str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>, Response> {
    let why = match query.split_once('=') {
        None if query.is_empty() => return Ok(None),
        Some((given, value)) if given == name && !value.contains('&') => match parse(value) {
            Some(value) => return Ok(Some(value)),
            None => format!("`{name}` must be {rule}"),
        },
        _ => format!("the only parameter here is `{name}=N`"),
    };
    Err(Response::refusal(Status::BadRequest, why))
}
