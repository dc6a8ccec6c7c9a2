//! What Node would do and we do not is an error that names it, and never a wrong answer.

use hueless::prelude::*;
use hueless_js::Engine;

use crate::output_of;

/// Runs `source` beside a `server` that listens at `place`.
fn run(source: &str) -> String {
    let source = format!(
        "import assert from 'assert'; import {{ once }} from 'events'; import http from 'http'; import url from 'url';
        const server = http.createServer().listen(0);
        const place = {{ host: '127.0.0.1', port: server.address().port, agent: false }};
        const failureOf = async (request) => {{ throw (await once(request, 'error'))[0] }};
        {source}
        server.close().closeAllConnections();"
    );
    output_of(Engine::builder().allow_net("127.0.0.1"), |engine| {
        engine.run("test.mjs", source).wait().unwrap()
    })
}

#[test]
fn an_option_that_would_be_ignored_is_named() {
    let cases = [
        ("insecureHTTPParser", "http.createServer({ insecureHTTPParser: true })"),
        ("uniqueHeaders", "http.get({ ...place, uniqueHeaders: ['a'] })"),
        ("localAddress", "http.get({ ...place, localAddress: '127.0.0.1' })"),
        ("localPort", "failureOf(http.get({ ...place, agent: http.Agent({ localPort: 1 }) }))"),
        ("maxHeaderSize", "http.get({ ...place, maxHeaderSize: 1 })"),
        ("maxTotalSockets", "http.Agent({ maxTotalSockets: 1 })"),
        ("addRequest", "http.get({ ...place, agent: Object.assign(http.Agent(), { addRequest() {} }) })"),
        (
            "createConnection",
            "failureOf(http.get({ ...place, agent: undefined, createConnection: () => ({}) }))",
        ),
        ("maxConnections", "server.maxConnections = 1"),
        ("ipv6Only", "http.createServer().listen({ port: 0, ipv6Only: true })"),
        ("upgrade", "server.once('upgrade', () => {})"),
        ("dispatcher", "new Request('http://a', { dispatcher: {} })"),
        ("integrity", "fetch('data:,', { integrity: 'sha256-' })"),
        ("referrer", "new Request('http://a', { referrer: 'http://b' })"),
        ("byob", "new ReadableStream().getReader({ mode: 'byob' })"),
        ("url.parse", "url.parse('git+ssh://a:b:c')"),
        ("showProxy", "console.dir({}, { showProxy: true })"),
        ("assert.fail", "assert.fail(1, 2)"),
        ("ko-KR", "new Date().toLocaleString('ko-KR')"),
        ("timeZoneName", "new Date().toLocaleString('en-US', { timeZoneName: 'short' })"),
        ("month", "new Date().toLocaleString('de', { month: 'long' })"),
        ("notation", "(1).toLocaleString('en-US', { notation: 'compact' })"),
        ("currency", "(1).toLocaleString('de', { style: 'currency', currency: 'EUR' })"),
        ("usage", "'a'.localeCompare('b', 'en', { usage: 'search' })"),
    ];
    let attempt = |(_, action)| {
        format!("await (async () => {action})().then(() => 'nothing', String).then(console.log);")
    };
    let printed = run(&cases.map(attempt).concat());
    assert_eq!(printed.lines().count(), cases.len());
    for ((name, action), message) in cases.into_iter().zip(printed.lines()) {
        assert!(message.contains(name) && message.contains("is not supported"), "{action}: {message}");
    }
}

#[test]
fn a_body_that_disagrees_with_its_length_fails_at_both_ends() {
    let printed = run(
        "const tell = (error) => console.log(error.code);
        await failureOf(http.request({ ...place, method: 'PUT', headers: { 'content-length': 2 } }).end('你好')).catch(tell);
        for (const length of [2, 7]) {
            const client = failureOf(http.get(place)).catch((error) => error);
            const [, response] = await once(server, 'request');
            await failureOf(response.setHeader('content-length', length).end('你好')).catch(tell);
            tell(await client);
        }
        const client = http.get(place);
        const [, response] = await once(server, 'request');
        try { response.writeHead(200, { 'content-length': 'many' }) } catch (error) { tell(error) }
        response.strictContentLength = true;
        try { response.writeHead(200, { 'content-length': 2 }).write('你好') } catch (error) { tell(error) }
        response.end('hi');
        console.log((await once(client, 'response'))[0].resume().statusCode);",
    );
    let mismatch = "ERR_HTTP_CONTENT_LENGTH_MISMATCH\n";
    let both_ends = format!("{mismatch}ECONNRESET\n").repeat(2);
    assert_eq!(printed, format!("{mismatch}{both_ends}ERR_HTTP_INVALID_HEADER_VALUE\n{mismatch}200\n"));
}
