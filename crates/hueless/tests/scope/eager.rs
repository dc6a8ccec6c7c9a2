use hueless::cancel::{self, Reason};
use hueless::time::sleep;
use hueless::{go_now, prelude::*, scope, spawn_now};

use crate::everywhere;
use crate::support::MS;

hueless::task_local!(static OWNER: &'static str);

#[test]
fn an_eager_task_and_its_parent_keep_their_own_scopes_and_locals() {
    everywhere(|| {
        let child = || OWNER.sync_scope("child", || sleep(MS).wait().map(|()| OWNER.get()));
        OWNER.sync_scope("parent", || {
            scope(|s| {
                s.cancel();
                let children = [go_now(child), spawn_now(async move { child() })];
                assert_eq!(
                    (cancel::check().unwrap_err().reason(), OWNER.get()),
                    (Reason::Requested, "parent")
                );
                assert_eq!(children.map(|child| child.wait().unwrap()), [Ok("child"); 2]);
            });
        });
    });
}
