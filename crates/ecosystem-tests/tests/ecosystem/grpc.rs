//! tonic's client and server.

use futures::StreamExt;
use hueless::compat::hyper::serve;
use hueless::prelude::*;
use tonic::transport::Endpoint;
use tonic_health::ServingStatus;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::http::listen;
use crate::support::run;

#[test]
fn tonic_calls_and_streams_from_a_fiber_to_our_server() {
    run(2, || {
        let ((listener, address), (reporter, service)) = (listen(), tonic_health::server::health_reporter());
        hueless::spawn(serve(listener, service));
        reporter.set_service_status("notes", ServingStatus::Serving).wait();
        let fiber = hueless::go(move || {
            let channel =
                Endpoint::from_shared(format!("http://{address}")).unwrap().connect().wait().unwrap();
            let mut client = HealthClient::new(channel);
            let about = |service: &str| HealthCheckRequest { service: service.into() };
            assert_eq!(client.check(about("other")).wait().unwrap_err().code(), tonic::Code::NotFound);
            let mut changes = client.watch(about("notes")).wait().unwrap().into_inner();
            let mut next = || changes.next().wait().unwrap().unwrap().status().as_str_name();
            assert_eq!(next(), "SERVING");
            reporter.set_service_status("notes", ServingStatus::NotServing).wait();
            assert_eq!(next(), "NOT_SERVING");
        });
        fiber.wait().unwrap();
    });
}
