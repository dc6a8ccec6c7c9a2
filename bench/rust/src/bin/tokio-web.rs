//! axum and reqwest on tokio.

use axum::serve::ListenerExt;
use yardstick::{report, tokio_rt as rt, web, workload};

async fn axum() {
    let listener = rt::TcpListener::bind("127.0.0.1:0").await.unwrap();
    report(listener.local_addr().unwrap().port().into(), "port", &[]);
    axum::serve(listener.tap_io(|stream| stream.set_nodelay(true).unwrap()), web::app()).await.unwrap();
}

fn main() {
    match workload().as_str() {
        "axum" => rt::run(axum()),
        "reqwest" => rt::run(web::fetch_all(|caller| rt::join(rt::spawn(caller.run())))),
        other => panic!("unknown workload {other}"),
    }
}
