//! Recordings with known times, which a real one does not have.

use std::num::NonZeroU64;
use std::panic::Location;
use std::time::SystemTime;

use super::*;
use crate::report::TaskId;
use crate::telemetry::page::{Cursor, Page};
use crate::telemetry::record::Record;

fn id(task: u64) -> TaskId {
    TaskId(NonZeroU64::new(task).unwrap())
}

fn stamp(at: u64) -> Record {
    Record::stamp(Moment(at), false)
}

fn begin(task: u64) -> Record {
    Record::begin(id(task), Location::caller())
}

fn wake(task: u64) -> Record {
    Record::ready(id(task), Cause::Wake)
}

/// Replays one page for each worker.
fn replayed(since: u64, until: u64, workers: &[&[Record]]) -> Vec<Piece> {
    let pages = (0..).zip(workers).map(|(worker, records)| {
        let (page, cursor) = (Page::blank(None), Cursor::default());
        cursor.set_page(Some(page.clone()));
        cursor.allow(records.len());
        cursor.write(records.iter().copied());
        (Some(worker), page.written())
    });
    let (began, since, until, taken_at) = (Moment(0), Moment(since), Moment(until), SystemTime::now());
    let excerpt =
        Excerpt { pages: pages.collect(), began, since, until, taken_at, at_start: BTreeMap::new() };
    let mut pieces = replay(&excerpt).pieces;
    pieces.sort_by_key(|piece| (piece.track, piece.start));
    pieces
}

fn times(pieces: &[Piece]) -> Vec<(u64, u64, bool)> {
    pieces.iter().map(|piece| (piece.start.0, piece.end.0, piece.estimated)).collect()
}

fn wakers(pieces: &[Piece], task: u64) -> Vec<Option<u64>> {
    pieces.iter().filter(|piece| piece.task == task).map(|piece| piece.origin?.by).collect()
}

#[test]
fn a_run_is_spread_evenly_and_only_stamped_pieces_are_exact() {
    let records = [stamp(100), begin(1), begin(2), stamp(200), begin(3), stamp(900), Record::END];
    assert_eq!(
        times(&replayed(0, 1000, &[&records])),
        [(100, 150, true), (150, 200, true), (200, 900, false)]
    );
}

#[test]
fn a_long_turn_among_short_ones_keeps_its_length() {
    let paced = [stamp(100), begin(1), begin(1), begin(1), begin(1), stamp(300), begin(1), begin(2)];
    let prompted = [&paced[..], &[Record::stamp(Moment(5_000_000), true), Record::END]].concat();
    for (records, end) in [(&prompted[..], 5_000_000), (&paced, 9_000_000)] {
        let pieces = replayed(0, 9_000_000, &[records]);
        assert_eq!(times(&pieces[4..]), [(300, 350, true), (350, end, true)]);
        assert_eq!(pieces[5].running, end == 9_000_000);
    }
}

#[test]
fn a_turn_is_paired_with_a_wake_that_is_estimated_to_come_after_it() {
    let waker = [stamp(100), begin(1), wake(9), stamp(900), begin(2), stamp(1000), wake(9)];
    let woken = [stamp(200), begin(9), stamp(300), Record::END, stamp(1100), begin(9)];
    assert_eq!(wakers(&replayed(0, 2000, &[&waker, &woken]), 9), [Some(1), Some(2)]);
}

#[test]
fn a_turn_whose_wake_is_lost_does_not_take_the_next_ones() {
    let waker = [stamp(100), begin(1), wake(9), stamp(900), Record::END];
    let woken = [stamp(200), begin(9), stamp(300), Record::END, stamp(1100), begin(9)];
    assert_eq!(wakers(&replayed(0, 2000, &[&waker, &woken]), 9), [None, Some(1)]);
}

#[test]
fn a_yield_that_was_added_to_its_turn_causes_the_next() {
    let yielded = Record { word: Record::words_of_yield(id(1)).1, ..begin(1) };
    let pieces = replayed(0, 1000, &[&[stamp(100), yielded, begin(2), begin(1), stamp(500), Record::END]]);
    assert_eq!(times(&pieces), [(100, 300, true), (300, 400, true), (400, 500, true)]);
    assert_eq!(pieces[2].origin.map(|origin| (origin.cause, origin.at)), Some((Cause::Yield, Moment(200))));
}

#[test]
fn nothing_is_inferred_from_before_the_last_dropped_page() {
    let quiet = [stamp(100), begin(1), stamp(150), wake(9), stamp(200), begin(2)];
    let pieces = replayed(500, 2000, &[&quiet, &[stamp(600), begin(9), stamp(3000), Record::END]]);
    assert_eq!(times(&pieces), [(200, 2000, false), (600, 2000, false)]);
    assert_eq!(wakers(&pieces, 9), [None]);
}
