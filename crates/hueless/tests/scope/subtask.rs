//! `subtask`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use futures::future::{Either, select};
use hueless::cancel::{self, Reason};
use hueless::time::{self, sleep};
use hueless::{TaskBuilder, channel, prelude::*, subtask};

use crate::support::{FOR_EVER, MS, run};

#[test]
fn another_librarys_select_ends_its_wait() {
    run(1, || {
        let ((begin, begun), (end, ended)) = (channel::bounded(1), channel::bounded(1));
        let work = subtask(async move {
            begin.try_send(()).unwrap();
            end.try_send(sleep(FOR_EVER).wait()).unwrap();
        });
        assert!(matches!(select(work, begun.recv()).wait(), Either::Right(_)));
        assert!(ended.recv().wait().unwrap().is_err());
    });
}

#[test]
fn it_has_its_callers_scope_label_and_locals() {
    hueless::task_local!(static USER: &'static str);
    run(1, || {
        let end = time::now() + 20 * MS;
        let look = async {
            (hueless::set_label(None), USER.get(), cancel::deadline(), cancel::cancelled().wait().reason())
        };
        let caller = move || USER.sync_scope("ann", || cancel::with_deadline(end, || subtask(look).wait()));
        let seen = TaskBuilder::new().label("upload").go(caller).wait().unwrap();
        assert_eq!(seen, Ok((Some("upload".into()), "ann", Some(end), Reason::Deadline)));
    });
}

#[test]
fn its_panic_is_the_callers() {
    run(1, || {
        let caught = catch_unwind(AssertUnwindSafe(|| subtask(async { std::panic::panic_any(7) }).wait()));
        assert_eq!(caught.unwrap_err().downcast_ref(), Some(&7));
    });
}
