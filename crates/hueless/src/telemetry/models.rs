//! A model of a page that is read while it is written.

use std::panic::Location;
use std::rc::Rc;

use super::page::{Cursor, Page};
use super::record::Record;
use crate::sys::models::{check, fork};

#[test]
fn a_reader_sees_whole_records_in_order_and_keeps_them_when_the_page_is_recycled() {
    check(3, || {
        let records = [1, 2, 3].map(|word| Record { word, site: Some(Location::caller()) });
        let (page, cursor) = (Page::blank(None), Cursor::default());
        let reader = fork(&Rc::new(page.clone()), |page| page.written().records().collect::<Vec<_>>());
        cursor.set_page(Some(page.clone()));
        cursor.allow(usize::MAX);
        assert!(!cursor.try_amend((0, 9)), "the page is empty");
        cursor.write([records[0], Record { word: 9, ..records[1] }]);
        assert!(cursor.try_amend((9, 2)));
        cursor.write([records[2]]);
        assert!(!cursor.try_write(Record::END), "the page is full");

        cursor.set_page(None);
        cursor.set_page(Some(Page::blank(Some(page))));
        cursor.allow(1);
        cursor.write([Record::END]);
        let seen = reader.join().unwrap();
        assert!(
            records.starts_with(&seen) || seen == [records[0], Record { word: 9, ..records[1] }],
            "{seen:?}"
        );
    });
}
