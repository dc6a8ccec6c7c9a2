//! Generated programs give the output and exit code that the installed `node` does.

use std::env;
use std::process::Command;

use crate::generator::generate;
use crate::project::Project;

#[test]
#[ignore = "needs node"]
fn generated_programs_behave_as_in_node() {
    let count = env::var("HUELESS_JS_PROGRAMS").map_or(30, |count| count.trim().parse().expect("a count"));
    let (mut failures, mut lines, mut nonzero) = (Vec::new(), 0, 0);
    for seed in 0..count {
        let program = generate(seed);
        let project = Project::new(&[(program.file, &program.source)]);
        let expected = project.outcome(Command::new("node").arg(program.file));
        assert!(expected.stdout.contains("exit"), "seed {seed} is no valid program: {}", expected.stderr);
        lines += expected.stdout.lines().count();
        nonzero += usize::from(expected.code != Some(0));
        let actual = project.run(program.file);
        if (&actual.stdout, actual.code) != (&expected.stdout, expected.code) {
            if failures.is_empty() {
                println!(
                    "seed {seed}, {}:\n{}\nnode: {expected:?}\nhueless: {actual:?}",
                    program.file, program.source
                );
            }
            failures.push(seed);
        }
    }
    println!("{count} programs printed {lines} lines, and {nonzero} had an exit code other than 0");
    assert!(failures.is_empty(), "these seeds differ: {failures:?}");
}
