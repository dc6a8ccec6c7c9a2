//! Turns pages of records into pieces and marks, and gives a time to the events that have no stamp.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::origins::{Links, Span, Step};
use super::timeline::{Cause, Incident, Mark, Origin, Piece, Timeline, Track};
use crate::driver::Moment;
use crate::report::Tags;
use crate::telemetry::buffer::Excerpt;
use crate::telemetry::record::{Entry, Event};

/// The time between events in a run, until a run has shown it.
const USUAL_STEP_NANOS: u64 = 20;
/// Events that keep further apart than this have stamps, so such a run had a long turn in it.
const LONGEST_STEP_NANOS: u64 = 3000;
/// A shorter run says little about the pace.
const LEAST_TELLING_RUN: usize = 4;

pub(super) fn replay(excerpt: &Excerpt) -> Timeline {
    let mut timeline = Timeline {
        since: excerpt.since,
        until: excerpt.until,
        taken_at: excerpt.taken_at,
        overflowed: excerpt.since > excerpt.began,
        threads: BTreeMap::new(),
        pieces: Vec::new(),
        marks: Vec::new(),
    };
    let mut links = Links::default();
    let mut readers = BTreeMap::new();
    for (&worker, task) in &excerpt.at_start {
        let mut reader = Reader::new(Track::Worker(worker));
        let begin = Event::Begin { task: task.id.into(), site: task.site, fresh: false };
        reader.run.push((begin, Tags { name: task.name.clone(), label: task.label.clone() }));
        reader.flush(excerpt.began, false, &mut timeline, &mut links);
        readers.insert(reader.track, reader);
    }
    for (writer, page) in &excerpt.pages {
        let mut track = writer.map_or(Track::Other(0), Track::Worker);
        let (mut name, mut label) = (Vec::new(), Vec::new());
        for record in page.records() {
            let reader = readers.entry(track).or_insert_with(|| Reader::new(track));
            match record.unpack() {
                Entry::Name(text) => name.extend(text.bytes()),
                Entry::Label(text) => label.extend(text.bytes()),
                Entry::Thread(number) => {
                    track = Track::Other(number);
                    timeline.threads.insert(track, take_text(&mut name).unwrap_or_default());
                }
                Entry::Stamp { at, overdue } => {
                    reader.flush(at, overdue, &mut timeline, &mut links);
                    reader.stamp = Some(at);
                }
                Entry::Yielded { task, site } => reader.run.extend([
                    (Event::Begin { task, site, fresh: true }, take_tags(&mut name, &mut label)),
                    (Event::Ready { task, cause: Cause::Yield }, Tags::default()),
                ]),
                Entry::Event(event) => reader.run.push((event, take_tags(&mut name, &mut label))),
            }
        }
    }
    for mut reader in readers.into_values() {
        reader.flush(excerpt.until, true, &mut timeline, &mut links);
        reader.finish(&mut timeline);
    }
    links.resolve(&mut timeline.pieces);
    timeline.pieces.retain(|piece| piece.end > excerpt.since);
    name_workers(&mut timeline);
    timeline
}

fn take_tags(name: &mut Vec<u8>, label: &mut Vec<u8>) -> Tags {
    Tags { name: take_text(name), label: take_text(label) }
}

fn take_text(bytes: &mut Vec<u8>) -> Option<Arc<str>> {
    let text = (!bytes.is_empty()).then(|| String::from_utf8_lossy(bytes).into());
    bytes.clear();
    text
}

fn name_workers(timeline: &mut Timeline) {
    let Timeline { threads, pieces, marks, .. } = timeline;
    for track in pieces.iter().map(|piece| piece.track).chain(marks.iter().map(|mark| mark.track)) {
        if let Track::Worker(index) = track {
            threads.entry(track).or_insert_with(|| format!("hueless-{index}").into());
        }
    }
}

/// Follows one thread.
struct Reader {
    track: Track,
    /// The time of the first event of `run`, unless the stamp has been dropped.
    stamp: Option<Moment>,
    /// The events since the last stamp.
    run: Vec<(Event, Tags)>,
    step: u64,
    /// The time of the last event. Each gets a later one, so that slices cannot be confused.
    latest: Moment,
    /// The piece that has not ended, by its place in the timeline.
    open: Option<usize>,
}

impl Reader {
    fn new(track: Track) -> Self {
        Self { track, stamp: None, run: Vec::new(), step: USUAL_STEP_NANOS, latest: Moment(0), open: None }
    }

    /// Spreads the run evenly up to `next`. If that is `overdue`, any time that the usual pace does not
    /// explain has most likely gone in the last turn, and is left to that.
    fn flush(&mut self, next: Moment, overdue: bool, timeline: &mut Timeline, links: &mut Links) {
        let mut run = std::mem::take(&mut self.run);
        let first = self.stamp.unwrap_or(next);
        let even = next.0.saturating_sub(first.0) / run.len().max(1) as u64;
        if run.len() >= LEAST_TELLING_RUN && !overdue {
            self.step = even.min(LONGEST_STEP_NANOS);
        }
        let step = if overdue { self.step.min(even) } else { even };
        for (place, (event, tags)) in run.drain(..).enumerate() {
            let at = Moment((first.0 + place as u64 * step).max(self.latest.0 + 1));
            self.latest = at;
            let is_exact = place == 0 && self.stamp.is_some();
            let (earliest, latest) = if is_exact { (at, at) } else { (first, next) };
            let span = Span { track: self.track, earliest, at, latest };
            if at < timeline.until {
                self.apply(event, tags, span, is_exact, timeline, links);
            }
        }
        self.run = run;
    }

    fn apply(
        &mut self,
        event: Event,
        tags: Tags,
        span: Span,
        is_exact: bool,
        timeline: &mut Timeline,
        links: &mut Links,
    ) {
        let (track, at) = (self.track, span.at);
        let current = self.open.map(|open| timeline.pieces[open].task);
        let is_kept = at >= timeline.since;
        let mut mark = |track, what| timeline.marks.extend(is_kept.then_some(Mark { track, at, what }));
        match event {
            Event::Begin { task, fresh: false, .. } if current == Some(task) => {}
            Event::Begin { task, site, fresh } => {
                self.close(at, is_exact, timeline);
                let place = timeline.pieces.len();
                let (estimated, running, origin) = (!is_exact, false, None);
                let piece = Piece { track, task, site, tags, start: at, end: at, estimated, running, origin };
                timeline.pieces.push(piece);
                self.open = Some(place);
                if fresh && is_kept {
                    links.turns.push(Step { task, span, what: place });
                }
            }
            Event::End => self.close(at, is_exact, timeline),
            Event::Ready { task, cause } => {
                if current.is_none() {
                    mark(track, Incident::Ready { task, cause });
                }
                if is_kept {
                    links.causes.push(Step { task, span, what: Origin { cause, track, at, by: current } });
                }
            }
            Event::Steal { victim, tasks } => mark(track, Incident::Steal { victim, tasks }),
            Event::Handoff { from, to } => mark(Track::Worker(from), Incident::Handoff { successor: to }),
        }
    }

    fn close(&mut self, end: Moment, is_exact: bool, timeline: &mut Timeline) {
        if let Some(open) = self.open.take() {
            timeline.pieces[open].end = end;
            timeline.pieces[open].estimated |= !is_exact;
        }
    }

    fn finish(mut self, timeline: &mut Timeline) {
        self.open.inspect(|&open| timeline.pieces[open].running = true);
        self.close(timeline.until, true, timeline);
    }
}

#[cfg(all(test, not(hueless_loom)))]
mod tests;
