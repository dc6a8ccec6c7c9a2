//! One test's network: the lock around it, the timer that moves it on, and who is calling.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};

use rustix::io::Errno;

use super::faults::Faults;
use super::hosts::Hosts;
use super::tcp::Tcp;
use super::udp::Udp;
use super::wire::{Delivery, Wire};
use super::{HostId, SocketId};
use crate::driver::{Direction, ManualClock, Moment, Notifier, Timer};
use crate::sys::sync::unpoisoned;
use crate::sys::unhooked::Mutex;

crate::task_local!(static PROCESS: Process);

pub(crate) struct Network(Mutex<State>);

pub(super) struct State {
    pub(super) tcp: Tcp,
    pub(super) udp: Udp,
    pub(super) stack: Stack,
    clock: ManualClock,
    /// For the wire's next event.
    timer: Option<(Moment, Timer)>,
    on_timer: Waker,
}

/// What both protocols stand on.
pub(super) struct Stack {
    pub(super) hosts: Hosts,
    pub(super) wire: Wire,
    sockets_made: u64,
    /// A socket has one for each of its clones.
    pub(super) notifiers: BTreeMap<SocketId, Vec<Notifier>>,
    /// To be notified once the lock is released.
    ready: Vec<(Notifier, Direction)>,
}

impl Stack {
    pub(super) fn new_id(&mut self) -> SocketId {
        self.sockets_made += 1;
        SocketId(self.sockets_made)
    }

    pub(super) fn notify(&mut self, socket: SocketId, direction: Direction) {
        let notifiers = self.notifiers.get(&socket).into_iter().flatten();
        self.ready.extend(notifiers.map(|notifier| (notifier.clone(), direction)));
    }

    pub(super) fn notify_both(&mut self, socket: SocketId) {
        self.notify(socket, Direction::Read);
        self.notify(socket, Direction::Write);
    }
}

impl Network {
    pub(crate) fn new(seed: u64, clock: ManualClock) -> Arc<Self> {
        let (tcp, udp, hosts, sockets_made, notifiers, ready) = Default::default();
        let stack = Stack { hosts, wire: Wire::new(seed, clock.moment()), sockets_made, notifiers, ready };
        Arc::new_cyclic(|network| {
            let on_timer = Arc::new(OnTimer(network.clone())).into();
            Self(Mutex::new(State { tcp, udp, stack, clock, timer: None, on_timer }))
        })
    }

    /// Runs `call`, delivers what is then due, and wakes those whom either concerns.
    pub(super) fn with<R>(&self, call: impl FnOnce(&mut State) -> R) -> R {
        let mut state = unpoisoned(self.0.lock());
        state.stack.wire.now = state.clock.moment();
        let result = call(&mut state);
        state.catch_up();
        let ready = std::mem::take(&mut state.stack.ready);
        drop(state);
        ready.into_iter().for_each(|(notifier, direction)| notifier.notify(direction));
        result
    }

    /// The error says what is wrong with the name or the address.
    pub(crate) fn add_host(&self, name: &str, ip: Option<IpAddr>) -> Result<(HostId, IpAddr), String> {
        self.with(|state| state.stack.hosts.add(name, ip))
    }

    /// Closes the host's sockets, as the system does when a process is killed.
    pub(crate) fn crash(&self, host: HostId) {
        self.with(|State { tcp, udp, stack, .. }| {
            stack.hosts.count_crash(host);
            tcp.close_all(stack, host);
            udp.close_all(stack, host);
        });
    }

    pub(crate) fn set_faults(&self, change: impl FnOnce(&mut Faults)) {
        self.with(|state| change(&mut state.stack.wire.faults));
    }

    /// In one direction.
    pub(crate) fn cut(&self, from: HostId, to: HostId) {
        self.with(|state| state.stack.wire.cut((from, to)));
    }

    /// Repairs the links that `is_chosen` picks by sender and receiver.
    pub(crate) fn repair(&self, is_chosen: impl Fn((HostId, HostId)) -> bool) {
        self.with(|state| state.stack.wire.repair(is_chosen));
    }

    pub(crate) fn reset_connections(&self, a: HostId, b: HostId) {
        self.with(|state| state.tcp.reset_all(&mut state.stack, (a, b)));
    }

    /// Delivers the next packet without waiting for the clock. Returns whether there was one.
    pub(crate) fn deliver_early(&self) -> bool {
        self.with(|state| state.stack.wire.take_early().map(|delivery| state.deliver(delivery)).is_some())
    }
}

impl State {
    fn catch_up(&mut self) {
        loop {
            while let Some(delivery) = self.stack.wire.take_due() {
                self.deliver(delivery);
            }
            let next = self.stack.wire.next_event();
            if next == self.timer.as_ref().map_or(Moment::NEVER, |&(at, _)| at) {
                return;
            }
            self.timer = None;
            if next != Moment::NEVER {
                self.timer = self.clock.timers().arm(next, &self.on_timer).map(|timer| (next, timer));
                // The clock may have been moved meanwhile, if the caller is a thread.
                self.stack.wire.now = self.clock.moment();
            }
        }
    }

    fn deliver(&mut self, delivery: Delivery) {
        let Self { tcp, udp, stack, .. } = self;
        match delivery {
            Delivery::Segment(link, segment) => tcp.on_segment(stack, link, segment),
            Delivery::Datagram(link, datagram) => udp.on_datagram(stack, link, datagram),
            Delivery::GiveUp(id, error) => {
                tcp.connection(id).into_iter().for_each(|end| end.fail(stack, error))
            }
        }
    }
}

struct OnTimer(Weak<Network>);

impl Wake for OnTimer {
    fn wake(self: Arc<Self>) {
        if let Some(network) = self.0.upgrade() {
            network.with(|_| ());
        }
    }
}

/// What runs on a host from one crash to the next. Tasks inherit it, and it owns their sockets.
#[derive(Clone)]
pub(crate) struct Process {
    pub(super) network: Arc<Network>,
    pub(crate) host: HostId,
    earlier_crashes: u64,
}

impl Process {
    pub(crate) fn new(network: Arc<Network>, host: HostId) -> Self {
        let earlier_crashes = network.with(|state| state.stack.hosts.crashes(host));
        Self { network, host, earlier_crashes }
    }

    /// `None` where the network is real.
    pub(crate) fn current() -> Option<Self> {
        PROCESS.try_with(Self::clone).ok()
    }

    pub(crate) fn enter<R>(&self, body: impl FnOnce() -> R) -> R {
        PROCESS.sync_scope(self.clone(), body)
    }

    pub(crate) fn look_up(&self, name: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        let ips = self.call(|state| Ok(state.stack.hosts.resolve(name)))?.ok_or_else(|| {
            io::Error::other(format!(
                "failed to lookup address information: the simulated network has no host named {name:?}"
            ))
        })?;
        Ok(ips.into_iter().map(|ip| SocketAddr::new(ip, port)).collect())
    }

    /// A system call. After a crash none has any effect, though a task may still be unwinding.
    pub(super) fn call<R>(&self, call: impl FnOnce(&mut State) -> Result<R, Errno>) -> io::Result<R> {
        self.network.with(|state| {
            let hosts = &state.stack.hosts;
            if hosts.crashes(self.host) != self.earlier_crashes {
                let message = format!("the host {:?} has crashed", hosts.name(self.host));
                return Err(io::Error::new(io::ErrorKind::ConnectionAborted, message));
            }
            Ok(call(state)?)
        })
    }
}
