//! How other threads reach the monitor, and how often shortages are reported.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use crate::driver::Moment;
use crate::report::Site;
use crate::sys::sync::unpoisoned;
use crate::sys::unhooked::Mutex;
use crate::sys::{Parker, Stamp};

/// The least time between two reports of one site, or of one shortage.
pub(crate) const REPORT_GAP: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct MonitorSignal {
    pub(crate) parker: Arc<Parker>,
    /// The monitor has stopped its regular looks at the workers.
    pub(super) dozing: AtomicBool,
    /// Something has run since the last deadlock scan began.
    pub(crate) scan_wanted: AtomicBool,
}

impl MonitorSignal {
    /// Call it after a `SeqCst` change that the monitor must see: it checks again once it has said it dozes.
    #[inline]
    pub(crate) fn wake_if_dozing(&self) {
        if self.dozing.load(SeqCst) {
            self.wake();
        }
    }

    #[cold]
    fn wake(&self) {
        // Nobody has kept the coarse time meanwhile.
        Stamp::now();
        if self.dozing.swap(false, SeqCst) {
            self.parker.unpark();
        }
    }

    /// Asks for a deadlock scan, after a change that the monitor would not see.
    pub(crate) fn request_scan(&self) {
        if !self.scan_wanted.load(Relaxed) && !self.scan_wanted.swap(true, SeqCst) {
            self.parker.unpark();
        }
    }
}

#[derive(Default)]
pub(crate) struct ReportLimits {
    /// Once only, since a stale waker looks the same.
    pub(crate) frozen_branch: SiteSet,
    pub(crate) ignored_cancel: SiteLimit,
    pub(crate) late_job: SiteLimit,
    pub(crate) no_stack: RateLimit,
    pub(crate) no_thread: RateLimit,
    pub(crate) starved_pool: RateLimit,
}

#[derive(Default)]
pub(crate) struct RateLimit(AtomicU64);

impl RateLimit {
    pub(crate) fn allows(&self) -> bool {
        let now = Moment::now();
        self.0.fetch_update(Relaxed, Relaxed, |next| (now.0 >= next).then_some((now + REPORT_GAP).0)).is_ok()
    }
}

/// A [`RateLimit`] for each place in the source.
#[derive(Default)]
pub(crate) struct SiteLimit(Mutex<HashMap<Site, RateLimit>>);

impl SiteLimit {
    pub(crate) fn allows(&self, site: Site) -> bool {
        unpoisoned(self.0.lock()).entry(site).or_default().allows()
    }
}

#[derive(Default)]
pub(crate) struct SiteSet(Mutex<HashSet<Site>>);

impl SiteSet {
    pub(crate) fn contains(&self, site: Site) -> bool {
        unpoisoned(self.0.lock()).contains(site)
    }

    /// Returns whether it is new.
    pub(crate) fn insert(&self, site: Site) -> bool {
        unpoisoned(self.0.lock()).insert(site)
    }
}
