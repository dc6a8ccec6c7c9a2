//! The recorder's events, each packed into a word and a spawn site.

use crate::driver::Moment;
use crate::report::{Site, Tags, TaskId};

/// Why a task became ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Spawn,
    Wake,
    /// It was woken, by itself or another, before its last turn had ended.
    Yield,
    Timer,
    Io,
}

/// The kind is in the word's low bits, and is never zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Record {
    pub(crate) word: u64,
    pub(crate) site: Option<Site>,
}

/// A record, unpacked.
#[derive(Clone, Copy)]
pub(crate) enum Entry {
    /// The time of the next event. With `overdue`, the monitor has asked for it during the last turn.
    Stamp {
        at: Moment,
        overdue: bool,
    },
    /// Part of the name of the task or thread that comes next.
    Name(Text),
    Label(Text),
    /// The records that follow are this thread's, which is not a worker.
    Thread(u32),
    /// A whole turn, in which nothing happened but that it ended in a yield.
    Yielded {
        task: u64,
        site: Site,
    },
    Event(Event),
}

#[derive(Clone, Copy)]
pub(crate) enum Event {
    /// A turn begins, and any before it has ended. Unless `fresh`, a turn goes on that had begun before.
    Begin {
        task: u64,
        site: Site,
        fresh: bool,
    },
    End,
    Ready {
        task: u64,
        cause: Cause,
    },
    Steal {
        victim: u32,
        tasks: u32,
    },
    Handoff {
        from: u32,
        to: Option<u32>,
    },
}

/// A count of bytes, and then that many.
#[derive(Clone, Copy)]
pub(crate) struct Text([u8; 8]);

impl Text {
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0[1..=usize::from(self.0[0])]
    }
}

const KIND_BITS: u32 = 4;
const CAUSES: [Cause; 5] = [Cause::Spawn, Cause::Wake, Cause::Yield, Cause::Timer, Cause::Io];

const READY: u64 = 1;
const BEGIN: u64 = READY + CAUSES.len() as u64;
const RESUME: u64 = BEGIN + 1;
const END: u64 = BEGIN + 2;
const STAMP: u64 = BEGIN + 3;
const BEGIN_AND_YIELD: u64 = BEGIN + 4;
const NAME: u64 = BEGIN + 5;
const LABEL: u64 = BEGIN + 6;
const THREAD: u64 = BEGIN + 7;
const STEAL: u64 = BEGIN + 8;
const HANDOFF: u64 = BEGIN + 9;
const _: () = assert!(HANDOFF < 1 << KIND_BITS);

/// Where the second of two numbers begins.
const HALF: u32 = 30;
const BYTES_PER_RECORD: usize = 7;
/// Names and labels are cut to this.
const LONGEST_TEXT: usize = 120;
/// The most records that one name or label takes.
pub(crate) const MOST_PER_TEXT: usize = LONGEST_TEXT.div_ceil(BYTES_PER_RECORD);

impl Record {
    pub(crate) const END: Self = Self::new(END, 0);

    #[inline(always)]
    const fn new(kind: u64, value: u64) -> Self {
        Self { word: (value << KIND_BITS) + kind, site: None }
    }

    #[inline(always)]
    pub(crate) fn ready(task: TaskId, cause: Cause) -> Self {
        Self::new(READY + cause as u64, task.into())
    }

    #[inline(always)]
    pub(crate) fn begin(task: TaskId, site: Site) -> Self {
        Self { site: Some(site), ..Self::new(BEGIN, task.into()) }
    }

    /// The word of a task's `begin`, and one that also says that the turn has ended in a yield.
    #[inline(always)]
    pub(crate) fn words_of_yield(task: TaskId) -> (u64, u64) {
        (Self::new(BEGIN, task.into()).word, Self::new(BEGIN_AND_YIELD, task.into()).word)
    }

    pub(crate) fn resume(task: TaskId, site: Site) -> Self {
        Self { site: Some(site), ..Self::new(RESUME, task.into()) }
    }

    pub(crate) fn stamp(at: Moment, overdue: bool) -> Self {
        Self::new(STAMP, at.0 << 1 | u64::from(overdue))
    }

    pub(crate) fn thread(number: u32) -> Self {
        Self::new(THREAD, number.into())
    }

    pub(crate) fn steal(victim: u32, tasks: usize) -> Self {
        Self::new(STEAL, u64::from(victim) | (tasks as u64) << HALF)
    }

    pub(crate) fn handoff(from: u32, to: Option<u32>) -> Self {
        Self::new(HANDOFF, u64::from(from) | to.map_or(0, |to| u64::from(to) + 1) << HALF)
    }

    pub(crate) fn name(name: &str) -> impl ExactSizeIterator<Item = Self> {
        Self::text(NAME, name)
    }

    /// What goes before a `begin` or a `resume`.
    pub(crate) fn tags(tags: &Tags) -> impl Iterator<Item = Self> {
        let [name, label] = [&tags.name, &tags.label].map(|text| text.as_deref().unwrap_or_default());
        Self::name(name).chain(Self::text(LABEL, label))
    }

    fn text(kind: u64, text: &str) -> impl ExactSizeIterator<Item = Self> {
        let parts = text.as_bytes()[..text.floor_char_boundary(LONGEST_TEXT)].chunks(BYTES_PER_RECORD);
        parts.map(move |part| {
            let bytes = part.iter().rfold(0, |bytes, &byte| bytes << 8 | u64::from(byte));
            Self::new(kind, bytes << (8 - KIND_BITS) | part.len() as u64)
        })
    }

    pub(crate) fn unpack(self) -> Entry {
        let (kind, value) = (self.word % (1 << KIND_BITS), self.word >> KIND_BITS);
        let (first, second) = ((value % (1 << HALF)) as u32, (value >> HALF) as u32);
        let site = || self.site.expect("its kind has one");
        let text = || {
            let mut bytes = self.word.to_le_bytes();
            bytes[0] >>= KIND_BITS;
            Text(bytes)
        };
        Entry::Event(match kind {
            STAMP => return Entry::Stamp { at: Moment(value >> 1), overdue: value & 1 != 0 },
            BEGIN_AND_YIELD => return Entry::Yielded { task: value, site: site() },
            NAME => return Entry::Name(text()),
            LABEL => return Entry::Label(text()),
            THREAD => return Entry::Thread(value as u32),
            BEGIN | RESUME => Event::Begin { task: value, site: site(), fresh: kind == BEGIN },
            END => Event::End,
            STEAL => Event::Steal { victim: first, tasks: second },
            HANDOFF => Event::Handoff { from: first, to: second.checked_sub(1) },
            _ => Event::Ready { task: value, cause: CAUSES[(kind - READY) as usize] },
        })
    }
}
