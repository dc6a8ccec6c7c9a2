//! Small writes and reads through the runtime's own file API.

use crate::rt::{AsyncWriteExt, fs};
use yardstick::*;

pub async fn write() {
    let mut file = fs::File::create(file_path()).await.unwrap();
    let mut laps = Laps::start();
    while laps.running() {
        file.write_all(RECORD).await.unwrap();
        laps.lap();
    }
    file.flush().await.unwrap();
    check_records(laps.report());
}

pub async fn read() {
    let path = page_file();
    let mut laps = Laps::start();
    while laps.running() {
        assert_eq!(fs::read(&path).await.unwrap(), PAGE);
        laps.lap();
    }
    laps.report();
}
