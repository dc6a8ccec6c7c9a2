//! The example `axum_service`, as a process of its own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use hueless::{net::TcpStream, prelude::*};
use hyper::Version;
use rustix::process::{Pid, Signal, kill_process};

use crate::http::{Client, runtime};
use crate::support::run_with;

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn axum_service_fans_out_survives_a_mistake_and_stops_gracefully() {
    run_with(runtime(), || {
        let path = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("examples/axum_service");
        let mut command = Command::new(path);
        command.arg("127.0.0.1:0").env("HUELESS_WORKERS", "1").stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut service = Running(command.spawn().expect("`cargo build --example axum_service` has run"));
        let mut output = BufReader::new(service.0.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut reports = BufReader::new(service.0.stderr.take().unwrap()).lines().map(Result::unwrap);
        let address = output.next().unwrap().replace("listening on ", "");
        let connect = || Client::over(TcpStream::connect(&address).wait().unwrap(), Version::HTTP_11);

        let [mut first, mut second, mut third] = [(); 3].map(|()| connect());
        let quotes = first.begin("/quotes/3000");
        let mistake = second.begin("/mistake");
        assert!(reports.any(|line| line.contains(r#""GET /mistake""#) && line.contains("blocked")));
        assert_eq!(third.get("/"), "hello\n");

        kill_process(Pid::from_child(&service.0), Signal::TERM).unwrap();
        assert_eq!(mistake.wait().unwrap().unwrap(), "sorry\n");
        assert_eq!(quotes.wait().unwrap().unwrap(), "near: 100\nfar: 20\nasleep: no answer\n");
        assert_eq!(output.next().unwrap(), "stopped");
        assert!(service.0.wait().unwrap().success());
    });
}
