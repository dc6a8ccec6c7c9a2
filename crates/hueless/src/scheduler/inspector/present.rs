//! Joins the server to a runtime.

use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex};

use super::{Settings, go_without, means_off, say, setting};
use crate::inspect::server::{Address, Recording, Server, Subject};
use crate::inspect::{Dump, Metrics, Trace};
use crate::scheduler::{BuildError, Shared};
use crate::sys::sync::unpoisoned;

#[derive(Default)]
pub(crate) struct Inspector(Mutex<Option<Server>>);

impl Inspector {
    pub(crate) fn start(&self, shared: &Shared, settings: &Settings) -> Result<(), BuildError> {
        let text = setting(Address::RULE).resolve(
            settings.address.clone(),
            |text| Some(text.into()),
            |text| means_off(text) || Address::parse(text).is_some(),
        )?;
        let Some(address) = text.filter(|text| !means_off(text)).as_deref().and_then(Address::parse) else {
            return Ok(());
        };
        let from_variable = settings.address.is_none();
        // Held from before the thread starts, so that `threads` never misses it.
        let mut slot = unpoisoned(self.0.lock());
        match Server::start(&address, shared.to_arc()).map_err(|error| explain(&address, &error)) {
            Ok(server) => {
                if from_variable && address.leaves_port_open() {
                    say(format_args!("the inspector is at {}", server.address()));
                }
                *slot = Some(server);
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

    /// How many threads it has. They wake no task.
    pub(crate) fn threads(&self) -> usize {
        unpoisoned(self.0.lock()).iter().count()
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

impl Shared {
    pub(crate) fn inspector_address(&self) -> Option<String> {
        unpoisoned(self.inspector.0.lock()).as_ref().map(|server| server.address().to_string())
    }
}

impl Subject for Arc<Shared> {
    fn dump(&self) -> Dump {
        Shared::dump(self)
    }

    fn metrics(&self) -> Metrics {
        Shared::metrics(self)
    }

    fn trace(&self) -> Option<Trace> {
        Shared::trace(self)
    }

    fn record(&self) -> Box<dyn Recording> {
        self.add_start(false);
        Box::new(OnDemand(self.clone()))
    }
}

struct OnDemand(Arc<Shared>);

impl Recording for OnDemand {
    fn finish(self: Box<Self>) -> Option<Trace> {
        Shared::trace(&self.0)
    }
}

impl Drop for OnDemand {
    fn drop(&mut self) {
        self.0.remove_start(false);
    }
}
