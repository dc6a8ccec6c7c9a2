// `http.Agent`: finds each request a connection, and keeps idle ones for the next.

const { Socket } = require('internal/http/socket');

/** An idle connection is closed after this, or a margin before the server has said that it will. */
const LONGEST_IDLE = 5000;
const IDLE_MARGIN = 1000;

const remove = (list, item) => list.includes(item) && list.splice(list.indexOf(item), 1);

class Agent {
  /** For each host and port: every `open` socket, the `idle` ones among them, and the `waiting` requests. */
  #origins = new Map();

  constructor(options) {
    let { keepAlive = false, maxSockets, maxFreeSockets, timeout } = options ?? {};
    // As in Node, zero stands for the default.
    maxSockets ||= Infinity;
    maxFreeSockets ||= 256;
    Object.assign(this, { keepAlive, maxSockets, maxFreeSockets, timeout });
  }

  destroy() {
    for (const { open } of this.#origins.values()) for (const socket of open) socket.destroy();
  }

  _add(request) {
    const key = `${request.host}:${request._port}`;
    if (!this.#origins.has(key)) this.#origins.set(key, { key, open: new Set(), idle: [], waiting: [] });
    const origin = this.#origins.get(key);
    origin.waiting.push(request);
    this.#serve(origin);
  }

  /** Takes back a socket that can carry another request. `hint` is the server's Keep-Alive header. */
  _release(request, socket, hint) {
    const origin = this.#origins.get(`${request.host}:${request._port}`);
    const announced = /timeout=(\d+)/.exec(hint ?? '')?.[1] ?? Infinity;
    const span = Math.min(LONGEST_IDLE, announced * 1000 - IDLE_MARGIN);
    origin.idle.push(socket);
    this.#serve(origin);
    if (!origin.idle.includes(socket)) return;
    if (!this.keepAlive || span <= 0 || origin.idle.length > this.maxFreeSockets) socket.destroy();
    else socket.unref().setTimeout(span);
  }

  #serve(origin) {
    while (origin.waiting.length > 0 && (origin.idle.length > 0 || origin.open.size < this.maxSockets)) {
      const idle = origin.idle.at(-1);
      if (idle?.destroyed) origin.idle.pop();
      else if (origin.waiting[0].destroyed) origin.waiting.shift();
      else if (idle) origin.waiting.shift()._attach(origin.idle.pop().ref().setTimeout(0), true);
      else this.#open(origin, origin.waiting.shift());
    }
    if (origin.open.size === 0) this.#origins.delete(origin.key);
  }

  #open(origin, request) {
    const socket = new Socket();
    origin.open.add(socket);
    socket.on('timeout', () => origin.idle.includes(socket) && socket.destroy());
    socket.on('close', () => {
      origin.open.delete(socket);
      remove(origin.idle, socket);
      this.#serve(origin);
    });
    request._attach(socket._connect(request.host, request._port), false);
  }
}

module.exports = { Agent };
