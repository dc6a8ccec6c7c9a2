//! axum and reqwest on hueless. It is apart from the other workloads, which need none of the features.

use hueless::{Runtime, compat::hyper::serve, net::TcpListener};
use yardstick::{report, web, workers, workload};

async fn axum() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    report(listener.local_addr().unwrap().port().into(), "port", &[]);
    serve(listener, web::app()).await.unwrap();
}

async fn reqwest() {
    web::fetch_all(|caller| {
        let task = hueless::spawn(caller.run());
        async { task.await.unwrap() }
    })
    .await;
}

fn run(builder: hueless::Builder, driver: impl Future<Output = ()> + Send + 'static) {
    let runtime = builder.workers(workers()).build().unwrap();
    runtime.block_on(runtime.spawn(driver)).unwrap();
}

fn main() {
    match workload().as_str() {
        "axum" => run(Runtime::builder().without_tokio(), axum()),
        "reqwest" => run(Runtime::builder(), reqwest()),
        other => panic!("unknown workload {other}"),
    }
}
