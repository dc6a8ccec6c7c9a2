//! `tracing` with more fibers than its registry allows threads. Each test has a process, for its own subscriber.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fmt::{self, Debug};
use std::io;
use std::panic::catch_unwind;
use std::sync::{Arc, Mutex};

use hueless::{Builder, JoinHandle, prelude::*};
use tracing::{Instrument, Span, Subscriber, debug, debug_span, info, info_span};
use tracing_error::{ErrorLayer, SpanTrace, SpanTraceStatus};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{EnvFilter, Layer, registry};

use crate::support::tasks::{Count, Gate, join_all};
use crate::support::{alone, eventually, run_with, switching};

const MANY: usize = 10_000;

/// What a `fmt` layer has written.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl io::Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().push(String::from_utf8_lossy(line).trim().to_owned());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Log {
    fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(&self, events: FmtSpan) -> impl Layer<S> + use<S> {
        let log = self.clone();
        let layer =
            tracing_subscriber::fmt::layer().with_writer(move || log.clone()).with_span_events(events);
        layer.without_time().with_level(false).with_target(false)
    }

    fn global() -> Self {
        let log = Self::default();
        registry().with(log.layer(FmtSpan::NONE)).with(ErrorLayer::default()).init();
        log
    }

    fn lines(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    #[track_caller]
    fn assert_one_for_each_fiber(&self, line: impl Fn(usize) -> String) {
        let lines = BTreeSet::from_iter(self.lines());
        assert_eq!((0..MANY).map(line).find(|line| !lines.contains(line)), None);
    }
}

/// Keeps fibers waiting until all have arrived.
#[derive(Clone)]
struct Crowd(Count, Gate);

impl Crowd {
    fn new() -> Self {
        Self(Count::default(), Gate::new())
    }

    fn join(&self) {
        self.0.add();
        self.1.opened().wait();
    }

    fn gather(&self, size: usize, start: impl Fn(usize, Self) -> JoinHandle<()>) -> Vec<JoinHandle<()>> {
        let tasks = (0..size).map(|n| start(n, self.clone())).collect();
        eventually(|| self.0.get() == size);
        tasks
    }
}

/// Reports would be events too.
fn runtime() -> Builder {
    switching(2).on_report(|_| ())
}

fn many_at_once(start: impl Fn(usize, Crowd) -> JoinHandle<()>) {
    let crowd = Crowd::new();
    let tasks = crowd.gather(MANY, start);
    crowd.1.open();
    join_all(tasks);
}

/// Runs `test` on a fiber that comes too late to have a shard of the registry.
fn on_a_late_fiber(builder: Builder, test: impl FnOnce() + Send + 'static) {
    run_with(builder, || {
        let crowd = Crowd::new();
        let tasks = crowd.gather(1100, |_, crowd| {
            hueless::go(move || {
                drop(tracing::error_span!("early"));
                crowd.join();
            })
        });
        let outcome = hueless::go(test).wait();
        crowd.1.open();
        join_all(tasks);
        outcome.unwrap();
    });
}

#[test]
fn ten_thousand_fibers_each_make_spans_and_hold_them_across_a_wait() {
    alone(&[], || {
        let log = Log::global();
        let serve = |n, crowd: Crowd| {
            let _outer = info_span!("outer", n).entered();
            info_span!("inner").in_scope(|| {
                crowd.join();
                info!("woke {n}");
            });
        };
        run_with(runtime(), move || many_at_once(|n, crowd| hueless::go(move || serve(n, crowd))));
        log.assert_one_for_each_fiber(|n| format!("outer{{n={n}}}:inner: woke {n}"));
    });
}

#[test]
fn ten_thousand_fibers_each_hold_and_close_a_span_from_the_main_thread() {
    alone(&[], || {
        let log = Log::default();
        let inside = log.clone();
        run_with(runtime(), move || {
            registry().with(inside.layer(FmtSpan::CLOSE)).init();
            many_at_once(|n, crowd| {
                let span = info_span!("connection", n);
                hueless::go(move || {
                    let _entered = span.enter();
                    crowd.join();
                    info_span!("request").in_scope(|| info!("woke {n}"));
                })
            });
        });
        log.assert_one_for_each_fiber(|n| format!("connection{{n={n}}}:request: woke {n}"));
        log.assert_one_for_each_fiber(|n| format!("connection{{n={n}}}: close"));
    });
}

#[test]
fn ten_thousand_instrumented_tasks_wait_under_a_span_from_before_the_runtime() {
    alone(&[], || {
        let (log, root) = (Log::global(), info_span!("root"));
        let serve = |n, crowd: Crowd| async move {
            let body = async {
                crowd.join();
                hueless::yield_now().await;
                info!("woke {n}");
            };
            body.instrument(info_span!("task", n)).await;
        };
        run_with(runtime(), move || {
            // Turns fibers on, so that no wait blocks a thread.
            hueless::go(|| ()).wait().unwrap();
            many_at_once(|n, crowd| hueless::spawn(serve(n, crowd).instrument(root.clone())));
        });
        log.assert_one_for_each_fiber(|n| format!("root:task{{n={n}}}: woke {n}"));
    });
}

#[test]
fn a_task_may_set_the_subscriber_while_ten_thousand_fibers_wait() {
    alone(&[], || {
        let log = run_with(runtime(), || {
            let (before, after) = (Crowd::new(), Crowd::new());
            let tasks = before.gather(MANY, |n, before| {
                let after = after.clone();
                hueless::go(move || {
                    before.join();
                    let _span = info_span!("late", n).entered();
                    after.join();
                    info!("woke {n}");
                })
            });
            let log = hueless::go(Log::global).wait().unwrap();
            before.1.open();
            eventually(|| after.0.get() == MANY);
            after.1.open();
            join_all(tasks);
            log
        });
        log.assert_one_for_each_fiber(|n| format!("late{{n={n}}}: woke {n}"));
    });
}

#[test]
fn ten_thousand_eager_children_have_only_their_own_spans() {
    alone(&[], || {
        let log = Log::global();
        let child = |n, crowd: Crowd| {
            let _span = info_span!("child", n).entered();
            crowd.join();
            info!("woke {n}");
        };
        let parent = move || many_at_once(|n, crowd| hueless::go_now(move || child(n, crowd)));
        run_with(runtime(), move || {
            hueless::go(move || info_span!("parent").in_scope(parent)).wait().unwrap()
        });
        log.assert_one_for_each_fiber(|n| format!("child{{n={n}}}: woke {n}"));
    });
}

#[test]
fn blocking_runs_in_its_callers_spans_in_place_and_on_the_pool() {
    alone(&[], || {
        let log = Log::global();
        let serve = |n, crowd: Crowd| {
            let _span = info_span!("caller", n).entered();
            crowd.join();
            hueless::blocking(|| {
                // The first call lasts, so that the limit sends others to the pool.
                std::thread::sleep(std::time::Duration::from_millis(if n == 0 { 50 } else { 0 }));
                info_span!("call").in_scope(|| info!("ran {n}"));
            });
        };
        let builder = runtime().max_blocking_threads(1);
        run_with(builder, move || many_at_once(|n, crowd| hueless::go(move || serve(n, crowd))));
        log.assert_one_for_each_fiber(|n| format!("caller{{n={n}}}:call: ran {n}"));
    });
}

#[test]
fn a_span_trace_finds_its_layer_through_a_downcast() {
    alone(&[], || {
        Log::global();
        on_a_late_fiber(runtime(), || {
            let trace =
                info_span!("outer", n = 1).in_scope(|| info_span!("inner").in_scope(SpanTrace::capture));
            assert_eq!(trace.status(), SpanTraceStatus::CAPTURED);
            let mut spans = Vec::new();
            trace.with_spans(|span, fields| {
                spans.push(format!("{} {fields}", span.name()));
                true
            });
            assert_eq!(spans, ["inner ", "outer n=1"]);
        });
    });
}

#[test]
fn span_directives_and_per_layer_filters_hold_on_a_late_fiber() {
    alone(&[], || {
        let (chosen, plain) = (Log::default(), Log::default());
        registry()
            .with(chosen.layer(FmtSpan::NONE).with_filter(EnvFilter::new("info,[user{id=7}]=debug")))
            .with(plain.layer(FmtSpan::NONE).with_filter(EnvFilter::new("info")))
            .init();
        let from_before = info_span!("user", id = 7);
        on_a_late_fiber(runtime(), move || {
            for user in [info_span!("user", id = 7), info_span!("user", id = 8), from_before] {
                let _spans = (user.entered(), info_span!("step").entered(), debug_span!("detail").entered());
                info!("info");
                hueless::yield_now().wait();
                hueless::blocking(|| debug!("debug"));
            }
        });
        let seven = ["user{id=7}:step:detail: info", "user{id=7}:step:detail: debug"];
        assert_eq!(chosen.lines(), [&seven[..], &["user{id=8}:step: info"], &seven].concat());
        assert_eq!(plain.lines(), [7, 8, 7].map(|id| format!("user{{id={id}}}:step: info")));
    });
}

#[test]
fn a_late_fibers_values_are_formatted_with_its_own_thread_locals() {
    thread_local!(static NUMBER: Cell<u32> = const { Cell::new(0) });
    struct Number;
    impl Debug for Number {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            NUMBER.get().fmt(f)
        }
    }
    alone(&[], || {
        let log = Log::global();
        on_a_late_fiber(runtime(), || {
            NUMBER.set(5);
            let error: &dyn std::error::Error = &io::Error::other("no");
            let span = info_span!("all", a = ?Number, b = tracing::field::Empty, c = "c", d = -1.5, error);
            span.record("b", true).in_scope(|| {
                info!(e = ?Number);
                info_span!(parent: None, "root").in_scope(|| {
                    info_span!(parent: &span, "child").in_scope(|| info!("named"));
                    info!("alone");
                });
            });
        });
        let all = r#"all{a=5 c="c" d=-1.5 error=no b=true}"#;
        assert_eq!(log.lines(), [format!("{all}: e=5"), format!("{all}:child: named"), "root: alone".into()]);
    });
}

/// Calls a function with the name of each new span.
struct OnNewSpan(fn(&str));

impl<S: Subscriber> Layer<S> for OnNewSpan {
    fn on_new_span(
        &self,
        span: &tracing::span::Attributes<'_>,
        _: &tracing::Id,
        _: tracing_subscriber::layer::Context<'_, S>,
    ) {
        self.0(span.metadata().name());
    }
}

#[test]
fn a_layer_that_waits_or_panics_leaves_no_span_on_the_carrier() {
    alone(&[], || {
        let layer = OnNewSpan(|name| match name {
            "waits" => hueless::time::sleep(std::time::Duration::from_millis(1)).wait().unwrap(),
            name => assert_ne!(name, "panics"),
        });
        registry().with(layer).init();
        on_a_late_fiber(runtime(), || {
            info_span!("waits").in_scope(|| catch_unwind(|| info_span!("panics"))).unwrap_err();
            assert!(hueless::blocking(Span::current).is_none());
        });
    });
}

#[test]
fn a_scoped_subscriber_stays_across_a_wait_and_the_global_one_comes_back() {
    alone(&[], || {
        let (global, scoped) = (Log::global(), Log::default());
        let subscriber = registry().with(scoped.layer(FmtSpan::NONE));
        let say = |text: &str| {
            let _span = info_span!("span").entered();
            hueless::go(|| info!("neighbour")).wait().unwrap();
            info!("{text}");
        };
        on_a_late_fiber(runtime(), move || {
            tracing::subscriber::with_default(subscriber, || say("scoped"));
            tracing::dispatcher::with_default(&tracing::Dispatch::none(), || say("muted"));
            say("global");
        });
        assert_eq!(scoped.lines(), ["span: scoped"]);
        assert_eq!(global.lines(), ["neighbour", "neighbour", "neighbour", "span: global"]);
    });
}

#[test]
fn an_early_fiber_calls_the_subscriber_exactly_as_a_thread_does() {
    alone(&[], || {
        let log = Log::default();
        registry().with(log.layer(FmtSpan::FULL)).init();
        let work = || info_span!("a").in_scope(|| info_span!("b").in_scope(|| hueless::yield_now().wait()));
        work();
        let on_a_thread = log.lines();
        run_with(runtime(), move || hueless::go(work).wait().unwrap());
        assert_eq!(log.lines(), [&on_a_thread[..]; 2].concat());
    });
}

#[test]
fn once_fibers_are_on_tracing_ignores_an_event_made_while_it_handles_another() {
    struct Talks;
    impl Debug for Talks {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            info!("nested");
            f.write_str("outer")
        }
    }
    alone(&[], || {
        let log = Log::global();
        run_with(runtime(), || {
            hueless::spawn(async { info!("{Talks:?}") }).wait().unwrap();
            hueless::go(|| info!("{Talks:?}")).wait().unwrap();
        });
        assert_eq!(log.lines(), ["nested", "outer", "outer"]);
    });
}
