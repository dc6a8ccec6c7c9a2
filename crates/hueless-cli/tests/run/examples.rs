//! The scripts in examples/js.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use crate::project::{Process, Project, hueless_run};

fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/js").join(name)
}

#[test]
fn the_profile_page_has_its_three_parts() {
    let outcome = Project::new(&[]).run(example("profile.ts"));
    assert_eq!((outcome.code, &*outcome.stderr), (Some(0), ""));
    assert!(outcome.stdout.contains("user, orders and recommendations"), "{outcome:?}");
}

#[test]
fn the_server_takes_a_second_request_while_the_first_waits() {
    let mut command = hueless_run();
    let mut server =
        Process(command.arg(example("server.mjs")).arg("0").stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(server.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let announced = lines.next().unwrap();
    let address = announced.split_once("http://").unwrap().1.trim_end_matches('/');
    let mut clients = [(); 2].map(|()| TcpStream::connect(address).unwrap());
    for client in &mut clients {
        client.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        client.write_all(b"GET / HTTP/1.1\r\nHost: test\r\nConnection: close\r\n\r\n").unwrap();
    }
    for mut client in clients {
        let mut reply = String::new();
        client.read_to_string(&mut reply).unwrap();
        assert!(reply.starts_with("HTTP/1.1 200") && reply.contains("waited"), "{reply}");
    }
    let events: Vec<_> = lines.take(4).map(|line| line.ends_with("arrived")).collect();
    assert_eq!(events, [true, true, false, false]);
}

#[test]
fn the_server_answers_while_its_worker_computes() {
    let mut command = hueless_run();
    let mut server =
        Process(command.arg(example("primes.mjs")).arg("0").stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(server.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let announced = lines.next().unwrap();
    let address = announced.split_once("http://").unwrap().1.trim_end_matches('/');
    let ask = |path: &str| {
        let mut client = TcpStream::connect(address).unwrap();
        client.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        write!(client, "GET {path} HTTP/1.1\r\nHost: test\r\nConnection: close\r\n\r\n").unwrap();
        client
    };
    let body =
        |path| std::io::read_to_string(ask(path)).unwrap().split_once("\r\n\r\n").unwrap().1.to_owned();

    // This would take years, so every answer below comes while it runs.
    let endless = ask("/primes/1000000000000");
    assert_eq!(lines.next().unwrap(), "counting below 1000000000000");
    assert_eq!(body("/"), "counts under way: 1\n");
    assert_eq!(body("/primes/1000"), "168\n");
    drop(endless);
    assert!(lines.any(|line| line == "gave up on 1000000000000"));
}
