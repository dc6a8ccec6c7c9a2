//! Reads a trace as a viewer does, and checks what must hold of every one.

use std::collections::HashMap;

use hueless::Handle;
use serde_json::Value;

/// Times are in nanoseconds.
#[derive(Debug)]
pub struct Slice {
    pub name: String,
    pub category: String,
    pub thread: String,
    pub start: u64,
    pub end: u64,
    pub args: Value,
    /// The slice from which an arrow comes, by its place.
    from: Option<usize>,
}

pub struct Reading {
    pub text: String,
    pub metadata: Value,
    /// Each thread's are together, in order. Instants come after them all.
    pub slices: Vec<Slice>,
}

fn nanos(micros: &Value) -> u64 {
    (micros.as_f64().unwrap() * 1000.0).round() as u64
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

impl Reading {
    /// Takes a trace of the current runtime.
    pub fn take() -> Self {
        let mut file = Vec::new();
        Handle::current().trace().expect("it has been recording").write_json(&mut file).unwrap();
        let json: Value = serde_json::from_slice(&file).unwrap();
        assert_eq!(
            (&json["metadata"]["format"], &json["metadata"]["version"]),
            (&"hueless-trace".into(), &1.into())
        );
        let events = json["traceEvents"].as_array().unwrap();
        let of_phase = |phase| events.iter().filter(move |event| event["ph"] == phase);
        let place = |event: &Value| (event["tid"].as_u64().unwrap(), nanos(&event["ts"]));

        let names = of_phase("M").filter(|event| event["name"] == "thread_name");
        let threads: HashMap<_, _> =
            names.map(|event| (place(event).0, text(&event["args"]["name"]))).collect();
        let slice = |event: &Value| Slice {
            name: text(&event["name"]),
            category: text(&event["cat"]),
            thread: threads[&place(event).0].clone(),
            start: place(event).1,
            end: place(event).1 + event.get("dur").map_or(0, nanos),
            args: event["args"].clone(),
            from: None,
        };
        let mut spans: Vec<_> = of_phase("X").map(|event| (place(event), slice(event))).collect();
        spans.sort_by_key(|(place, _)| *place);
        let (places, mut slices): (Vec<_>, Vec<_>) = spans.into_iter().unzip();
        for (next, slice) in (1..places.len()).zip(&slices) {
            assert!(
                places[next - 1].0 != places[next].0 || slice.end <= places[next].1,
                "overlap: {slice:?}"
            );
        }

        let enclosing = |event: &Value, slices: &[Slice]| {
            let found = places.partition_point(|&start| start <= place(event)) - 1;
            assert!(
                places[found].0 == place(event).0 && place(event).1 < slices[found].end,
                "loose: {event}"
            );
            found
        };
        let mut tails: HashMap<_, _> = of_phase("s").map(|event| (&event["id"], event)).collect();
        for head in of_phase("f") {
            let tail = tails.remove(&head["id"]).expect("an arrow has one tail");
            assert!(place(tail).1 < place(head).1, "an arrow goes back in time");
            let (from, to) = (enclosing(tail, &slices), enclosing(head, &slices));
            let by = if slices[from].category == "task" { "by" } else { "task" };
            assert_eq!(slices[from].args["task"], slices[to].args[by]);
            slices[to].from = Some(from);
        }
        assert!(tails.is_empty(), "an arrow has no head");
        slices.extend(of_phase("i").map(slice));
        Self { text: String::from_utf8(file).unwrap(), metadata: json["metadata"].clone(), slices }
    }

    /// In order of time.
    pub fn named(&self, name: &str) -> Vec<&Slice> {
        let mut found: Vec<_> = self.slices.iter().filter(|slice| slice.name == name).collect();
        found.sort_by_key(|slice| slice.start);
        found
    }

    #[track_caller]
    pub fn only(&self, name: &str) -> &Slice {
        let [slice] = self.named(name)[..] else { panic!("not one {name:?} in {}", self.text) };
        slice
    }

    /// Where the arrow to `slice` comes from.
    pub fn source(&self, slice: &Slice) -> Option<&Slice> {
        slice.from.map(|from| &self.slices[from])
    }

    /// For each piece of a task, its cause and the name of the slice at the other end of its arrow.
    pub fn story(&self, name: &str) -> Vec<(&str, &str)> {
        let pieces = self.named(name).into_iter();
        let source = |piece| self.source(piece).map_or("", |source| &*source.name);
        pieces.map(|piece| (piece.args["cause"].as_str().unwrap_or(""), source(piece))).collect()
    }
}
