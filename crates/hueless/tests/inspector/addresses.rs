//! Where the inspector listens, and whom it answers there.

use std::net::{SocketAddr, TcpListener, TcpStream};

use hueless::Runtime;

use crate::client::{Answer, Directory, get, on_loopback, send};
use crate::support::eventually;

#[test]
fn port_zero_takes_a_free_loopback_port_however_it_is_written() {
    for address in [":0", "localhost:0", " LOCALHOST:0\r\n", "127.0.0.1:0", "http://127.0.0.1:0/"] {
        let runtime = Runtime::builder().workers(1).inspect(address).build().unwrap();
        let bound: SocketAddr = runtime.inspector_address().unwrap().parse().unwrap();
        assert!(bound.ip().is_loopback() && bound.port() != 0, "{address:?} gave {bound}");
        assert_eq!(get(&runtime, "/").status, 200);
    }
}

#[test]
fn an_address_that_is_not_loopback_or_no_address_is_an_error_that_gives_the_rule() {
    for address in
        ["0.0.0.0:0", "[::]:0", "app.invalid:0", "localhost", "65536", "1", "true", "", "https://localhost:0"]
    {
        let error = Runtime::builder().inspect(address).build().unwrap_err().to_string();
        assert!(error.starts_with(&format!("inspect is {address:?}, but must be")), "{error}");
        assert!(error.contains("loopback"), "{error}");
    }
}

#[test]
fn a_port_that_is_in_use_is_an_error() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let error = Runtime::builder().inspect(&port).build().unwrap_err().to_string();
    assert!(error.contains(&format!("\"127.0.0.1:{port}\": it is in use")), "{error}");
}

#[test]
fn a_shutdown_closes_the_port_and_its_connections() {
    crate::support::alone(&[], || {
        let runtime = on_loopback();
        let (handle, address) = (runtime.handle().clone(), runtime.inspector_address().unwrap());
        let recording = crate::client::ask(&runtime, "/trace?seconds=60");
        eventually(|| runtime.trace().is_some());
        drop(runtime);
        assert_eq!(std::io::Read::read(&mut &recording, &mut [0]).unwrap(), 0);
        assert_eq!(handle.inspector_address(), None);
        assert!(TcpStream::connect(address).is_err());
    });
}

#[test]
fn over_tcp_a_foreign_host_and_a_web_page_are_refused() {
    let runtime = on_loopback();
    let status =
        |headers: &str| Answer::read(send(&runtime, format!("GET /dump HTTP/1.1\r\n{headers}\r\n"))).status;
    for host in ["localhost", "LocalHost:8000", "127.0.0.1", "127.0.0.1:1", "[::1]", "[::1]:6060"] {
        assert_eq!(status(&format!("host: {host}\r\n")), 200, "{host}");
    }
    for host in [
        "app.invalid",
        "localhost.app.invalid",
        "127.0.0.1.app.invalid:80",
        "localhost:80@app.invalid",
        "0.0.0.0",
        "",
    ] {
        assert_eq!(status(&format!("Host: {host}\r\n")), 403, "{host}");
    }
    assert_eq!(status(""), 403);
    assert_eq!(status("Host: localhost\r\nHost: app.invalid\r\n"), 403);
    assert_eq!(status("Host: localhost\r\nOrigin: http://app.invalid\r\n"), 403);
    assert_eq!(status("Host: localhost\r\nSec-Fetch-Site: cross-site\r\n"), 403);
    assert_eq!(status("Host: localhost\r\nSec-Fetch-Site: none\r\n"), 200, "it was typed into a browser");
}

#[test]
fn over_a_unix_socket_any_host_will_do() {
    let directory = Directory::new();
    let runtime = Runtime::builder().workers(1).inspect(directory.socket()).build().unwrap();
    assert_eq!(Answer::read(send(&runtime, "GET /dump HTTP/1.1\r\nHost: app\r\n\r\n")).status, 200);
}
