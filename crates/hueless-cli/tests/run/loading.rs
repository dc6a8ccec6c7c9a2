//! Files as people save them, and modules of each kind.

use crate::project::{Project, run};

#[test]
fn a_mark_a_shebang_crlf_and_chinese_change_nothing() {
    let clean =
        "const 问候 = `你好\n世界`; // 注释\nconsole.log(问候.length, 问候);\nthrow new Error('错');\n";
    let saved = format!("\u{FEFF}#!/usr/bin/env -S hueless run\n{clean}").replace('\n', "\r\n");
    for file in ["脚本 #1.js", "a.mjs", "a.cjs", "a.ts"] {
        run(file, &saved).ends(1, &["5 你好", "世界"]).says("Error: 错").says(&format!("{file}:5:"));
    }
    let project = Project::new(&[]);
    project.write("wide.js", saved.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    project.run("wide.js").ends(1, &["5 你好", "世界"]).says("wide.js:5:");
}

#[test]
fn the_package_or_else_the_syntax_says_what_a_js_file_is() {
    let probe = "console.log(typeof require);";
    let project = Project::new(&[
        ("plain.js", probe),
        ("imports.js", &format!("// first\nimport 'node:timers';\n{probe}")),
        ("awaits.js", &format!("await 1;\n{probe}")),
        ("esm/package.json", "\u{FEFF}{\"type\": \"module\"}"),
        ("esm/deep/plain.js", probe),
    ]);
    project.run("plain").prints(&["function"]);
    for file in ["imports.js", "awaits.js", "esm/deep/plain.js"] {
        project.run(file).prints(&["undefined"]);
    }
}

#[test]
fn require_caches_allows_cycles_and_reads_json() {
    let main = "const a = require('./lib/a');
        console.log(a.seen, a === require('./lib/a.js'), require('./data').n, require.main === module, this === exports);
        for (const bad of ['./missing', './esm.mjs']) try { require(bad); } catch (error) { console.log(error.code); }
        import('./esm.mjs').then((esm) => console.log(esm.default));";
    Project::new(&[
        ("main.js", main),
        ("lib/a.js", "exports.early = 1; exports.seen = require('./b'); exports.late = 2;"),
        ("lib/b/index.js", "module.exports = Object.keys(require('../a')).join();"),
        ("data.json", "\u{FEFF}{\"n\": 7}\r\n"),
        ("esm.mjs", "export default await 'esm';"),
    ])
    .run("main.js")
    .prints(&["early true 7 true true", "MODULE_NOT_FOUND", "ERR_REQUIRE_ASYNC_MODULE", "esm"]);
}

#[test]
fn import_runs_commonjs_in_order_and_finds_its_names() {
    let main = "import './first.mjs';
        import all, { a, b, c } from './second.cjs';
        import data from './data.json' with { type: 'json' };
        import { createRequire } from 'node:module';
        console.log(a, b, c, data[0], createRequire(import.meta.url)('./second.cjs') === all);";
    Project::new(&[
        ("目 录/main.mjs", main),
        ("目 录/first.mjs", "console.log('first');"),
        ("目 录/second.cjs", "console.log('second'); module.exports = { a: 1, ...require('./third.cjs') };"),
        (
            "目 录/third.cjs",
            "exports.b = 2; Object.defineProperty(exports, 'c', { value: 3, enumerable: true });",
        ),
        ("目 录/data.json", "[4]"),
    ])
    .run("目 录/main.mjs")
    .prints(&["first", "second", "1 2 3 4 true"]);
}

#[test]
fn a_getter_that_throws_does_not_fail_an_import() {
    let lib = "exports.a = 1; Object.defineProperty(exports, 'optional', { get: () => require('absent') });";
    let main = "import { a } from './lib.cjs'; console.log(a);";
    Project::new(&[("main.mjs", main), ("lib.cjs", lib)]).run("main.mjs").prints(&["1"]);
}

#[test]
fn packages_are_found_through_their_exports() {
    let project = Project::new(&[
        ("src/main.mjs", "import kind from '@a/dual'; import old from 'old'; console.log(kind, old);"),
        ("src/main.cjs", "console.log(require('@a/dual')); require('@a/dual/c.js');"),
        ("node_modules/@a/dual/package.json", r#"{"exports": {"import": "./m.mjs", "require": "./c.js"}}"#),
        ("node_modules/@a/dual/m.mjs", "export default 'import';"),
        ("node_modules/@a/dual/c.js", "module.exports = 'require';"),
        ("node_modules/old/package.json", r#"{"main": "lib/old"}"#),
        ("node_modules/old/lib/old.js", "module.exports = 'main';"),
    ]);
    project.run("src/main.mjs").prints(&["import main"]);
    project.run("src/main.cjs").ends(1, &["require"]).says("ERR_PACKAGE_PATH_NOT_EXPORTED");
}

#[test]
fn what_cannot_be_loaded_is_named() {
    run("a.js", "require('cluster')").ends(1, &[]).says("does not have the module 'node:cluster'");
    run("a.mjs", "import 'node:zlib'").ends(1, &[]).says("'node:zlib'").says("timers");
    run("a.js", "require('internal/embed')").ends(1, &[]).says("Cannot find module 'internal/embed'");
    run("a.mjs", "import 'left-pad'").ends(1, &[]).says("Cannot find module 'left-pad'");
    run("a.js", "console.log(1);\nlet = = 2;").ends(1, &[]).says("SyntaxError").says("a.js:2:");
    let project = Project::new(&[("a.js", "require('./bad.json')"), ("bad.json", "{oops}")]);
    project.run("a.js").ends(1, &[]).says("SyntaxError").says("bad.json: ");
    project.run("missing.js").ends(1, &[]).says("cannot read missing.js");
}

#[test]
fn a_column_on_the_first_line_of_commonjs_is_as_on_any_other() {
    for line in ["null.a;", "(() => { throw new Error(); })();", "let a = ;"] {
        let place = |source: &str| {
            let stderr = run("a.cjs", source).stderr;
            let rest = stderr.split_once("a.cjs:").unwrap().1;
            rest.split([')', '\n']).next().unwrap().to_owned()
        };
        assert_eq!(place(line).replacen("1:", "2:", 1), place(&format!("\n{line}")));
    }
}

#[test]
fn a_path_may_hold_the_marks_of_a_url() {
    let main =
        "import a from './a%3F%23%25%20文.mjs?query'; import b from './what%3F/b.cjs'; console.log(a, b);";
    Project::new(&[
        ("#1?/main.mjs", main),
        ("#1?/a?#% 文.mjs", "export { default } from './what%3F/c%231.cjs';"),
        ("#1?/what?/b.cjs", "module.exports = require('../what?/d') + require('./e?文');"),
        ("#1?/what?/c#1.cjs", "module.exports = 'c';"),
        ("#1?/what?/d/index.js", "module.exports = 'd';"),
        ("#1?/what?/e?文.js", "module.exports = 'e';"),
    ])
    .run("#1?/main.mjs")
    .prints(&["c de"]);
}

#[test]
fn a_broken_package_json_is_named() {
    let project = Project::new(&[
        ("app/package.json", r#"{"type": "module",}"#),
        ("app/index.js", "console.log('ran');"),
        ("node_modules/torn/package.json", r#"{"main": "#),
        ("node_modules/torn/index.js", "console.log('ran');"),
        ("requires.cjs", "require('torn');"),
        ("imports.mjs", "import './app/index.js';"),
    ]);
    for file in ["app/index.js", "app", "imports.mjs"] {
        project.run(file).ends(1, &[]).says("app/package.json: ");
    }
    project.run("requires.cjs").ends(1, &[]).says("torn/package.json: ").says("ERR_INVALID_PACKAGE_CONFIG");
}

#[test]
fn the_first_line_of_an_es_module_has_its_own_columns() {
    run("a.mjs", "let a = ;").ends(1, &[]).says("a.mjs:1:9");
}
