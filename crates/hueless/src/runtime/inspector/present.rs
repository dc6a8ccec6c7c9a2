//! Joins the server to a runtime.

use std::io::{self, ErrorKind};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use super::{go_without, means_off, say, setting};
use crate::inspect::deadlock::DeadlockScan;
use crate::inspect::server::{Address, Recording, Server, Subject};
use crate::inspect::{self, Dump, Metrics, Trace};
use crate::runtime::settings::BuildError;
use crate::scheduler::Scheduler;
use crate::sys::sync::unpoisoned;

#[derive(Default)]
pub(crate) struct Inspector(Mutex<Option<Server>>);

impl Inspector {
    pub(crate) fn start(
        &self,
        scheduler: &Scheduler,
        given: Option<&str>,
        scan: &DeadlockScan,
    ) -> Result<(), BuildError> {
        let text = setting(Address::RULE).resolve(
            given.map(String::from),
            |text| Some(text.into()),
            |text| means_off(text) || Address::parse(text).is_some(),
        )?;
        let Some(address) = text.filter(|text| !means_off(text)).as_deref().and_then(Address::parse) else {
            return Ok(());
        };
        let from_variable = given.is_none();
        match Server::start(&address, scheduler.to_arc()).map_err(|error| explain(&address, &error)) {
            Ok(server) => {
                if from_variable && address.leaves_port_open() {
                    say(format_args!("the inspector is at {}", server.address()));
                }
                *unpoisoned(self.0.lock()) = Some(server);
                scan.idle_threads.fetch_add(1, SeqCst);
            }
            Err(error) if from_variable => go_without(error),
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    pub(crate) fn stop(&self) {
        let server = unpoisoned(self.0.lock()).take();
        if let Some(server) = server {
            server.stop();
        }
    }

    pub(crate) fn address(&self) -> Option<String> {
        unpoisoned(self.0.lock()).as_ref().map(|server| server.address().to_string())
    }
}

fn explain(address: &Address, error: &io::Error) -> io::Error {
    let why = match (error.kind(), address) {
        (ErrorKind::AddrInUse, Address::Socket(_)) => {
            "it is in use. With `{pid}` in the path, each process has a socket of its own".into()
        }
        (ErrorKind::AddrInUse, _) => "it is in use. `localhost:0` takes a free port".into(),
        (ErrorKind::NotFound, _) => "its directory does not exist".into(),
        _ => error.to_string(),
    };
    io::Error::new(error.kind(), format!("the inspector cannot listen at {:?}: {why}", address.to_string()))
}

impl Subject for Arc<Scheduler> {
    fn dump(&self) -> Dump {
        inspect::dump(self)
    }

    fn metrics(&self) -> Metrics {
        inspect::metrics(self)
    }

    fn trace(&self) -> Option<Trace> {
        inspect::trace(self)
    }

    fn record(&self) -> Box<dyn Recording> {
        inspect::start_recording(self, false);
        Box::new(OnDemand(self.clone()))
    }
}

struct OnDemand(Arc<Scheduler>);

impl Recording for OnDemand {
    fn finish(self: Box<Self>) -> Option<Trace> {
        inspect::trace(&self.0)
    }
}

impl Drop for OnDemand {
    fn drop(&mut self) {
        inspect::stop_recording(&self.0, false);
    }
}
