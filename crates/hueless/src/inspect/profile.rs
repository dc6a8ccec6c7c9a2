//! A dump as a profile for `go tool pprof`. The field numbers are those of pprof's `profile.proto`.

use std::collections::HashMap;
use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;

use super::dump::text::Plain;
use super::{Await, Dump, Group, Place};

impl Dump {
    /// Writes a gzipped profile that `go tool pprof` reads, with one sample for each group.
    ///
    /// From its root, a sample's stack has the spawn site, the traced futures, the backtrace and the wait.
    /// Its tags are `kind`, `state` and `label`.
    ///
    /// ```no_run
    /// let file = std::fs::File::create("tasks.pprof")?;
    /// hueless::Handle::current().dump().write_profile(file)?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn write_profile(&self, out: impl Write) -> io::Result<()> {
        let mut tables = Tables::default();
        // The format has the empty string first.
        tables.string("");
        let sample_type = ValueType { name: tables.string("tasks"), unit: tables.string("count") };
        let samples = self.groups.iter().map(|group| tables.sample(group)).collect();
        let profile = Profile {
            sample_types: vec![sample_type],
            samples,
            // Tells pprof that there is nothing to look up in an executable.
            mappings: vec![Mapping { id: MAPPING, has_functions: true, has_files: true, has_lines: true }],
            time_nanos: self.taken_at_ms.saturating_mul(1_000_000),
            ..tables.profile
        };
        let mut zipped = GzEncoder::new(out, Compression::fast());
        zipped.write_all(&profile.encode_to_vec())?;
        zipped.finish().map(drop)
    }
}

const MAPPING: u64 = 1;

/// Gives each string, function and location one number.
#[derive(Default)]
struct Tables {
    profile: Profile,
    strings: HashMap<String, u64>,
    functions: HashMap<(u64, u64), u64>,
    locations: HashMap<(u64, u32), u64>,
}

impl Tables {
    fn sample(&mut self, group: &Group) -> Sample {
        let at = |what: String, place: &Option<Place>| match place {
            Some(Place { file, line, .. }) => format!("{what} at {file}:{line}"),
            None => what,
        };
        let (kind, state) = (format!("{:?}", group.kind), format!("{:?}", group.state));
        let (kind, state) = (kind.to_lowercase(), state.to_lowercase());

        let doing = group.waits_for.map_or(state.clone(), |kind| format!("waits for {kind}"));
        let mut locations = vec![self.location(&at(doing, &group.waits_at), group.waits_at.as_ref())];
        locations
            .extend(group.backtrace.iter().map(|call| self.location(&call.function, call.place.as_ref())));
        locations.extend(chain(&group.awaits).map(|link| self.location(&link.name, Some(&link.place))));
        let origin = if group.spawned_at.is_some() { "spawned" } else { "a thread" };
        locations.push(self.location(&at(origin.into(), &group.spawned_at), group.spawned_at.as_ref()));

        let tags = [("kind", Some(&*kind)), ("state", Some(&*state)), ("label", group.label.as_deref())];
        let tag = |(key, text): (_, Option<_>)| Some(Tag { text: self.string(text?), key: self.string(key) });
        Sample {
            locations,
            values: vec![group.count as u64],
            tags: tags.into_iter().filter_map(tag).collect(),
        }
    }

    fn location(&mut self, name: &str, place: Option<&Place>) -> u64 {
        let (file, line) = place.map_or(("", 0), |place| (&place.file, place.line));
        let (name, file) = (self.string(name), self.string(file));
        let Profile { functions, locations, .. } = &mut self.profile;
        let function = *self.functions.entry((name, file)).or_insert_with(|| {
            let id = functions.len() as u64 + 1;
            functions.push(Function { id, name, file });
            id
        });
        *self.locations.entry((function, line)).or_insert_with(|| {
            let id = locations.len() as u64 + 1;
            locations.push(Location { id, mapping: MAPPING, lines: vec![Line { function, line }] });
            id
        })
    }

    fn string(&mut self, text: &str) -> u64 {
        *self.strings.entry(text.to_owned()).or_insert_with(|| {
            // pprof prints these to a terminal as they are.
            self.profile.strings.push(Plain(text).to_string());
            self.profile.strings.len() as u64 - 1
        })
    }
}

/// One path through a tree of traced futures, innermost first: that to the last, which is a leaf.
fn chain(awaits: &[Await]) -> impl Iterator<Item = &Await> {
    let mut inner = u32::MAX;
    awaits.iter().rev().filter(move |link| {
        let encloses = link.depth < inner;
        inner = inner.min(link.depth);
        encloses
    })
}

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "3")]
    mappings: Vec<Mapping>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
    #[prost(uint64, tag = "9")]
    time_nanos: u64,
}

#[derive(Message)]
struct ValueType {
    #[prost(uint64, tag = "1")]
    name: u64,
    #[prost(uint64, tag = "2")]
    unit: u64,
}

#[derive(Message)]
struct Sample {
    /// Innermost first.
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(uint64, repeated, tag = "2")]
    values: Vec<u64>,
    #[prost(message, repeated, tag = "3")]
    tags: Vec<Tag>,
}

#[derive(Message)]
struct Tag {
    #[prost(uint64, tag = "1")]
    key: u64,
    #[prost(uint64, tag = "2")]
    text: u64,
}

#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(bool, tag = "7")]
    has_functions: bool,
    #[prost(bool, tag = "8")]
    has_files: bool,
    #[prost(bool, tag = "9")]
    has_lines: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    mapping: u64,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function: u64,
    #[prost(uint32, tag = "2")]
    line: u32,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    name: u64,
    #[prost(uint64, tag = "4")]
    file: u64,
}
