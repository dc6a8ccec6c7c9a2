//! `fetch` against plain sockets, for grants, limits, connections, compression and HTTPS.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, mpsc};
use std::thread;

use flate2::Compression;
use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
use futures_rustls::pki_types::PrivateKeyDer;
use futures_rustls::rustls::{self, ServerConfig, ServerConnection, StreamOwned};
use hueless::prelude::*;
use hueless::time::timeout;
use hueless_js::{Builder, Engine};
use tempfile::TempDir;

use crate::{DEADLINE, output_of};

/// `text(url)` prints the body, or the code of the failure's cause.
fn run(builder: Builder, source: &str) -> String {
    let prelude = "const tell = (error) => console.log(error.cause?.code ?? error.name);
        const text = (...values) => fetch(...values).then((response) => response.text()).then(console.log, tell);";
    let source = format!("{prelude}\n{source}");
    output_of(builder, |engine| timeout(DEADLINE, engine.run("test.mjs", source)).wait().unwrap().unwrap())
}

fn loopback() -> Builder {
    Engine::builder().allow_net("127.0.0.1")
}

fn reply(headers: &str, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 200 OK\r\n{headers}Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

/// Answers each request with what `answer` makes of its path, until the client closes.
fn converse(stream: impl Read + Write, answer: impl Fn(&str) -> Vec<u8>) {
    let mut stream = BufReader::new(stream);
    loop {
        let head: Vec<_> =
            stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { return };
        if stream.get_mut().write_all(&answer(path)).is_err() {
            return;
        }
    }
}

/// Gives each connection, with its number, a thread.
fn listen(handle: impl Fn(usize, TcpStream) + Clone + Send + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for (number, stream) in listener.incoming().enumerate() {
            let handle = handle.clone();
            thread::spawn(move || handle(number, stream.unwrap()));
        }
    });
    address
}

fn serve(reply: Vec<u8>) -> SocketAddr {
    listen(move |_, stream| converse(stream, |_| reply.clone()))
}

fn all_of(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    all_of(GzEncoder::new(bytes, Compression::fast()))
}

#[test]
fn every_hop_of_a_redirect_needs_a_grant() {
    let hidden = TcpListener::bind("127.0.0.1:0").unwrap();
    let target = hidden.local_addr().unwrap();
    let granted = serve(
        format!("HTTP/1.1 302 Found\r\nLocation: http://{target}/\r\nContent-Length: 0\r\n\r\n").into(),
    );
    let source = format!(
        "await text('http://{target}'); await text('http://{granted}');
        console.log((await fetch('http://{granted}', {{ redirect: 'manual' }})).status);"
    );
    let printed = run(Engine::builder().allow_net(granted.to_string()), &source);
    assert_eq!(printed, "ERR_ACCESS_DENIED\nERR_ACCESS_DENIED\n302\n");
    hidden.set_nonblocking(true).unwrap();
    assert_eq!(hidden.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_connection_is_used_again_unless_its_server_objects() {
    let server = listen(|number, stream| {
        converse(stream, |path| {
            let headers = match path {
                "/close" => "Connection: close\r\n",
                "/brief" => "Keep-Alive: timeout=1\r\n",
                _ => "",
            };
            reply(headers, number.to_string().as_bytes())
        });
    });
    // A stall of seconds rightly costs a connection, so a few are allowed.
    let source = format!(
        "const ask = (path) => fetch(`http://{server}/${{path}}`).then((response) => response.text());
        const differ = async (path) => (await ask(path)) !== (await ask(''));
        const numbers = new Set();
        for (let i = 0; i < 50; i++) numbers.add(await ask(''));
        console.log(numbers.size < 10, await differ('close'), await differ('brief'));"
    );
    assert_eq!(run(loopback(), &source), "true true true\n");
}

#[test]
fn only_a_safe_request_is_sent_again_when_a_pooled_connection_breaks() {
    let (seen, methods) = mpsc::channel();
    // It answers a connection's first request, and hangs up on reading the second.
    let server = listen(move |_, stream| {
        let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
        let mut read_head = || lines.by_ref().take_while(|line| !line.is_empty()).collect::<Vec<_>>();
        for answer in [reply("", b"answered"), Vec::new()] {
            let Some(line) = read_head().into_iter().next() else { return };
            seen.send(line).unwrap();
            (&stream).write_all(&answer).unwrap();
        }
    });
    let source = format!(
        "for (let i = 0; i < 5; i++) await text('http://{server}');
        await fetch('http://{server}', {{ method: 'POST' }}).catch(() => {{}});"
    );
    assert_eq!(run(loopback(), &source), "answered\n".repeat(5));
    assert_eq!(methods.try_iter().filter(|line| line.starts_with("POST")).count(), 1);
}

#[test]
fn a_short_response_that_is_kept_unread_frees_its_connection() {
    let (closed, closes) = mpsc::channel();
    let server = listen(move |_, stream| {
        let head = "HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n";
        converse(stream, |_| format!("{head}1\r\na\r\n1\r\nb\r\n1\r\nc\r\n0\r\n\r\n").into());
        closed.send(()).unwrap();
    });
    let engine = loopback().build().unwrap();
    let source =
        format!("const kept = await fetch('http://{server}'); export const read = () => kept.text();");
    engine.run("test.mjs", source).wait().unwrap();
    closes.recv_timeout(DEADLINE).unwrap();
    let body: String = engine.call("read", ()).wait().unwrap();
    assert_eq!(body, "abc");
}

#[test]
fn a_folded_header_is_joined_and_an_upgrade_is_refused() {
    let folded = serve(reply("Name: one\r\n two\r\n", b""));
    let switched = serve(b"HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: other\r\n\r\n".into());
    let source = format!(
        "console.log((await fetch('http://{folded}')).headers.get('name'));
        await text('http://{switched}');
        await text('http://{folded}', {{ headers: {{ connection: 'upgrade' }} }});"
    );
    assert_eq!(run(loopback(), &source), "one two\nUND_ERR_SOCKET\nUND_ERR_INVALID_ARG\n");
}

#[test]
fn a_response_that_is_dropped_unread_closes_its_connection() {
    let (closed, closes) = mpsc::channel();
    let server = listen(move |_, stream| {
        converse(stream, |_| b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\npart".into());
        closed.send(()).unwrap();
    });
    let engine = loopback().build().unwrap();
    let source = format!(
        "globalThis.controller = new AbortController();
        await fetch('http://{server}', {{ signal: controller.signal }}).then((response) => response.status);"
    );
    engine.run("test.mjs", source).wait().unwrap();
    closes.recv_timeout(DEADLINE).unwrap();
}

#[test]
fn bodies_that_are_let_go_half_read_do_not_pile_up() {
    let (closed, closes) = mpsc::channel();
    let server = listen(move |_, stream| {
        converse(stream, |_| b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\npart".into());
        let _ = closed.send(());
    });
    let engine = loopback().build().unwrap();
    // A large heap puts off the engine's own next collection.
    let source = format!(
        "globalThis.ballast = new ArrayBuffer(64 << 20);
        for (let i = 0; i < 150; i++) await (await fetch('http://{server}')).body.getReader().read();"
    );
    engine.run("test.mjs", source).wait().unwrap();
    for _ in 0..100 {
        closes.recv_timeout(DEADLINE).unwrap();
    }
}

#[test]
fn a_broken_response_is_an_error_and_never_a_shorter_body() {
    for (reply, code) in [
        ("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\npart", "UND_ERR_SOCKET"),
        ("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\npart\r\n", "UND_ERR_SOCKET"),
        ("not http\r\n\r\n", "HPE_INVALID_CONSTANT"),
        ("", "UND_ERR_SOCKET"),
    ] {
        let server = listen(move |_, mut stream| {
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            stream.write_all(reply.as_bytes()).unwrap();
        });
        assert_eq!(
            run(loopback(), &format!("await text('http://{server}')")),
            format!("{code}\n"),
            "{reply}"
        );
    }
}

#[test]
fn compressed_bodies_are_decoded_whole_or_refused() {
    let zlib = all_of(ZlibEncoder::new(&b"hello"[..], Compression::fast()));
    // One block that is stored as it is, and an empty last one.
    let brotli = b"\x40\x00\x10hello\x03".to_vec();
    let cut = |bytes: &[u8]| bytes[..bytes.len() - 3].to_vec();
    let cases = [
        ("gzip", gzip(b"hello"), "hello"),
        ("GZIP", [gzip(b"hel"), gzip(b"lo")].concat(), "hello"),
        ("deflate", zlib.clone(), "hello"),
        ("deflate", all_of(DeflateEncoder::new(&b"hello"[..], Compression::fast())), "hello"),
        ("br", brotli.clone(), "hello"),
        ("br, gzip", gzip(&brotli), "hello"),
        ("other", b"as it came".into(), "as it came"),
        ("gzip", Vec::new(), ""),
        ("gzip", b"this is no gzip".into(), "Z_DATA_ERROR"),
        ("gzip", cut(&gzip(b"hello")), "Z_DATA_ERROR"),
        ("deflate", cut(&zlib), "Z_DATA_ERROR"),
        ("br", cut(&brotli), "Z_DATA_ERROR"),
        (
            "gzip,gzip,gzip,gzip,gzip,gzip",
            (0..6).fold(b"hello".into(), |body: Vec<u8>, _| gzip(&body)),
            "Z_DATA_ERROR",
        ),
    ];
    let (mut source, mut expected) = (String::new(), String::new());
    for (coding, body, text) in cases {
        // In chunks of one byte, so that each decoder must wait at every point.
        let mut reply =
            format!("HTTP/1.1 200 OK\r\nContent-Encoding: {coding}\r\nTransfer-Encoding: chunked\r\n\r\n")
                .into_bytes();
        reply.extend(
            body.iter().flat_map(|&byte| [b'1', b'\r', b'\n', byte, b'\r', b'\n']).chain(*b"0\r\n\r\n"),
        );
        source += &format!("await text('http://{}');", serve(reply));
        expected += &format!("{text}\n");
    }
    assert_eq!(run(loopback(), &source), expected);
}

/// Serves a few kilobytes that hold `member` a million times, in three layers, and claims that many `layers`.
fn nested(member: &[u8], layers: usize) -> SocketAddr {
    let body = (0..2).fold(gzip(member), |inner, _| gzip(&inner.repeat(1000)));
    serve(reply(&"Content-Encoding: gzip\r\n".repeat(layers), &body))
}

#[test]
fn a_body_that_is_read_whole_counts_towards_the_memory_limit() {
    let (plain, bomb) = (serve(reply("", &vec![0; 5 << 20])), nested(&[0; 1 << 16], 3));
    let source = format!(
        "await text('http://{plain}'); await text('http://{bomb}');
        let length = 0;
        for await (const piece of (await fetch('http://{plain}')).body) length += piece.length;
        console.log(length >> 20);"
    );
    let printed = run(loopback().memory_limit(4 << 20), &source);
    assert_eq!(printed, "ERR_MEMORY_ALLOCATION_FAILED\nERR_MEMORY_ALLOCATION_FAILED\n5\n");
}

#[test]
fn a_body_that_expands_to_nothing_for_ever_can_be_aborted() {
    let source = format!(
        "const controller = new AbortController();
        const body = (await fetch('http://{}', {{ signal: controller.signal }})).text();
        setTimeout(() => controller.abort(), 5);
        await body.catch(tell);",
        nested(&gzip(b"").repeat(1000), 4)
    );
    assert_eq!(run(loopback(), &source), "AbortError\n");
}

#[test]
fn https_trusts_only_a_known_certificate_for_the_right_name() {
    let secure_server = |name: &str| {
        let made = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
        #[allow(deprecated, reason = "it has no post-quantum algorithms, but is quick to build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
        let config =
            ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        let config = Arc::new(
            config.with_no_client_auth().with_single_cert(vec![made.cert.der().clone()], key).unwrap(),
        );
        let address = listen(move |_, stream| {
            let stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream);
            converse(stream, |path| reply("", path.as_bytes()));
        });
        (address, made.cert.pem())
    };
    let [(right, first), (misnamed, second)] = ["127.0.0.1", "other.invalid"].map(secure_server);
    let directory = TempDir::new().unwrap();
    let [both, one] = [("both", first + &second), ("one", second)].map(|(name, roots)| {
        std::fs::write(directory.path().join(name), roots).unwrap();
        directory.path().join(name).display().to_string()
    });
    let trusting = |file: &str| loopback().env("NODE_EXTRA_CA_CERTS", file).allow_read(file);

    let source = format!("await text('https://{right}/a'); await text('https://{right}/b');");
    assert_eq!(run(trusting(&both), &source), "/a\n/b\n");
    assert_eq!(run(loopback(), &source), "UNABLE_TO_VERIFY_LEAF_SIGNATURE\n".repeat(2));
    assert_eq!(run(loopback().env("NODE_EXTRA_CA_CERTS", &both), &source), "ERR_ACCESS_DENIED\n".repeat(2));
    let printed = run(trusting(&one), &format!("await text('https://{misnamed}')"));
    assert_eq!(printed, "ERR_TLS_CERT_ALTNAME_INVALID\n");
}
