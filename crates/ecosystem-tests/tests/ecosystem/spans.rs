//! The feature `tracing`.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::{Arc, Mutex, Once};

use hueless::report::PanicPolicy;
use hueless::{Runtime, TaskBuilder, channel, prelude::*};
use tracing::field::Field;
use tracing::{Event, Instrument, Span, Subscriber, info_span};
use tracing_subscriber::filter::{LevelFilter, dynamic_filter_fn};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::{LookupSpan, Registry};

use crate::support::{Reports, alone, in_child, run};

fn keep_spans() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        tracing::subscriber::set_global_default(Registry::default().with(LevelFilter::TRACE)).unwrap()
    });
}

fn current() -> Option<&'static str> {
    Span::current().metadata().map(|span| span.name())
}

#[test]
fn spans_follow_a_fiber_and_hide_from_its_neighbour() {
    keep_spans();
    run(1, || {
        let ((ask, asked), (answer, answered)) = (channel::bounded(1), channel::bounded(1));
        let first = hueless::go(move || {
            info_span!("outer").in_scope(|| {
                info_span!("inner").in_scope(|| {
                    ask.send(()).wait().unwrap();
                    answered.recv().wait().unwrap();
                    assert_eq!(current(), Some("inner"));
                });
                assert_eq!(current(), Some("outer"));
            });
            assert_eq!(current(), None);
        });
        let neighbour = hueless::go(move || {
            asked.recv().wait().unwrap();
            assert_eq!(current(), None);
            info_span!("neighbour").in_scope(|| {
                answer.send(()).wait().unwrap();
                first.wait().unwrap();
                assert_eq!(current(), Some("neighbour"));
            });
        });
        neighbour.wait().unwrap();
    });
}

#[test]
fn instrumented_async_code_keeps_its_span_through_a_sync_wait() {
    keep_spans();
    run(1, || {
        let start = |_| {
            let span = info_span!("request");
            let id = span.id();
            let body = async move {
                for _ in 0..10 {
                    assert_eq!(hueless::go(current).wait().unwrap(), None);
                    assert_eq!(Span::current().id(), id);
                    hueless::yield_now().await;
                }
            };
            hueless::spawn(body.instrument(span))
        };
        Vec::from_iter((0..20).map(start)).into_iter().for_each(|task| task.wait().unwrap());
    });
}

#[test]
fn a_span_entered_twice_stays_until_its_last_exit() {
    keep_spans();
    let test = || {
        let (twice, between) = (info_span!("twice"), info_span!("between"));
        twice.in_scope(|| {
            between.in_scope(|| twice.in_scope(|| assert_eq!(hueless::go(current).wait().unwrap(), None)));
            assert_eq!(current(), Some("twice"));
        });
        assert_eq!(current(), None);
    };
    run(1, move || hueless::go(test).wait().unwrap());
}

#[test]
fn an_eager_start_shares_no_span_with_its_parent() {
    keep_spans();
    let parent = || {
        let _parent = info_span!("parent").entered();
        let (release, released) = channel::bounded(1);
        let child = hueless::go_now(move || {
            assert_eq!(current(), None);
            let _child = info_span!("child").entered();
            released.recv().wait().unwrap();
            assert_eq!(current(), Some("child"));
        });
        assert_eq!(current(), Some("parent"));
        release.send(()).wait().unwrap();
        child.wait().unwrap();
    };
    run(1, move || hueless::go(parent).wait().unwrap());
}

#[test]
fn a_span_closes_when_its_fiber_is_done_with_it() {
    keep_spans();
    let test = || {
        let span = info_span!("brief");
        let (id, subscriber) = span.with_subscriber(|(id, to)| (id.clone(), to.clone())).unwrap();
        let is_open = || subscriber.downcast_ref::<Registry>().unwrap().span(&id).is_some();
        span.in_scope(|| hueless::go(|| ()).wait().unwrap());
        assert!(is_open());
        drop(span);
        assert!(!is_open());
    };
    run(1, move || hueless::go(test).wait().unwrap());
}

/// Keeps each event's fields, with its level and target among them.
#[derive(Clone, Default)]
struct Events(Arc<Mutex<Vec<BTreeMap<&'static str, String>>>>);

impl<S: Subscriber> Layer<S> for Events {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let about = event.metadata();
        let mut fields =
            BTreeMap::from([("level", about.level().to_string()), ("target", about.target().into())]);
        event.record(&mut |field: &Field, value: &dyn Debug| {
            _ = fields.insert(field.name(), format!("{value:?}"))
        });
        self.0.lock().unwrap().push(fields);
    }
}

fn lose_a_panic(builder: hueless::Builder) {
    builder.build().unwrap().run(|| {
        let (started, has_started) = channel::bounded(1);
        TaskBuilder::new().label("upload").go(move || {
            started.try_send(()).unwrap();
            panic!("lost")
        });
        has_started.recv().wait().unwrap();
    });
}

/// Returns the events that a panic nobody joins gives rise to.
fn events_of_a_lost_panic(
    filter: LevelFilter,
    builder: hueless::Builder,
) -> Vec<BTreeMap<&'static str, String>> {
    let events = Events::default();
    tracing::subscriber::set_global_default(Registry::default().with(events.clone()).with(filter)).unwrap();
    lose_a_panic(builder);
    let events = events.0.lock().unwrap();
    events.iter().filter(|event| event["kind"] == r#""unobserved_panic""#).cloned().collect()
}

fn was_printed(child: std::process::Output) -> bool {
    let stderr = String::from_utf8_lossy(&child.stderr);
    assert!(child.status.success(), "{stderr}");
    stderr.contains("panicked and nobody joined it")
}

#[test]
fn a_report_becomes_an_event() {
    assert!(!was_printed(in_child(&[], || {
        let [event] = &events_of_a_lost_panic(LevelFilter::WARN, Runtime::builder())[..] else {
            panic!("not one")
        };
        assert_eq!((&*event["level"], &*event["target"]), ("ERROR", "hueless"));
        assert_eq!(event["task.label"], r#""upload""#);
        assert!(event["task.site"].contains(file!()));
        assert!(event["message"].contains("nobody joined it"));
    })));
}

#[test]
fn a_report_that_no_subscriber_wants_is_printed() {
    let child = || assert!(events_of_a_lost_panic(LevelFilter::OFF, Runtime::builder()).is_empty());
    assert!(was_printed(in_child(&[], child)));
}

#[test]
fn a_hook_takes_the_place_of_events() {
    assert!(!was_printed(in_child(&[], || {
        let reports = Reports::default();
        assert!(events_of_a_lost_panic(LevelFilter::WARN, reports.attach(Runtime::builder())).is_empty());
        assert!(!reports.all().is_empty());
    })));
}

#[test]
fn a_report_that_every_layer_refuses_is_printed() {
    assert!(was_printed(in_child(&[], || {
        let layer = Events::default().with_filter(dynamic_filter_fn(|_, _| false));
        tracing::subscriber::set_global_default(Registry::default().with(layer)).unwrap();
        lose_a_panic(Runtime::builder());
    })));
}

#[test]
fn a_report_that_no_layer_reads_is_printed() {
    assert!(was_printed(in_child(&[], || {
        keep_spans();
        lose_a_panic(Runtime::builder());
    })));
}

#[test]
fn the_report_that_ends_the_process_is_printed_whoever_takes_it() {
    let child = in_child(&[], || {
        events_of_a_lost_panic(LevelFilter::WARN, Runtime::builder().panic_policy(PanicPolicy::Exit));
    });
    assert_eq!(child.status.code(), Some(101));
    assert!(String::from_utf8_lossy(&child.stderr).contains("panicked and nobody joined it"));
}

#[test]
fn without_a_global_subscriber_events_still_go_to_log() {
    struct Lines(Mutex<Vec<String>>);
    impl log::Log for Lines {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            true
        }
        fn log(&self, record: &log::Record<'_>) {
            self.0.lock().unwrap().push(record.args().to_string());
        }
        fn flush(&self) {}
    }
    static LINES: Lines = Lines(Mutex::new(Vec::new()));
    alone(&[], || {
        log::set_logger(&LINES).unwrap();
        log::set_max_level(log::LevelFilter::Info);
        // One that exists raises tracing's level, though it is nobody's default.
        let _unused = tracing::Dispatch::new(Registry::default());
        run(1, || hueless::go(|| hueless::blocking(|| tracing::info!("hello"))).wait().unwrap());
        assert!(LINES.0.lock().unwrap().contains(&"hello".to_owned()));
    });
}
