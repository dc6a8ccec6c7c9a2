//! The example `service`, as a process of its own under other people's clients.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use rustix::process::{Pid, Signal, kill_process};
use rustls::{ClientConnection, StreamOwned};

use crate::support::guarded;
use crate::tls;

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs PostgreSQL, curl, wrk and h2load; .ci/ecosystem has them"]
fn the_service_answers_curl_wrk_and_h2load_and_stops_on_sigterm() {
    guarded(|| {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let directory = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"));
        let [certificate, key, upload, log] =
            ["cert.pem", "key.pem", "upload", "service.log"].map(|name| directory.join(name));
        std::fs::write(&certificate, made.cert.pem()).unwrap();
        std::fs::write(&key, made.signing_key.serialize_pem()).unwrap();
        std::fs::write(&upload, format!("{}\r\n", "x".repeat(998)).repeat(20_000)).unwrap();

        let path = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("examples/service");
        let mut command = Command::new(path);
        command
            .arg("127.0.0.1:0")
            .args([&certificate, &key])
            .env("DATABASE_URL", std::env::var("HUELESS_TEST_POSTGRES").unwrap());
        command.stdout(Stdio::piped()).stderr(std::fs::File::create(&log).unwrap());
        let mut service = Running(command.spawn().expect("`cargo build --example service` has run"));
        let mut said = BufReader::new(service.0.stdout.take().unwrap()).lines().map(Result::unwrap);
        let address = said.next().unwrap().replace("listening on ", "");
        let curl = |path: &str| {
            let mut curl = Command::new("curl");
            curl.args(["-sSN", "--noproxy", "*", "--cacert"])
                .arg(&certificate)
                .arg(format!("https://{address}{path}"));
            curl
        };

        let greeting = output(curl("/").args(["-w", "%{http_version} %header{x-request-id}"]));
        assert_eq!(greeting, "hello 127.0.0.1, this is request 1\n2 1");
        for version in ["--http1.1", "--http2"] {
            assert_eq!(output(curl("/import").args([version, "-X", "POST", "-T"]).arg(&upload)), "20000");
            let id = output(curl("/notes").args([version, "-d", "café'); --"]));
            assert_eq!(output(curl(&format!("/notes/{id}")).arg(version)), "café'); --");
        }
        assert_eq!(output(curl("/notes/next").args(["-w", "%{http_code}"])), "504");

        let mut listener = Running(curl("/events").stdout(Stdio::piped()).spawn().unwrap());
        let mut events = BufReader::new(listener.0.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert!(events.next().unwrap().starts_with(':'));
        let connection =
            ClientConnection::new(Arc::new(tls::client_config(made.cert.der())), tls::name()).unwrap();
        let stream = StreamOwned::new(connection, std::net::TcpStream::connect(&address).unwrap());
        let mut socket = tungstenite::client(format!("wss://{address}/socket"), stream).unwrap().0;
        socket.send("by socket".into()).unwrap();
        let id = socket.read().unwrap().to_string();
        assert_eq!(events.find(|line| line.starts_with("data")).unwrap(), format!("data: {id}"));

        let note = format!("https://{address}/notes/{id}");
        let wrk = output(Command::new("wrk").args(["-t1", "-c16", "-d2s", "--timeout", "60s", &note]));
        assert!(wrk.contains("requests in") && !wrk.contains("Socket errors"), "{wrk}");
        let h2load = output(Command::new("h2load").args(["-n2000", "-c4", "-m8", &note]));
        assert!(
            h2load.contains("2000 done") && h2load.contains("0 errored") && h2load.contains("protocol: h2"),
            "{h2load}"
        );
        assert!(output(&mut curl("/metrics")).contains("hueless_workers"));

        kill_process(Pid::from_child(&service.0), Signal::TERM).unwrap();
        assert_eq!(said.next().unwrap(), "stopped");
        assert!(service.0.wait().unwrap().success());
        assert!(listener.0.wait().unwrap().success());
        let log = std::fs::read_to_string(log).unwrap();
        assert!(!log.contains("panicked") && !log.contains("did not end"), "{log}");
    });
}
