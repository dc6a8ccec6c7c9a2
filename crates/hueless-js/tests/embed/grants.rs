//! A script reaches only what it was granted.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::symlink;

use hueless_js::Engine;
use tempfile::TempDir;

use crate::{eval, patiently, plain};

const DENIED: &str = "ERR_ACCESS_DENIED";

/// `open/` is for granting, and `open-not/` is beside it.
fn directory() -> TempDir {
    let root = TempDir::new().unwrap();
    for name in ["open", "open-not"] {
        fs::create_dir(root.path().join(name)).unwrap();
        fs::write(root.path().join(name).join("a.json"), "1").unwrap();
    }
    symlink("../open-not", root.path().join("open/link")).unwrap();
    symlink("../open-not/new", root.path().join("open/dangling")).unwrap();
    root
}

/// "ok", or the code of the error. The code runs in a file in `open/`.
fn attempt(engine: &Engine, root: &TempDir, code: &str) -> String {
    let source = format!(
        "const fs = require('fs'), http = require('http'), at = (name) => `${{__dirname}}/${{name}}`;
        exports.attempt = async () => {{ try {{ await ({code}); return 'ok'; }} catch (e) {{ return e.code; }} }};"
    );
    patiently(engine.run(root.path().join("open/main.cjs"), source)).unwrap();
    patiently(engine.call("attempt", ())).unwrap()
}

#[test]
fn by_default_there_are_no_files_and_no_environment() {
    let (engine, root) = (plain(), directory());
    for code in [
        "fs.readFileSync(at('a.json'))",
        "fs.promises.writeFile(at('b'), '')",
        "require('./a.json')",
        "import('./a.json')",
        "require('./absent')",
    ] {
        assert_eq!(attempt(&engine, &root, code), DENIED, "{code}");
    }
    assert_eq!(eval(&engine, "Object.keys(process.env).length + process.argv.length"), Ok(0));
    let engine = Engine::builder().env("MODE", "test").build().unwrap();
    assert_eq!(eval(&engine, "process.env.MODE"), Ok("test".to_owned()));
}

#[test]
fn a_grant_covers_its_directory_and_no_way_out_of_it() {
    let root = directory();
    let open = root.path().join("open");
    let engine = Engine::builder().allow_read(&open).allow_write(&open).build().unwrap();
    for (code, expected) in [
        ("require('./a.json')", "ok"),
        ("fs.writeFileSync(at('new'), '')", "ok"),
        ("fs.readFileSync(at('absent'))", "ENOENT"),
        ("fs.readFileSync(at('../open-not/a.json'))", DENIED),
        ("fs.readFileSync(at('absent/../../open-not/a.json'))", DENIED),
        ("fs.readFileSync(at('../open/a.json'))", "ok"),
        ("fs.readFileSync(at('../open-not/../open/a.json'))", DENIED),
        ("fs.readFileSync(at('link/a.json'))", DENIED),
        ("fs.writeFileSync(at('dangling'), '')", DENIED),
        ("require('./link/a.json')", DENIED),
        ("require('../open-not/absent')", DENIED),
    ] {
        assert_eq!(attempt(&engine, &root, code), expected, "{code}");
    }
    let reader = Engine::builder().allow_read(&open).build().unwrap();
    assert_eq!(attempt(&reader, &root, "fs.writeFileSync(at('a.json'), '')"), DENIED);
}

#[test]
fn no_padding_of_a_path_leads_through_a_link_and_links_inside_a_grant_work() {
    let root = directory();
    let open = root.path().join("open");
    fs::create_dir(open.join("sub")).unwrap();
    symlink(".", open.join("here")).unwrap();
    symlink(open.join("a.json"), open.join("sub/absolute.json")).unwrap();
    let engine = Engine::builder().allow_read(&open).allow_write(&open).build().unwrap();
    let room = 4095 - open.as_os_str().len();
    let slashes = (room - 16..room + 2).map(|count| "/".repeat(count));
    let repeats =
        [("sub/../", room / 7), ("sub/../", 100_000), ("here/", 39), ("here/", 41), ("./", room / 2)];
    for padding in slashes.chain(repeats.map(|(part, count)| part.repeat(count))) {
        for code in [
            "fs.readFileSync(at('#link/a.json'))",
            "fs.promises.writeFile(at('#link/new'), '')",
            "require(at('#link/a.json'))",
        ] {
            assert_eq!(
                attempt(&engine, &root, &code.replace('#', &padding)),
                DENIED,
                "{code}, {}",
                padding.len()
            );
        }
    }
    assert!(!root.path().join("open-not/new").exists());
    assert_eq!(attempt(&engine, &root, "fs.readFileSync(at('here/sub/absolute.json'))"), "ok");
    assert_eq!(attempt(&engine, &root, "require('./here/sub/absolute.json')"), "ok");
}

#[test]
#[cfg(target_os = "linux")]
fn a_link_that_is_swapped_in_after_the_check_is_not_followed() {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    let root = directory();
    let open = root.path().join("open");
    fs::create_dir(open.join("plain")).unwrap();
    fs::write(open.join("plain/a.json"), "0").unwrap();
    let engine = Engine::builder().allow_read(&open).allow_write(&open).build().unwrap();
    let tries = "(async () => { for (let i = 0; i < 1500; i++) {
        const path = at('plain/a.json'), quietly = async (work) => { try { return await work() } catch { return 0 } };
        await quietly(() => fs.writeFileSync(at('plain/new'), ''));
        for (const read of [() => fs.readFileSync(path), () => fs.promises.readFile(path), () => require(path)])
            if (await quietly(read) == 1) throw { code: 'ESCAPED' };
        delete require.cache[path];
    } })()";
    std::thread::scope(|scope| {
        let script = scope.spawn(|| attempt(&engine, &root, tries));
        while !script.is_finished() {
            renameat_with(CWD, open.join("plain"), CWD, open.join("link"), RenameFlags::EXCHANGE).unwrap();
        }
        assert_eq!(script.join().unwrap(), "ok");
    });
    assert!(!root.path().join("open-not/new").exists());
}

#[test]
fn the_resolver_learns_nothing_outside_the_grants() {
    let root = directory();
    let write = |name: &str, text: &str| {
        fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
        fs::write(root.path().join(name), text).unwrap();
    };
    write("package.json", r##"{"imports": {"#a": "./open/a.json"}}"##);
    write("open/present/package.json", r#"{"main": "../../open-not/a.json"}"#);
    write("open/absent/package.json", r#"{"main": "../../open-not/b.json"}"#);
    let engine = Engine::builder().allow_read(root.path().join("open")).build().unwrap();
    let outcomes =
        ["#a", "./present", "./absent"].map(|name| attempt(&engine, &root, &format!("require('{name}')")));
    assert_eq!(outcomes, ["MODULE_NOT_FOUND"; 3]);
    let trusted = Engine::builder().allow_read(root.path()).build().unwrap();
    assert_eq!(attempt(&trusted, &root, "require('#a') + require('./present')"), "ok");
}

#[test]
fn the_network_needs_a_grant_for_the_host_and_port() {
    let root = directory();
    let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [ours, other] = listeners.each_ref().map(|listener| listener.local_addr().unwrap());
    let get = format!("new Promise((ok, no) => http.get('http://{ours}/', ok).on('error', no))");
    let listen = "new Promise((ok, no) => http.createServer().on('error', no).listen(0, '127.0.0.1', ok))";
    for engine in [plain(), Engine::builder().allow_net(other.to_string()).build().unwrap()] {
        assert_eq!(attempt(&engine, &root, &get), DENIED);
        assert_eq!(attempt(&engine, &root, listen), DENIED);
    }
    assert_eq!(attempt(&Engine::builder().allow_net("127.0.0.1").build().unwrap(), &root, listen), "ok");
}
