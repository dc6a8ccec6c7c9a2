// `http.Server`.

const EventEmitter = require('events');
const native = require('internal/http/native');
const { IncomingMessage } = require('internal/http/incoming');
const { ServerResponse } = require('internal/http/response');
const { Socket, checkPort, networkError } = require('internal/http/socket');

const errors = () => require('internal/errors');
const { create } = Object;
const LOOPBACK = '127.0.0.1';

/** Reads `([port[, host[, backlog]]])` or `(options)`. */
function placeOf([first, second]) {
  const options = typeof first === 'object' && first !== null ? first : { port: first, host: second };
  const path = options.path ?? (typeof first === 'string' && Number.isNaN(Number(first)) ? first : undefined);
  if (path !== undefined) throw errors().invalidValue('path', path, 'is not supported: a server listens on a TCP port');
  const host = typeof options.host === 'string' && options.host !== '' ? options.host : LOOPBACK;
  return { port: checkPort(options.port ?? 0, 'options.port'), host, signal: options.signal };
}

class Server extends EventEmitter {
  timeout = 0;
  #listener = null;
  #host;
  #sockets = new Set();
  #isClosing = false;
  #keepsAlive = true;

  constructor(options, onRequest) {
    super();
    if (typeof options === 'function') [options, onRequest] = [{}, options];
    if (options != null && typeof options !== 'object') errors().checkType(options, 'options', 'object');
    this.headersTimeout = options?.headersTimeout ?? 60_000;
    this.keepAliveTimeout = options?.keepAliveTimeout ?? 5000;
    if (onRequest) this.on('request', onRequest);
  }

  get listening() {
    return this.address() !== null;
  }

  address() {
    return (this.#listener && native.listenerAddress(this.#listener)) ?? null;
  }

  listen(...values) {
    if (this.#listener) {
      throw errors().coded(Error, 'ERR_SERVER_ALREADY_LISTEN', 'Listen method has been called more than once without closing.');
    }
    const onListening = typeof values.at(-1) === 'function' ? values.pop() : undefined;
    const { port, host, signal } = placeOf(values);
    if (onListening) this.once('listening', onListening);
    this.#host = host;
    try {
      this.#listener = native.listen(host, port, this);
    } catch (refusal) {
      process.nextTick(() => this.emit('error', refusal));
      return this;
    }
    if (this.listening) process.nextTick(() => this.listening && this._bound());
    if (signal?.aborted) process.nextTick(() => this.close());
    else signal?.addEventListener('abort', () => this.close(), { once: true });
    return this;
  }

  /** Stops listening, and closes each connection when it has no request under way. */
  close(callback) {
    if (typeof callback === 'function') {
      const error = this.#listener ? [] : [errors().coded(Error, 'ERR_SERVER_NOT_RUNNING', 'Server is not running.')];
      this.once('close', () => callback.apply(this, error));
    }
    if (this.#listener) native.stopListening(this.#listener);
    this.#listener = null;
    this.#isClosing = true;
    for (const socket of this.#sockets) native.closeWhenIdle(socket._link);
    this.#closeIfDrained();
    return this;
  }

  closeAllConnections() {
    for (const socket of this.#sockets) socket.destroy();
  }

  closeIdleConnections() {
    for (const socket of this.#sockets) if (!native.isBusy(socket._link)) socket.destroy();
  }

  getConnections(callback) {
    process.nextTick(callback, null, this.#sockets.size);
    return this;
  }

  setTimeout(span, listener) {
    this.timeout = span;
    return listener ? this.on('timeout', listener) : this;
  }

  ref() {
    return this.#setRef(true);
  }

  unref() {
    return this.#setRef(false);
  }

  #setRef(keepsAlive) {
    this.#keepsAlive = keepsAlive;
    if (this.listening) native.refListener(this.#listener, keepsAlive);
    return this;
  }

  #closeIfDrained() {
    if (!this.#isClosing || this.#listener || this.#sockets.size > 0) return;
    this.#isClosing = false;
    process.nextTick(() => this.emit('close'));
  }

  #timeOut(socket) {
    const response = socket._response;
    const listeners = response && !response.destroyed ? [response.req, response, this] : [this];
    if (!listeners.map((each) => each.emit('timeout', socket)).includes(true)) socket.destroy();
  }

  // The binding calls the rest.

  _bound(failure) {
    if (failure) {
      this.#listener = null;
      this.emit('error', networkError(failure, this.#host));
    } else {
      this.#setRef(this.#keepsAlive).emit('listening');
    }
  }

  _admit(link) {
    const socket = new Socket(link);
    socket.server = this;
    this.#sockets.add(socket);
    socket.on('timeout', () => this.#timeOut(socket));
    socket.on('close', () => {
      socket._response = null;
      this.#sockets.delete(socket);
      this.#closeIfDrained();
    });
    return this.timeout ? socket.setTimeout(this.timeout) : socket;
  }

  /** Called with no `this`, like `_dispatch`. */
  _prepare(socket, exchange, method, url, hasBody) {
    // With no JIT each constructor in a chain costs a call, and for most requests they have nothing to do.
    const request = hasBody ? new IncomingMessage(socket, exchange, true) : create(IncomingMessage.prototype);
    const response = create(ServerResponse.prototype);
    request.socket = response.socket = socket;
    request._exchange = response._exchange = exchange;
    request.method = method;
    request.url = url;
    response.req = request;
    if (hasBody) native.watch(exchange);
    return (socket._response = response);
  }

  _dispatch(response) {
    response.socket.server.emit('request', response.req, response);
  }
}

module.exports = { Server };
