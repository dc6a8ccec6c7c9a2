//! A thread of the operating system for each task.

fn main() {
    yardstick::unchanged::run(|task| drop(std::thread::spawn(task)));
}
