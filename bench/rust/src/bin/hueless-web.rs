//! axum and reqwest on hueless. It is apart from the other workloads, which need none of the features.

use hueless::compat::{axum::plain, hyper::Serve, hyper::serve};
use hueless::{Runtime, net::TcpListener, prelude::*, time::sleep};
use yardstick::{report, web, workers, workload};

fn server(app: axum::Router) -> Serve<axum::Router> {
    let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
    report(listener.local_addr().unwrap().port().into(), "port", &[]);
    serve(listener, app)
}

fn run_server(server: impl FnOnce() -> Serve<axum::Router>) {
    let runtime = Runtime::builder().without_tokio().workers(workers()).build().unwrap();
    runtime.run(|| hueless::spawn(server()).wait().unwrap().unwrap());
}

fn wait_and_greet() -> &'static str {
    sleep(web::WAIT).wait().map_or("", |()| web::GREETING)
}

async fn reqwest() {
    web::fetch_all(|caller| {
        let task = hueless::spawn(caller.run());
        async { task.await.unwrap() }
    })
    .await;
}

fn main() {
    let runtime = || Runtime::builder().workers(workers()).build().unwrap();
    match workload().as_str() {
        "axum" => run_server(|| server(web::app(web::greet))),
        "axum_tls" => run_server(|| server(web::app(web::greet)).tls(web::tls_config())),
        "axum_waiting" | "axum_blocking" => run_server(|| server(web::app(plain(wait_and_greet)))),
        "axum_unchanged" => runtime().block_on(web::serve_on_tokio(web::app(web::greet))),
        "reqwest" => runtime().run(|| hueless::spawn(reqwest()).wait().unwrap()),
        other => panic!("unknown workload {other}"),
    }
}
