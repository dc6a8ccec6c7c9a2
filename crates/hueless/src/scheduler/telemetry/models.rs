//! A model of a page that is read while it is written.

use std::panic::Location;
use std::rc::Rc;

use super::page::{Page, Pen};
use super::record::Record;
use crate::sys::models::{check, fork};

#[test]
fn a_reader_sees_whole_records_in_order_and_keeps_them_when_the_page_is_recycled() {
    check(3, || {
        let records = [1, 2, 3].map(|word| Record { word, site: Some(Location::caller()) });
        let (page, pen) = (Page::blank(None), Pen::default());
        let reader = fork(&Rc::new(page.clone()), |page| page.written().records().collect::<Vec<_>>());
        pen.turn_to(Some(page.clone()));
        pen.allow(usize::MAX);
        assert!(!pen.try_amend((0, 9)), "the page is empty");
        pen.write([records[0], Record { word: 9, ..records[1] }]);
        assert!(pen.try_amend((9, 2)));
        pen.write([records[2]]);
        assert!(!pen.try_write(Record::END), "the page is full");

        pen.turn_to(None);
        pen.turn_to(Some(Page::blank(Some(page))));
        pen.allow(1);
        pen.write([Record::END]);
        let seen = reader.join().unwrap();
        assert!(
            records.starts_with(&seen) || seen == [records[0], Record { word: 9, ..records[1] }],
            "{seen:?}"
        );
    });
}
