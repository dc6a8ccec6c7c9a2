//! Who sits in which seat, and so how many threads there are.
//!
//! Lasting worker `i` sits in main seat `i` whenever it is not stuck. Spares fill the seats of the stuck
//! and those of the apart crew. A worker with no seat runs only its own fibers.

use std::collections::BTreeSet;
use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};

use super::config::WaitMode;
use super::serve;
use super::shared::Shared;
use super::worker::{Presence, Worker, attention};
use crate::sys::sync::unpoisoned;
use crate::task::MOST_HOMES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    Main,
    Apart,
}

/// What a worker is told when it checks in.
#[derive(Clone, Copy)]
pub(super) struct Assignment {
    /// The crew that it serves, or served last.
    pub(super) side: Side,
    pub(super) seated: bool,
    /// The runtime has stopped: end when the last fiber has.
    pub(super) dismissed: bool,
}

impl Assignment {
    pub(super) fn crew(self) -> Option<Side> {
        self.seated.then_some(self.side)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Seated(usize),
    /// It lost its seat by being stuck, and has not checked in since.
    Aside,
    Free,
    Gone,
}

#[derive(Clone, Copy)]
struct Record {
    standing: Standing,
    side: Side,
}

#[derive(Default)]
pub(super) struct Roster {
    book: Mutex<Book>,
    /// Workers that are blocked in one of our own waits.
    pub(super) waiting: AtomicUsize,
}

#[derive(Default)]
struct Book {
    /// By worker index.
    records: Vec<Record>,
    /// The spares that are `Free`. The lowest is used first, so that the others can retire.
    free: BTreeSet<u32>,
    /// The spares that are `Gone`.
    gone: BTreeSet<u32>,
    closed: bool,
    handoffs: u64,
}

/// The book, open.
struct Clerk<'a> {
    shared: &'a Shared,
    book: MutexGuard<'a, Book>,
}

impl Roster {
    fn clerk<'a>(&'a self, shared: &'a Shared) -> Clerk<'a> {
        Clerk { shared, book: unpoisoned(self.book.lock()) }
    }

    /// Starts the lasting workers.
    pub(super) fn open(&self, shared: &Shared) -> io::Result<()> {
        let mut clerk = self.clerk(shared);
        (0..shared.config.workers)
            .try_for_each(|seat| clerk.hire().map(|index| clerk.seat(index, Side::Main, seat)))
    }

    /// Empties every seat for good.
    pub(super) fn close(&self, shared: &Shared) {
        let mut clerk = self.clerk(shared);
        clerk.book.closed = true;
        shared.all_workers().for_each(|worker| clerk.unseat(worker.index, Standing::Aside));
        shared.all_workers().for_each(|worker| worker.call(attention::STANDING));
    }

    /// The crew in which the worker has a seat.
    pub(super) fn seat_of(&self, shared: &Shared, worker: &Worker) -> Option<Side> {
        let record = self.clerk(shared).book.records[worker.index as usize];
        matches!(record.standing, Standing::Seated(_)).then_some(record.side)
    }

    /// The handoff: gives a stuck worker's seat and tasks to another thread.
    pub(super) fn set_aside(&self, shared: &Shared, worker: &Worker) {
        let mut clerk = self.clerk(shared);
        if let Record { standing: Standing::Seated(seat), side } = clerk.book.records[worker.index as usize] {
            clerk.book.handoffs += 1;
            clerk.unseat(worker.index, Standing::Aside);
            clerk.staff_or_tell();
            shared.note_handoff(worker.index, shared.crew(side).holder(seat).map(|holder| holder.index));
        }
    }

    pub(super) fn handoffs(&self) -> u64 {
        unpoisoned(self.book.lock()).handoffs
    }

    /// The workers that have lost their seats by being stuck, and have not checked in since.
    pub(super) fn aside(&self) -> BTreeSet<u32> {
        let book = unpoisoned(self.book.lock());
        let numbered = (0..).zip(&book.records);
        numbered.filter(|(_, record)| record.standing == Standing::Aside).map(|(index, _)| index).collect()
    }

    /// Called by a worker between tasks, which proves that it is not stuck.
    pub(super) fn check_in(&self, shared: &Shared, worker: &Worker) -> Assignment {
        let mut clerk = self.clerk(shared);
        let index = worker.index;
        if clerk.book.records[index as usize].standing == Standing::Aside && !clerk.book.closed {
            if shared.is_lasting(worker) {
                if let Some(spare) = shared.main.holder(index as usize) {
                    clerk.unseat(spare.index, Standing::Free);
                }
                clerk.seat(index, Side::Main, index as usize);
            } else {
                clerk.set_standing(index, Standing::Free);
            }
            clerk.staff_or_tell();
        }
        let Record { standing, side } = clerk.book.records[index as usize];
        Assignment { side, seated: matches!(standing, Standing::Seated(_)), dismissed: clerk.book.closed }
    }

    /// Fills the vacant seats that are needed. The error says why one is still vacant.
    pub(super) fn staff(&self, shared: &Shared) -> io::Result<()> {
        self.clerk(shared).staff()
    }

    /// The same, for a thread that has given the apart crew a task and leaves any trouble to the monitor.
    pub(super) fn staff_apart(&self, shared: &Shared) {
        self.clerk(shared).staff_or_tell();
    }

    /// Gives an apart worker's seat to one with fewer fibers, so that a stall holds up as few as can be.
    pub(super) fn relieve(&self, shared: &Shared, worker: &Worker) {
        let mut clerk = self.clerk(shared);
        let Record { standing: Standing::Seated(seat), side: Side::Apart } =
            clerk.book.records[worker.index as usize]
        else {
            return;
        };
        let lighter = |clerk: &Clerk<'_>| {
            clerk.lightest(Side::Apart).filter(|&index| shared.worker(index).fibers() < worker.fibers())
        };
        // A quarter of the threads is left for those that really stall.
        let relief = clerk.unburdened().or_else(|| clerk.hire_within(3, 4).ok()).or_else(|| lighter(&clerk));
        if let Some(relief) = relief {
            clerk.unseat(worker.index, Standing::Free);
            clerk.seat(relief, Side::Apart, seat);
            clerk.staff_or_tell();
        }
    }

    /// Lets an idle spare go, unless it has been given a main seat meanwhile.
    pub(super) fn retire(&self, shared: &Shared, worker: &Worker) -> bool {
        let mut clerk = self.clerk(shared);
        let Record { standing, side } = clerk.book.records[worker.index as usize];
        if side == Side::Main && standing != Standing::Free {
            return false;
        }
        clerk.unseat(worker.index, Standing::Free);
        // From here on the thread leaves its `Worker` alone, for the next one to have.
        worker.set_presence(Presence::Gone);
        clerk.set_standing(worker.index, Standing::Gone);
        // Its timers are now the monitor's to fire.
        shared.bell.ring_if_dozing();
        clerk.staff_or_tell();
        true
    }
}

impl Clerk<'_> {
    fn set_standing(&mut self, index: u32, standing: Standing) {
        self.book.records[index as usize].standing = standing;
        let book = &mut *self.book;
        for (set, member) in [(&mut book.free, Standing::Free), (&mut book.gone, Standing::Gone)] {
            if standing == member {
                set.insert(index);
            } else {
                set.remove(&index);
            }
        }
    }

    fn seat(&mut self, index: u32, side: Side, seat: usize) {
        let worker = self.shared.worker(index);
        self.set_standing(index, Standing::Seated(seat));
        self.book.records[index as usize].side = side;
        if side == Side::Main {
            worker.queue.open();
        }
        self.shared.crew(side).seat(seat, index);
        worker.call(attention::STANDING);
        // It may have blocked since it was chosen, and then it has not seen the call.
        if worker.presence() == Presence::Waiting {
            self.unseat(index, Standing::Aside);
        }
    }

    /// Leaves it to the monitor to try again, and to report.
    fn staff_or_tell(&mut self) {
        if self.staff().is_err() {
            self.shared.bell.ring_if_dozing();
        }
    }

    /// Does nothing to a worker that has no seat.
    fn unseat(&mut self, index: u32, then: Standing) {
        if let Record { standing: Standing::Seated(seat), side } = self.book.records[index as usize] {
            self.set_standing(index, then);
            self.shared.worker(index).call(attention::STANDING);
            self.shared.crew(side).vacate(seat);
        }
    }

    fn staff(&mut self) -> io::Result<()> {
        let Shared { main, apart, .. } = self.shared;
        if self.book.closed {
            return Ok(());
        }
        while let Some(seat) = main.vacancy() {
            let spare = self.lightest(Side::Main).or_else(|| self.unburdened());
            let spare = spare.map_or_else(|| self.hire_within(1, 1), Ok);
            // With no thread to be had, mixing with marked fibers is better than not running at all.
            let spare = spare.or_else(|error| self.lightest(Side::Apart).ok_or(error))?;
            self.seat(spare, Side::Main, seat);
        }
        let mut wanted = apart.injector.len();
        while let Some(seat) = apart.vacancy().filter(|_| wanted > 0) {
            // An eighth of the threads is left for the main crew's handoffs.
            let spare = self.unburdened().map_or_else(|| self.hire_within(7, 8), Ok);
            let spare = spare.or_else(|error| self.lightest(Side::Apart).ok_or(error))?;
            self.seat(spare, Side::Apart, seat);
            wanted -= usize::from(apart.holder(seat).is_some());
        }
        Ok(())
    }

    /// Free spares that are between tasks. One that is in a task may be stuck there.
    fn available(&self) -> impl Iterator<Item = &Worker> {
        let free = self.book.free.iter().map(|&index| self.shared.worker(index));
        free.filter(|worker| !worker.activity.tick().is_in_task())
    }

    /// One with no fibers, which can serve either side.
    fn unburdened(&self) -> Option<u32> {
        self.available().find(|worker| worker.fibers() == 0).map(|worker| worker.index)
    }

    /// Of those that last served `side`, the one with fewest fibers.
    fn lightest(&self, side: Side) -> Option<u32> {
        let mut of_side =
            self.available().filter(|worker| self.book.records[worker.index as usize].side == side);
        let first = of_side.next()?;
        let rest = of_side.take_while(|_| first.fibers() > 0);
        std::iter::once(first).chain(rest).min_by_key(|worker| worker.fibers()).map(|worker| worker.index)
    }

    /// Starts a thread, if that keeps their number within the given fraction of the cap.
    fn hire_within(&mut self, numerator: usize, denominator: usize) -> io::Result<u32> {
        let config = &self.shared.config;
        // Where every wait takes a thread, counting those would turn the cap into a deadlock.
        let exempt =
            if config.wait_mode == WaitMode::Block { self.shared.roster.waiting.load(Relaxed) } else { 0 };
        let counted = (self.book.records.len() - self.book.gone.len()).saturating_sub(exempt);
        if counted >= (config.max_threads * numerator).div_ceil(denominator) {
            return Err(io::Error::other(format!(
                "{counted} threads are in use, and the cap is {}; stop tasks from blocking, or raise \
                 HUELESS_MAX_THREADS or `Builder::max_threads`",
                config.max_threads
            )));
        }
        self.hire()
    }

    /// The new worker is `Aside`; the caller seats it before letting go of the lock.
    fn hire(&mut self) -> io::Result<u32> {
        let shared = self.shared;
        if self.book.gone.is_empty() && self.book.records.len() >= MOST_HOMES {
            return Err(io::Error::other("a runtime cannot have more workers"));
        }
        let index = self.book.gone.first().copied().unwrap_or_else(|| {
            let index = self.book.records.len() as u32;
            self.book.records.push(Record { standing: Standing::Gone, side: Side::Main });
            shared.workers.push(Worker::new(index, shared.poller.clone()));
            index
        });
        let started =
            shared.start_thread(&format!("hueless-{index}"), move |shared| serve::work(shared, index));
        self.set_standing(index, if started.is_ok() { Standing::Aside } else { Standing::Gone });
        started.map(|()| index)
    }
}
