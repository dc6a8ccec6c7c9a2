// `http.Agent`: finds each request a connection, and keeps idle ones for the next.

const EventEmitter = require('events');
const { invalidValue, unsupported } = require('internal/errors');
const { inheritMembers, refuseProperties } = require('internal/http/options');
const { Socket } = require('internal/http/socket');

/** An idle connection is closed after this, or a margin before the server has said that it will. */
const LONGEST_IDLE = 5000;
const IDLE_MARGIN = 1000;
/** Node would call these, and we have no such steps. */
const MISSING_HOOKS = ['addRequest', 'createSocket', 'removeSocket'];

const remove = (list, item) => list.includes(item) && list.splice(list.indexOf(item), 1);

// A function, so that `Agent()` and `Agent.call(this)` work.
function Agent(options) {
  if (!(this instanceof Agent)) return new Agent(options);
  EventEmitter.call(this);
  this.options = { __proto__: null, ...options };
  const { keepAlive = false, keepAliveMsecs, maxSockets, maxFreeSockets, maxTotalSockets, scheduling = 'lifo' } = this.options;
  if (scheduling !== 'fifo' && scheduling !== 'lifo') throw invalidValue('scheduling', scheduling, "must be one of: 'fifo', 'lifo'");
  Object.assign(this, {
    defaultPort: 80,
    protocol: 'http:',
    keepAlive,
    // As in Node, zero stands for the default.
    keepAliveMsecs: keepAliveMsecs || 1000,
    maxSockets: maxSockets || Agent.defaultMaxSockets,
    maxFreeSockets: maxFreeSockets || 256,
    maxTotalSockets,
    scheduling,
    /** For each name: the `open` sockets, the `idle` ones among them, those `coming`, and the `waiting` requests. */
    _origins: new Map(),
  });
}

inheritMembers(Agent, class extends EventEmitter {
  createConnection(options, onConnect) {
    const socket = new Socket()._connect(options);
    return onConnect ? socket.once('connect', onConnect) : socket;
  }

  getName({ host, port, localAddress, family } = {}) {
    return `${host || 'localhost'}:${port || ''}:${localAddress || ''}${family === 4 || family === 6 ? `:${family}` : ''}`;
  }

  keepSocketAlive(socket) {
    socket.setKeepAlive(true, this.keepAliveMsecs).unref();
    return true;
  }

  reuseSocket(socket, request) {
    request.reusedSocket = true;
    socket.ref();
  }

  destroy() {
    for (const { open } of this._origins.values()) for (const socket of open) socket.destroy();
  }

  _add(request, given) {
    const hook = MISSING_HOOKS.find((name) => this[name] !== undefined);
    if (hook) throw unsupported(`agent.${hook}`, 'override createConnection');
    const options = { ...given, ...this.options };
    const key = this.getName(options);
    if (!this._origins.has(key)) this._origins.set(key, { key, open: new Set(), idle: [], coming: 0, waiting: [] });
    request._origin = this._origins.get(key);
    request._origin.waiting.push({ request, options });
    serve(this, request._origin);
  }

  /** Takes back a socket that can carry another request. `hint` is the server's Keep-Alive header. */
  _release({ _origin: origin }, socket, hint) {
    const announced = /timeout=(\d+)/.exec(hint ?? '')?.[1] ?? Infinity;
    const span = Math.min(this.options.timeout || LONGEST_IDLE, announced * 1000 - IDLE_MARGIN);
    origin.idle.push(socket);
    serve(this, origin);
    if (!origin.idle.includes(socket)) return;
    const mayStay = this.keepAlive && span > 0 && origin.idle.length <= this.maxFreeSockets;
    if (mayStay && this.keepSocketAlive(socket)) socket.setTimeout(span);
    else socket.destroy();
  }
});
Agent.defaultMaxSockets = Infinity;
refuseProperties(Agent.prototype, { maxTotalSockets: Infinity });

function serve(agent, origin) {
  const { idle, open, waiting } = origin;
  while (waiting.length > 0 && (idle.length > 0 || open.size + origin.coming < agent.maxSockets)) {
    const socket = agent.scheduling === 'fifo' ? idle[0] : idle.at(-1);
    if (socket?.destroyed) {
      remove(idle, socket);
    } else if (waiting[0].request.destroyed) {
      waiting.shift();
    } else if (socket) {
      const { request } = waiting.shift();
      remove(idle, socket);
      agent.reuseSocket(socket.setTimeout(0), request);
      request._attach(socket);
    } else {
      connect(agent, origin, waiting.shift());
    }
  }
  if (open.size + origin.coming === 0 && agent._origins.get(origin.key) === origin) agent._origins.delete(origin.key);
}

function connect(agent, origin, { request, options }) {
  origin.coming++;
  request._connectWith((done) => agent.createConnection(options, done), (socket) => {
    origin.coming--;
    if (!socket) return void process.nextTick(serve, agent, origin);
    origin.open.add(socket);
    // A request reports the errors of its socket, and those of an idle one concern nobody.
    socket.on('error', () => {});
    socket.on('timeout', () => origin.idle.includes(socket) && socket.destroy());
    socket.on('close', () => {
      origin.open.delete(socket);
      remove(origin.idle, socket);
      serve(agent, origin);
    });
  });
}

module.exports = { Agent };
