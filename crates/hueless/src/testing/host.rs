//! A machine on the simulated network.

use std::fmt;
use std::net::IpAddr;
use std::panic::Location;
use std::process::{ExitCode, Termination};
use std::sync::Arc;

use super::Network;
use super::task_tree::TaskTree;
use crate::io::simulated::{HostId, Process};
use crate::report::{Site, Tags};
use crate::runtime::current;
use crate::scheduler::Start;
use crate::sys::Lock;
use crate::task::{Closure, JoinHandle};

/// A machine on the [simulated network](super::Test::simulate_network), with a name, an address and its own ports.
///
/// A task is on the host of the task that started it. When the test's body returns, the tasks of every host are
/// aborted, and are no leak. Clones are the same host. Using it outside the tasks of its test panics.
///
/// ```
/// use hueless::net::{TcpListener, TcpStream};
/// use hueless::{prelude::*, testing::{Host, Test}};
/// use std::io::{self, Write};
///
/// fn greeter() -> io::Result<()> {
///     let listener = TcpListener::bind("0.0.0.0:7").wait()?;
///     loop {
///         listener.accept().wait()?.0.write_all(b"hello")?;
///     }
/// }
///
/// Test::new().simulate_network(true).check(|| {
///     let greeting = || io::read_to_string(TcpStream::connect("greeter:7").wait()?);
///     let host = Host::new("greeter");
///     host.start(greeter);
///     assert_eq!(greeting().unwrap(), "hello");
///     host.crash();
///     assert_eq!(greeting().unwrap_err().kind(), io::ErrorKind::ConnectionRefused);
///     host.restart();
///     assert_eq!(greeting().unwrap(), "hello");
/// })?;
/// # Ok::<(), hueless::testing::Failure>(())
/// ```
#[derive(Clone)]
pub struct Host {
    pub(super) network: Network,
    pub(super) machine: Arc<Machine>,
}

/// Starts one task on the host that it is given.
type Program = Arc<dyn Fn(&Host) + Send + Sync>;

pub(super) struct Machine {
    pub(super) id: HostId,
    name: Arc<str>,
    ip: IpAddr,
    /// What has been started since the last crash.
    running: Lock<(Process, Arc<TaskTree>)>,
    programs: Lock<Vec<Program>>,
}

impl Machine {
    pub(super) fn new(name: &str, ip: IpAddr, process: Process) -> Self {
        let id = process.host;
        Self {
            id,
            name: name.into(),
            ip,
            running: Lock::new((process, Arc::default())),
            programs: Lock::default(),
        }
    }

    /// They may hold the host, which would then never be freed.
    pub(super) fn forget_programs(&self) {
        let _dropped_unlocked = std::mem::take(&mut *self.programs.lock());
    }
}

impl Host {
    /// Adds a host, at the first free address from 10.0.0.2. A look-up of `name` gives that address.
    ///
    /// # Panics
    /// Outside a test with a simulated network, or if `name` is taken or is no host name.
    #[track_caller]
    pub fn new(name: &str) -> Self {
        Network::current("Host::new").add_host(name, None)
    }

    /// As [`new`](Self::new), with an IPv4 or IPv6 address of your choice. It reaches only hosts of that family.
    ///
    /// # Panics
    /// Also if the address is taken, or is a loopback or a multicast one.
    #[track_caller]
    pub fn with_ip(name: &str, ip: impl Into<IpAddr>) -> Self {
        Network::current("Host::with_ip").add_host(name, Some(ip.into()))
    }

    /// The host that the calling code is on. The body's is named `test`, and is at 10.0.0.1.
    ///
    /// # Panics
    /// Outside a test with a simulated network.
    #[track_caller]
    pub fn current() -> Self {
        Network::current("Host::current").current_host()
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.machine.name
    }

    /// Its address.
    pub fn ip(&self) -> IpAddr {
        self.machine.ip
    }

    /// As [`spawn`](crate::spawn), on this host.
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: IntoFuture<IntoFuture: Send + 'static, Output: Send + 'static>,
    {
        let site = Location::caller();
        self.enter(|| self.spawn_at(future.into_future(), site))
    }

    /// As [`go`](crate::go), on this host.
    #[track_caller]
    pub fn go<T: Send + 'static>(&self, closure: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        self.spawn(Closure::new(closure))
    }

    /// Runs `program` as a task on this host, now and at each [`restart`](Self::restart).
    ///
    /// It may return whatever a `main` may. An error or a panic fails the test, unless a crash came first.
    #[track_caller]
    pub fn start<T: Termination>(&self, program: impl Fn() -> T + Send + Sync + 'static) {
        let program = Arc::new(program);
        self.start_async(move || {
            let program = program.clone();
            async move { program() }
        });
    }

    /// As [`start`](Self::start), for an async program.
    #[track_caller]
    pub fn start_async<F>(&self, program: impl Fn() -> F + Send + Sync + 'static)
    where
        F: IntoFuture<IntoFuture: Send, Output: Termination> + 'static,
    {
        let (program, site) = (Arc::new(program), Location::caller());
        let program: Program = Arc::new(move |host| {
            let (program, name) = (program.clone(), host.machine.name.clone());
            let run = async move {
                let running = program().into_future();
                let output = running.await;
                // After a crash, or the end of the test, an error is only to be expected.
                let has_failed = crate::cancel::check().is_ok() && output.report() != ExitCode::SUCCESS;
                assert!(!has_failed, "the program of the host {name} returned an error");
            };
            host.enter(|| host.spawn_at(run, site));
        });
        self.machine.programs.lock().push(program.clone());
        program(self);
    }

    /// Kills what runs on the host. Its sockets close at once, and its tasks are aborted.
    ///
    /// Peers see the end of a stream or a reset, and connects are refused. For a machine that just goes silent,
    /// [partition](Network::partition) it first. Sync code sees errors, and can send nothing more. It must return
    /// or panic at them: a loop that only retries keeps the clock standing until the test times out.
    ///
    /// # Panics
    /// If it is the host of the test's body.
    #[track_caller]
    pub fn crash(&self) {
        self.check_caller();
        let is_bodys = self.network.is_bodys(self.machine.id);
        assert!(!is_bodys, "hueless: the host of the test's body cannot crash: use one from `Host::new`");
        self.network.wires().crash(self.machine.id);
        let next = (Process::new(self.network.wires().clone(), self.machine.id), Arc::default());
        let (_, tree) = std::mem::replace(&mut *self.machine.running.lock(), next);
        self.network.background().abort(&tree);
    }

    /// Crashes the host if anything runs on it, and starts its programs again.
    ///
    /// # Panics
    /// As [`crash`](Self::crash).
    #[track_caller]
    pub fn restart(&self) {
        self.crash();
        let programs = self.machine.programs.lock().clone();
        programs.iter().for_each(|program| program(self));
    }

    /// Aborts its tasks for good, at the end of the test.
    pub(super) fn stop(&self) {
        let tree = self.machine.running.lock().1.clone();
        self.network.background().abort(&tree);
    }

    /// Anywhere else, its tasks would be started and looked for in the wrong runtime.
    #[track_caller]
    fn check_caller(&self) {
        Network::current("Host").id_of(self);
    }

    #[track_caller]
    fn enter<R>(&self, body: impl FnOnce() -> R) -> R {
        self.check_caller();
        let (process, tree) = self.machine.running.lock().clone();
        process.enter(|| tree.enter(body))
    }

    /// The task is named after the host, so that a dump tells where it is.
    fn spawn_at<F>(&self, future: F, site: Site) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        current::with(|runtime| {
            let task = runtime.future(future, site);
            task.task().set_tags(Tags { name: Some(self.machine.name.clone()), label: None });
            task.start(Start::Queued)
        })
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").field("name", &self.name()).field("ip", &self.ip()).finish()
    }
}
