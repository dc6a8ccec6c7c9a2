// `http.Server`.

const EventEmitter = require('events');
const native = require('internal/http/native');
const { IncomingMessage } = require('internal/http/incoming');
const { checkEvent, inheritMembers, refuseOptions, refuseProperties } = require('internal/http/options');
const { ServerResponse } = require('internal/http/response');
const { Socket, checkPort } = require('internal/http/socket');

const errors = () => require('internal/errors');
const { create } = Object;
const LOOPBACK = '127.0.0.1';
/** The system lowers it to the most that it allows. */
const LONGEST_BACKLOG = 2 ** 31 - 1;

const MISSING_OPTIONS = ['highWaterMark', 'insecureHTTPParser', 'rejectNonStandardBodyWrites', 'uniqueHeaders'];
/** The options that become properties, with their defaults. */
const NUMBERS = { headersTimeout: 60_000, keepAliveTimeout: 5000, maxHeaderSize: 0, requestTimeout: 0, keepAliveInitialDelay: 0 };
const SWITCHES = { joinDuplicateHeaders: false, requireHostHeader: true };

/** Reads `([port[, host][, backlog]])` or `(options)`. */
function placeOf([first, ...rest]) {
  const isObject = typeof first === 'object' && first !== null;
  const options = isObject ? first : { port: first, host: rest[0], backlog: rest.find((value) => typeof value === 'number') };
  const path = options.path ?? (typeof first === 'string' && Number.isNaN(Number(first)) ? first : undefined);
  if (path !== undefined) throw errors().invalidValue('path', path, 'is not supported: a server listens on a TCP port');
  if (!('port' in options)) throw errors().invalidValue('options', options, 'must have the property "port"');
  refuseOptions(options, ['fd', 'ipv6Only']);
  if (options.signal !== undefined) errors().checkSignal(options.signal);
  const host = typeof options.host === 'string' && options.host !== '' ? options.host : LOOPBACK;
  const backlog = options.backlog > 0 ? Math.min(Math.ceil(options.backlog), LONGEST_BACKLOG) : LONGEST_BACKLOG;
  return { port: checkPort(options.port ?? 0, 'options.port'), host, backlog, signal: options.signal };
}

// A function, so that `Server()` and `Server.call(this)` work.
function Server(options, onRequest) {
  if (!(this instanceof Server)) return new Server(options, onRequest);
  EventEmitter.call(this);
  if (typeof options === 'function') [options, onRequest] = [{}, options];
  options ??= {};
  if (typeof options !== 'object') errors().checkType(options, 'options', 'object');
  refuseOptions(options, MISSING_OPTIONS);
  for (const name in NUMBERS) {
    if (options[name] !== undefined) errors().checkInteger(options[name], name, 0, Number.MAX_SAFE_INTEGER);
    this[name] = options[name] ?? NUMBERS[name];
  }
  for (const name in SWITCHES) {
    if (options[name] !== undefined) errors().checkType(options[name], `options.${name}`, 'boolean');
    this[name] = options[name] ?? SWITCHES[name];
  }
  Object.assign(this, {
    keepAlive: Boolean(options.keepAlive),
    noDelay: Boolean(options.noDelay ?? true),
    timeout: 0,
    _Request: subclassOf(IncomingMessage, options.IncomingMessage),
    _Response: subclassOf(ServerResponse, options.ServerResponse),
    _isClosing: false,
    _keepsAlive: true,
    _listener: null,
    _sockets: new Set(),
  });
  if (onRequest) this.on('request', onRequest);
}

/** Null for the class itself, which needs no constructor call. */
function subclassOf(Base, Class) {
  if (!Class || Class === Base) return null;
  if (Class.prototype instanceof Base) return Class;
  throw errors().invalidType(`options.${Base.name}`, `a class that extends http.${Base.name}`, Class);
}

inheritMembers(Server, class extends EventEmitter {
  get listening() {
    return this.address() !== null;
  }

  address() {
    return (this._listener && native.listenerAddress(this._listener)) ?? null;
  }

  on(name, listener) {
    checkEvent(name);
    return super.on(name, listener);
  }

  prependListener(name, listener) {
    checkEvent(name);
    return super.prependListener(name, listener);
  }

  listen(...values) {
    if (this._listener) {
      throw errors().coded(Error, 'ERR_SERVER_ALREADY_LISTEN', 'Listen method has been called more than once without closing.');
    }
    const onListening = typeof values.at(-1) === 'function' ? values.pop() : undefined;
    const { port, host, backlog, signal } = placeOf(values);
    if (onListening) this.once('listening', onListening);
    this._host = host;
    try {
      this._listener = native.listen(host, port, backlog, this);
    } catch (refusal) {
      process.nextTick(() => this.emit('error', refusal));
      return this;
    }
    if (this.listening) process.nextTick(() => this.listening && this._bound());
    if (signal) this.once('close', EventEmitter.addAbortListener(signal, () => this.close())[Symbol.dispose]);
    return this;
  }

  /** Stops listening, and closes each connection when it has no request under way. */
  close(callback) {
    if (typeof callback === 'function') {
      const error = this._listener ? [] : [errors().coded(Error, 'ERR_SERVER_NOT_RUNNING', 'Server is not running.')];
      this.once('close', () => callback.apply(this, error));
    }
    if (this._listener) native.stopListening(this._listener);
    this._listener = null;
    this._isClosing = true;
    for (const socket of this._sockets) native.closeWhenIdle(socket._link);
    closeIfDrained(this);
    return this;
  }

  closeAllConnections() {
    for (const socket of this._sockets) socket.destroy();
  }

  closeIdleConnections() {
    for (const socket of this._sockets) if (!native.isBusy(socket._link)) socket.destroy();
  }

  getConnections(callback) {
    process.nextTick(callback, null, this._sockets.size);
    return this;
  }

  setTimeout(span, listener) {
    this.timeout = span;
    return listener ? this.on('timeout', listener) : this;
  }

  ref() {
    return setRef(this, true);
  }

  unref() {
    return setRef(this, false);
  }

  // The binding calls the rest.

  _bound(failure) {
    if (failure) {
      this._listener = null;
      this.emit('error', require('internal/network_error').networkError(failure, this._host));
    } else {
      setRef(this, this._keepsAlive).emit('listening');
    }
  }

  _admit(link) {
    const socket = new Socket(link);
    socket.server = this;
    this._sockets.add(socket);
    if (!this.noDelay) socket.setNoDelay(false);
    if (this.keepAlive) socket.setKeepAlive(true, this.keepAliveInitialDelay);
    socket.on('timeout', () => timeOut(this, socket));
    socket.on('error', (error) => this.emit('clientError', error, socket));
    socket.on('close', () => {
      socket._response = null;
      this._sockets.delete(socket);
      closeIfDrained(this);
    });
    return this.timeout ? socket.setTimeout(this.timeout) : socket;
  }

  /** Called with no `this`, like `_dispatch`. `expects` tells whether an Expect header is "100-continue". */
  _prepare(socket, exchange, method, url, hasBody, expects) {
    const { _Request, _Response } = socket.server;
    // With no JIT each constructor in a chain costs a call, and for most requests they have nothing to do.
    const request = _Request ? new _Request(socket) : create(IncomingMessage.prototype);
    request.socket = socket;
    request._exchange = exchange;
    request.method = method;
    request.url = url;
    const response = _Response ? new _Response(request) : create(ServerResponse.prototype);
    response.socket = socket;
    response._exchange = exchange;
    response.req = request;
    if (hasBody || _Request || _Response) native.watch(exchange);
    if (hasBody) {
      request._expectBody(expects === true);
      if (socket.server.requestTimeout > 0) limitUpload(response);
    }
    return (socket._response = response);
  }

  _dispatch(response, expects) {
    const { server } = response.socket;
    if (expects === undefined) return void server.emit('request', response.req, response);
    if (server.emit(expects ? 'checkContinue' : 'checkExpectation', response.req, response)) return;
    if (!expects) return void response.writeHead(417).end();
    response.writeContinue();
    server.emit('request', response.req, response);
  }
});
Server.prototype.addListener = Server.prototype.on;
refuseProperties(Server.prototype, { maxConnections: undefined, maxHeadersCount: null, maxRequestsPerSocket: 0 });

function setRef(server, keepsAlive) {
  server._keepsAlive = keepsAlive;
  if (server.listening) native.refListener(server._listener, keepsAlive);
  return server;
}

function closeIfDrained(server) {
  if (!server._isClosing || server._listener || server._sockets.size > 0) return;
  server._isClosing = false;
  process.nextTick(() => server.emit('close'));
}

function timeOut(server, socket) {
  const response = socket._response?.destroyed ? null : socket._response;
  const listeners = [response?.req.complete === false && response.req, response, server].filter(Boolean);
  if (!listeners.map((each) => each.emit('timeout', socket)).includes(true)) socket.destroy();
}

/** Ends the connection if the request's body has not all come within `requestTimeout`. */
function limitUpload(response) {
  const { req: request, socket } = response;
  const expire = () => {
    if (request.complete) return;
    if (!response.headersSent) response._interrupt(408);
    socket.destroy(errors().coded(Error, 'ERR_HTTP_REQUEST_TIMEOUT', 'Request timeout'));
  };
  const timer = setTimeout(expire, Math.min(socket.server.requestTimeout, 2 ** 31 - 1)).unref();
  request.on('close', () => clearTimeout(timer));
}

module.exports = { Server };
