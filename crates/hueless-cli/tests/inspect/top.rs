//! `hueless top`.

use hueless::time::sleep;
use hueless::{TaskBuilder, prelude::*};

use crate::fixtures::{FOR_EVER, program, succeeds};
use crate::terminal::Terminal;

#[test]
fn without_a_terminal_it_prints_the_view_once() {
    let runtime = program(":0");
    let text = succeeds(&["top", "--interval=0.05", &runtime.inspector_address().unwrap()]);
    for words in ["1,203: 1,203 waiting", "0 spawns/s", "a lock taken twice", "WAITS FOR", "任务\\u{1b}[2J"]
    {
        assert!(text.contains(words), "{words}:\n{text}");
    }
    let largest = text.lines().skip_while(|line| !line.contains("WAITS FOR")).nth(1).unwrap();
    assert!(largest.trim().starts_with("1,200") && largest.ends_with("sleeper"), "{text}");
}

#[test]
#[ignore = "needs tmux"]
fn it_sorts_and_goes_down_from_a_group_to_a_backtrace() {
    let runtime = program(":0");
    let terminal = Terminal::running_top(&runtime.inspector_address().unwrap());
    terminal.shows(&["live", "turns/s", "a lock taken twice", "▼TASKS", "sleeper", "\\u{1b}[2J", "greedy"]);
    assert!(!terminal.tmux(&["display", "-p", "#{pane_title}"]).contains("owned"));
    terminal.press(&["Enter"]);
    terminal.shows(&["200 of 1,200: a timer", "PARENT"]);
    terminal.press(&["Left", "r"]);
    terminal.shows(&["▲TASKS", "greedy", "sleeper"]);
    terminal.press(&["Home", "Enter", "Enter"]);
    terminal.shows(&["name  greedy", "waits for  a mutex", "Backtrace", "lock_twice"]);
    terminal.press(&["Left", "Left", "S"]);
    terminal.shows(&["NAME▲", "greedy", "sleeper", "任务"]);
    terminal.press(&["t"]);
    terminal.shows(&["SYSTEM CALL", "idle"]);
    terminal.press(&["d"]);
    terminal.shows(&["Deadlocks", "\"greedy\"", "waits for a mutex"]);
    terminal.press(&["q"]);
    terminal.shows(&["restored, with code 0"]);
}

#[test]
#[ignore = "needs tmux"]
fn it_shows_growth_and_outlives_its_target() {
    let directory = tempfile::tempdir().unwrap();
    let socket = directory.path().join("app.sock").display().to_string();
    let runtime = program(&socket);
    let terminal = Terminal::running_top(&socket);
    terminal.shows(&["live"]);
    runtime.go(|| {
        while sleep(std::time::Duration::from_millis(10)).wait().is_ok() {
            TaskBuilder::new().label("leak").spawn(sleep(FOR_EVER));
        }
    });
    terminal.shows(&["+/S", "sleeper", " +", "leak"]);
    drop(runtime);
    terminal.shows(&["stale", "Last seen", "nothing listens", "TASKS"]);
    let silent = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    terminal.shows(&["stale", "it has yet to answer"]);
    terminal.press(&["t"]);
    terminal.shows(&["SYSTEM CALL"]);
    std::fs::remove_file(&socket).unwrap();
    drop(silent);
    let _again = program(&socket);
    terminal.shows(&["live", "1,203 waiting"]);
    terminal.press(&["C-c"]);
    terminal.shows(&["restored, with code 0"]);
}

#[test]
#[ignore = "needs tmux"]
fn every_page_of_a_hostile_saved_dump_survives_every_size() {
    let json = succeeds(&["dump", "--json", &program(":0").inspector_address().unwrap()]);
    let mut dump = json.parse().unwrap();
    crate::dump::poison(&mut dump);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, dump.to_string()).unwrap();

    let terminal = Terminal::running_top(file.path().to_str().unwrap());
    terminal.shows(&["saved"]);
    for (width, height) in [(1, 1), (2, 40), (200, 2), (9, 5), (40, 7)] {
        terminal.resize(width, height);
        for key in
            ["End", "Enter", "Enter", "NPage", "End", "d", "End", "t", "s", "Left", "Left", "Left", "Left"]
        {
            terminal.press(&[key]);
        }
    }
    terminal.resize(20, 3);
    terminal.shows(&["Possible deadlock", "TASKS"]);
    terminal.resize(120, 30);
    terminal.shows(&["saved", "1,200", "q quit"]);
    assert!(!terminal.tmux(&["display", "-p", "#{pane_title}"]).contains("owned"));
}
