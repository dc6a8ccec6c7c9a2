//! Types are erased, and everything else stays where it was.

use crate::project::{Project, run};

#[test]
fn an_error_points_at_the_line_as_written() {
    let script = "interface 用户 {\n  id: number;\n}\nenum E {\n  A,\n  B,\n}\nfunction f(u: 用户): never {\n  throw new Error('boom');\n}\nf({ id: E.B });";
    run("main.ts", script).ends(1, &[]).says("main.ts:9:").says("main.ts:11:");
    run("main.ts", "let a: number;\nlet b: = 1;").ends(1, &[]).says("SyntaxError").says("main.ts:2:8");
}

#[test]
fn each_kind_of_type_syntax_is_erased_without_changing_the_meaning() {
    let outcome = run("main.mts", include_str!("syntax.ts"));
    outcome.prints(&["checked"]);
}

#[test]
fn imports_and_exports_of_types_are_dropped() {
    let main = "import type { A } from './absent';
        import Unused, * as all from './lib.js';
        import { Shape, type Id, area, Kind } from './lib';
        import { OnlyAType } from './also-absent';
        const s: Shape & A & OnlyAType & Unused = { side: 3 as Id };
        console.log(area(s), Kind.Square, Object.keys(all).join());";
    let lib = "interface Shape { side: number }
        export type Id = number;
        export type * from './absent';
        export enum Kind { Square = 'square' }
        const area = (s: Shape) => s.side ** 2;
        export { Shape, area };
        export default Shape;";
    Project::new(&[("main.ts", main), ("lib.ts", lib)]).run("main.ts").prints(&["9 square Kind,area"]);
    Project::new(&[
        ("main.cts", "import n = require('./n.cts'); console.log(n)"),
        ("n.cts", "export = 5 as number"),
    ])
    .run("main.cts")
    .prints(&["5"]);
}

#[test]
fn what_needs_a_compiler_is_refused_by_name() {
    run("a.ts", "\nnamespace N { export const a = 1; }").ends(1, &[]).says("namespace").says("a.ts:2:1");
    run("a.ts", "class A { @logged m() {} }").ends(1, &[]).says("decorators are not supported");
    // With its type blanked, this would no longer multiply the sum.
    run("a.ts", "1 + 2 as number * 3").ends(1, &[]).says("SyntaxError");
    run("a.tsx", "<a />").ends(1, &[]).says("cannot load .tsx files");
}

#[test]
fn deep_nesting_is_an_error_and_not_a_crash() {
    run("a.ts", &format!("let x = {}", "[".repeat(400_000)))
        .ends(1, &[])
        .says("more than 1000 deep")
        .says(":1:1009");
    run("a.ts", &format!("{}1", "!".repeat(100_000))).ends(1, &[]).says("Maximum call stack size exceeded");
    run("a.ts", &"'('; /[(]/; // {\n".repeat(2000)).prints(&[]);
}
