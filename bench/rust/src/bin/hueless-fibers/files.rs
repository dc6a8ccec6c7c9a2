//! Small writes and reads through hueless's own file API.

use hueless::fs;
use hueless::prelude::*;
use std::io::Write;
use yardstick::*;

pub fn write() {
    let mut file = fs::File::create(file_path()).wait().unwrap();
    let mut laps = Laps::start();
    while laps.running() {
        file.write_all(RECORD).unwrap();
        laps.lap();
    }
    check_records(laps.report());
}

pub fn read() {
    let path = page_file();
    let mut laps = Laps::start();
    while laps.running() {
        assert_eq!(fs::read(&path).wait().unwrap(), PAGE);
        laps.lap();
    }
    laps.report();
}
