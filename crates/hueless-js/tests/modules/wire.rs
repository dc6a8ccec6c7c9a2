//! The server and the client against a plain socket, for what they cannot show each other.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use hueless::prelude::*;
use hueless_js::Engine;

use crate::{DEADLINE, output_of};

struct Server {
    engine: Engine,
    port: u16,
}

impl Server {
    fn start(options: &str) -> Self {
        let engine = Engine::builder().allow_net("127.0.0.1").build().unwrap();
        let source = format!(
            "globalThis.server = require('http').createServer({options}, (request, response) => {{
                if (request.url === '/slow') setTimeout(() => response.end('slow'), 5);
                else if (request.url === '/pieces') response.write('one', () => response.end('two'));
                else if (request.url === '/exit') setImmediate(() => process.exit(void response.end('last words')));
                else if (request.url === '/echo') request.pipe(response);
                else response.end(request.url);
            }}).listen(0);"
        );
        engine.run("server.cjs", source).wait().unwrap();
        let port = engine.eval("server.address().port").wait().unwrap();
        Self { engine, port }
    }

    fn send(&self, request: &str) -> TcpStream {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        stream
    }
}

/// All up to the close, without dates, and with `|` for each line's end.
fn rest_of(stream: TcpStream) -> String {
    let text = io::read_to_string(stream).unwrap();
    text.split("\r\n").filter(|line| !line.starts_with("Date: ")).collect::<Vec<_>>().join("|")
}

#[test]
fn with_no_host_a_server_listens_on_loopback() {
    let server = Server::start("{}");
    assert_eq!(server.engine.eval::<String>("server.address().address").wait().unwrap(), "127.0.0.1");
}

#[test]
fn pipelined_requests_are_answered_in_order() {
    let server = Server::start("{}");
    let stream = server
        .send("GET /slow HTTP/1.1\r\nHost: a\r\n\r\nGET /b HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n");
    assert_eq!(
        rest_of(stream),
        "HTTP/1.1 200 OK|Connection: keep-alive|Keep-Alive: timeout=5|Content-Length: 4||slow\
         HTTP/1.1 200 OK|Connection: close|Content-Length: 2||/b"
    );
}

#[test]
fn a_client_that_has_closed_its_half_gets_an_answer_that_is_ready() {
    let server = Server::start("{}");
    let stream = server.send("GET /half HTTP/1.1\r\nHost: a\r\n\r\n");
    stream.shutdown(Shutdown::Write).unwrap();
    assert!(rest_of(stream).ends_with("||/half"));
}

#[test]
fn the_close_ends_a_streamed_body_for_an_old_client() {
    let server = Server::start("{}");
    let stream = server.send("GET /pieces HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
    assert_eq!(rest_of(stream), "HTTP/1.0 200 OK|Connection: close||onetwo");
}

#[test]
fn a_client_that_asks_is_told_to_continue() {
    let server = Server::start("{}");
    let mut stream = server
        .send("PUT /echo HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 2\r\nConnection: close\r\n\r\n");
    let mut interim = [0; 25];
    stream.read_exact(&mut interim).unwrap();
    assert_eq!(&interim, b"HTTP/1.1 100 Continue\r\n\r\n");
    stream.write_all(b"hi").unwrap();
    assert!(rest_of(stream).ends_with("||2|hi|0||"));
}

#[test]
fn bad_requests_are_refused_and_the_server_goes_on() {
    let server = Server::start("{}");
    let status_for = |request: &str| BufReader::new(server.send(request)).lines().next().unwrap().unwrap();
    assert_eq!(status_for("not http\r\n\r\n"), "HTTP/1.1 400 Bad Request");
    assert_eq!(status_for("GET / HTTP/1.1\r\n\r\n"), "HTTP/1.1 400 Bad Request");
    let large = format!("GET / HTTP/1.1\r\nHost: a\r\nX: {}\r\n\r\n", "x".repeat(17_000));
    assert_eq!(status_for(&large), "HTTP/1.1 431 Request Header Fields Too Large");
    assert_eq!(status_for("GET / HTTP/1.1\r\nHost: a\r\n\r\n"), "HTTP/1.1 200 OK");
}

#[test]
fn a_connection_that_sends_no_head_is_closed() {
    let server = Server::start("{ headersTimeout: 20, keepAliveTimeout: 0 }");
    assert_eq!(rest_of(server.send("")), "");
}

#[test]
fn an_upload_that_outlasts_its_response_is_cut_at_the_headers_timeout() {
    let server = Server::start("{ headersTimeout: 20, keepAliveTimeout: 0 }");
    let mut stream = server.send("PUT /early HTTP/1.1\r\nHost: a\r\nContent-Length: 1000000\r\n\r\n");
    let started = Instant::now();
    while stream.write_all(b"x").is_ok() {
        assert!(started.elapsed() < DEADLINE, "the upload goes on");
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn an_idle_connection_is_closed() {
    let server = Server::start("{ headersTimeout: 0, keepAliveTimeout: 1 }");
    assert!(rest_of(server.send("GET /idle HTTP/1.1\r\nHost: a\r\n\r\n")).ends_with("/idle"));
}

#[test]
fn dropping_the_engine_closes_its_connections() {
    let server = Server::start("{}");
    let mut stream = server.send("PUT /echo HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\npart");
    stream.read_exact(&mut [0]).unwrap();
    drop(server);
    assert!(rest_of(stream).ends_with("|4|part|"));
}

#[test]
fn a_response_that_has_been_ended_outlives_an_exit() {
    let server = Server::start("{}");
    assert!(rest_of(server.send("GET /exit HTTP/1.1\r\nHost: a\r\n\r\n")).ends_with("||last words"));
}

/// What a script makes of `reply`. The connection stays open until the script has ended, unless `closes`.
fn client_told(reply: &'static str, closes: bool) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let source = format!(
        "const tell = (error) => console.log(error.code);
        require('http').get('http://{}', (response) => response.on('error', tell).pipe(process.stdout)).on('error', tell);",
        listener.local_addr().unwrap()
    );
    let mut kept = None;
    output_of(Engine::builder().allow_net("127.0.0.1"), |engine| {
        engine.run("client.cjs", source).wait().unwrap();
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        stream.write_all(reply.as_bytes()).unwrap();
        kept = (!closes).then_some(stream);
    })
}

#[test]
fn the_client_tells_a_whole_reply_from_a_broken_one() {
    assert_eq!(client_told("HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nkept", false), "kept");
    assert_eq!(client_told("HTTP/1.0 200 OK\r\n\r\nup to the close", true), "up to the close");
    assert_eq!(client_told("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", true), "ECONNRESET\n");
    assert_eq!(client_told("not http\r\n\r\n", false), "HPE_INVALID_CONSTANT\n");
}

#[test]
fn an_agent_takes_a_limit_of_zero_for_none() {
    let server = Server::start("{}");
    let source = format!(
        "const http = require('http');
        const options = {{ host: '127.0.0.1', port: {}, agent: new http.Agent({{ maxSockets: 0 }}) }};
        http.get(options, (response) => response.pipe(process.stdout));",
        server.port
    );
    let builder = Engine::builder().allow_net("127.0.0.1");
    assert_eq!(output_of(builder, |engine| engine.run("a.cjs", source).wait().unwrap()), "/");
}
