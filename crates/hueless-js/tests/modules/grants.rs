//! An embedded script reaches only what its host has granted, within its memory limit.

use std::io::ErrorKind;
use std::net::TcpListener;

use hueless::prelude::*;
use hueless_js::{Builder, Engine};
use tempfile::TempDir;

use crate::output_of;

fn run(builder: Builder, source: &str) -> String {
    let prelude =
        "import fs from 'fs'; import http from 'http'; const tell = (error) => console.log(error?.code);";
    output_of(builder, |engine| engine.run("test.mjs", format!("{prelude}\n{source}")).wait().unwrap())
}

#[test]
fn every_form_of_reading_and_writing_is_refused_with_no_grant() {
    let directory = TempDir::new().unwrap();
    let file = directory.path().join("private");
    std::fs::write(&file, "kept").unwrap();
    let source = format!(
        "for (const [name, ...values] of [['readFile', {file:?}], ['readFile', 0], ['writeFile', {file:?}, 'lost']]) {{
            try {{ fs[`${{name}}Sync`](...values) }} catch (error) {{ tell(error) }}
            tell(await new Promise((resolve) => fs[name](...values, resolve)));
            await fs.promises[name](...values).catch(tell);
        }}"
    );
    assert_eq!(run(Engine::builder(), &source), "ERR_ACCESS_DENIED\n".repeat(9));
    assert_eq!(std::fs::read_to_string(file).unwrap(), "kept");
}

#[test]
fn a_flag_does_not_turn_a_grant_to_read_into_one_to_write() {
    let directory = TempDir::new().unwrap();
    let file = directory.path().join("shared");
    std::fs::write(&file, "kept").unwrap();
    let source = format!(
        "await fs.promises.readFile({file:?}, {{ flag: 'w+' }}).catch(tell);
        await fs.promises.writeFile({file:?}, 'lost', {{ flag: 'r+' }}).catch(tell);
        await fs.promises.writeFile({file:?}, 'lost', {{ flag: 'r' }}).catch(tell);
        RegExp.prototype.test = () => true;
        await fs.promises.readFile({file:?}, {{ flag: 'rw' }}).catch(tell);
        console.log(fs.readFileSync({file:?}, 'utf8'));"
    );
    let printed = run(Engine::builder().allow_read(directory.path()), &source);
    assert_eq!(printed, "ERR_ACCESS_DENIED\nERR_ACCESS_DENIED\nEBADF\nERR_ACCESS_DENIED\nkept\n");
}

#[test]
fn listening_and_connecting_are_refused_with_no_grant() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let source = format!(
        "http.createServer().listen(0).on('error', tell); http.get('http://{address}').on('error', tell);"
    );
    assert_eq!(run(Engine::builder(), &source), "ERR_ACCESS_DENIED\n".repeat(2));
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn bytes_outside_the_heap_count_towards_the_memory_limit() {
    let directory = TempDir::new().unwrap();
    let file = directory.path().join("large");
    std::fs::File::create(&file).unwrap().set_len(16 << 20).unwrap();
    let source = format!(
        "await fs.promises.readFile({file:?}).catch(tell);
        const server = http.createServer().listen(0);
        const request = http.request({{ host: '127.0.0.1', port: server.address().port, method: 'POST' }});
        const chunk = Buffer.alloc(1 << 20);
        try {{ for (let i = 0; i < 16; i++) request.write(chunk) }} catch (error) {{ tell(error) }}
        request.abort();
        server.close();"
    );
    let builder = Engine::builder().memory_limit(8 << 20).allow_read(directory.path()).allow_net("127.0.0.1");
    assert_eq!(run(builder, &source), "ERR_FS_FILE_TOO_LARGE\nERR_MEMORY_ALLOCATION_FAILED\n");
}

#[test]
fn headers_count_towards_the_memory_limit() {
    let source = "const value = 'a'.repeat(1 << 18);
        const server = http.createServer((request, response) => {
            try { response.writeHead(200, { x: Array(600).fill(value) }) } catch (error) { tell(error) }
            response.end();
            server.close();
        }).listen(0);
        const place = { host: '127.0.0.1', port: server.address().port };
        http.get(place, (response) => console.log(response.resume().statusCode));";
    let builder = Engine::builder().memory_limit(8 << 20).allow_net("127.0.0.1");
    assert_eq!(run(builder, source), "ERR_MEMORY_ALLOCATION_FAILED\n200\n");
}
