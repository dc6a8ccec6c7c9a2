// A client's request.

const EventEmitter = require('events');
const native = require('internal/http/native');
const { AbortError, checkInteger, checkSignal, checkType, coded, invalidType, unsupported } = require('internal/errors');
const { Agent } = require('internal/http/agent');
const { IncomingMessage, connectionReset, merge } = require('internal/http/incoming');
const { checkEvent, checkSpan, refuseOptions, refuseProperties } = require('internal/http/options');
const { OutgoingMessage } = require('internal/http/outgoing');
const { Socket, checkPort } = require('internal/http/socket');

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
/** With these methods an empty body goes without a length. */
const USUALLY_EMPTY = new Set(['GET', 'HEAD', 'DELETE', 'OPTIONS', 'TRACE', 'CONNECT']);
const DEFAULT_PORT = 80;
const MISSING_OPTIONS = ['highWaterMark', 'insecureHTTPParser', 'localAddress', 'localPort', 'socketPath', 'uniqueHeaders'];

function optionsOfUrl(url) {
  const { URL, urlToHttpOptions } = require('url');
  return urlToHttpOptions(typeof url === 'string' ? new URL(url) : url);
}

/** Reads `(url[, options])` or `(options)`. */
function optionsOf([first, second]) {
  const isUrl = typeof first === 'string' || (first?.href && first.protocol && first.path === undefined);
  const options = isUrl ? { ...optionsOfUrl(first), ...second } : { ...first };
  const { protocol, agent, maxHeaderSize, joinDuplicateHeaders } = options;
  if (agent && !(agent instanceof Agent)) throw invalidType('options.agent', 'an instance of Agent', agent);
  for (const wanted of [protocol, agent?.protocol]) {
    if (wanted && wanted !== 'http:') throw coded(TypeError, 'ERR_INVALID_PROTOCOL', `Protocol "${wanted}" not supported. Expected "http:"`);
  }
  refuseOptions(options, MISSING_OPTIONS);
  if (maxHeaderSize !== undefined) checkInteger(maxHeaderSize, 'maxHeaderSize', 0, Number.MAX_SAFE_INTEGER);
  if (maxHeaderSize && maxHeaderSize !== require('http').maxHeaderSize) throw unsupported('options.maxHeaderSize');
  if (joinDuplicateHeaders !== undefined) checkType(joinDuplicateHeaders, 'options.joinDuplicateHeaders', 'boolean');
  for (const name of ['hostname', 'host', 'method']) checkType(options[name] ?? '', `options.${name}`, 'string');
  checkSignal(options.signal);
  return options;
}

/** Null for a request that makes its own connection. */
function agentFor({ agent, createConnection }) {
  if (agent === false) return new Agent();
  return agent ?? (typeof createConnection === 'function' ? null : require('http').globalAgent);
}

class ClientRequest extends OutgoingMessage {
  protocol = 'http:';
  res = null;
  reusedSocket = false;
  _exchange = native.exchange();
  #hasBegun = false;
  #hasTimedOut = false;
  #isSent = false;
  #mayReuse = false;
  #timeout;
  /** Each undoes a listener on the socket or the signal, which outlive the request. */
  #undo = [];

  constructor(...values) {
    super();
    if (typeof values.at(-1) === 'function') this.once('response', values.pop());
    const options = optionsOf(values);
    const { hostname, host, method, path, headers, auth, signal, timeout, setHost = true } = options;
    this.agent = agentFor(options);
    const defaultPort = options.defaultPort || this.agent?.defaultPort || DEFAULT_PORT;
    const port = checkPort(options.port || defaultPort, 'Port');
    this.host = hostname || host || 'localhost';
    this.joinDuplicateHeaders = options.joinDuplicateHeaders;
    this.method = (method || 'GET').toUpperCase();
    this.path = `${path || '/'}`;
    if (!TOKEN.test(this.method)) {
      throw coded(TypeError, 'ERR_INVALID_HTTP_TOKEN', `Method must be a valid HTTP token ["${method}"]`);
    }
    if (!native.isTarget(this.path)) {
      throw coded(TypeError, 'ERR_UNESCAPED_CHARACTERS', 'Request path contains unescaped characters');
    }

    if (headers) this._mergeHeaders(headers);
    if (setHost && !this.hasHeader('host')) {
      const name = this.host.includes(':') ? `[${this.host}]` : this.host;
      this.setHeader('Host', port === Number(defaultPort) ? name : `${name}:${port}`);
    }
    if (auth && !this.hasHeader('authorization')) {
      this.setHeader('Authorization', `Basic ${require('buffer').Buffer.from(auth).toString('base64')}`);
    }

    this.#timeout = timeout ?? this.agent?.options.timeout;
    if (this.#timeout !== undefined) checkSpan(this.#timeout, 'timeout');
    if (signal?.aborted) {
      this.destroy(new AbortError(signal));
      return;
    }
    native.watch(this._exchange);
    const place = { ...options, host: this.host, port, path: null, signal: undefined };
    if (this.agent) this.agent._add(this, place);
    else this._connectWith((done) => options.createConnection(place, done), () => {});
    if (signal) this.#undo.push(EventEmitter.addAbortListener(signal, () => this.destroy(new AbortError(signal)))[Symbol.dispose]);
    // The script will wait for 'continue' before it writes.
    if (this.hasHeader('expect')) this.flushHeaders();
  }

  get destroyed() { return this._isDestroyed; }

  on(name, listener) {
    checkEvent(name);
    return super.on(name, listener);
  }

  prependListener(name, listener) {
    checkEvent(name);
    return super.prependListener(name, listener);
  }

  setTimeout(span, listener) {
    this.#timeout = checkSpan(span, 'msecs');
    if (!this.destroyed) this.socket?.setTimeout(span);
    return listener ? this.once('timeout', listener) : this;
  }

  setNoDelay(...values) { this.#withSocket((socket) => socket.setNoDelay(...values)); }
  setSocketKeepAlive(...values) { this.#withSocket((socket) => socket.setKeepAlive(...values)); }

  #withSocket(action) {
    if (this.socket) action(this.socket);
    else this.once('socket', action);
  }

  abort() {
    if (!this.aborted) process.nextTick(() => this.emit('abort'));
    this.aborted = true;
    this.destroy();
  }

  destroy(error) {
    if (this.destroyed) return this;
    this._isDestroyed = true;
    this.errored = error ?? null;
    this.socket?.destroy();
    const reported = error ?? (this.res || (this.aborted && !this.#isSent) ? null : connectionReset('socket hang up'));
    process.nextTick(() => {
      process.nextTick(() => this._close());
      if (this.res && !this.res.complete) this.res._breakOff();
      else this.res?._discard();
      if (reported) this.emit('error', reported);
    });
    return this;
  }

  _fail(error) {
    this.destroy(error);
  }

  /** `create` returns a socket, or passes one to its argument. `onSocket` is told first, with null if there is none. */
  _connectWith(create, onSocket) {
    let isDone = false;
    const done = (error, socket) => {
      if (isDone) return;
      isDone = true;
      if (!error && !(socket instanceof Socket)) error = unsupported('createConnection', 'its socket must come from that of http.Agent');
      onSocket(error ? null : socket);
      if (error) this.destroy(error);
      else if (this.destroyed) socket.on('error', () => {}).destroy();
      else this._attach(socket);
    };
    try {
      const socket = create(done);
      if (socket) done(null, socket);
    } catch (error) {
      done(error);
    }
  }

  _attach(socket) {
    this.socket = socket;
    const listeners = {
      connect: () => this.#sendIfReady(),
      error: (error) => this.destroy(error),
      timeout: () => this.#timeOut(),
      // Once the request is sent, the binding tells what became of it.
      close: () => this.#isSent || this.destroy(),
    };
    for (const [name, listener] of Object.entries(listeners)) {
      socket.on(name, listener);
      this.#undo.push(() => socket.off(name, listener));
    }
    if (this.#timeout) socket.setTimeout(this.#timeout);
    process.nextTick(() => this.emit('socket', socket));
    this.#sendIfReady();
  }

  /** A request is told once, and its response of every silence. */
  #timeOut() {
    const isFirst = !this.#hasTimedOut;
    this.#hasTimedOut = true;
    if (isFirst) this.emit('timeout');
    this.res?.emit('timeout');
  }

  _fixHead(last) {
    const headers = this.getHeaders();
    headers.connection ??= this.agent?.keepAlive || this.agent?.maxSockets < Infinity ? 'keep-alive' : 'close';
    this.#mayReuse = this.agent !== null && !/\bclose\b/i.test(headers.connection);
    if (!('content-length' in headers || 'transfer-encoding' in headers)) {
      if (last === undefined) headers['transfer-encoding'] = 'chunked';
      else if (last.length === 0 && !USUALLY_EMPTY.has(this.method)) headers['content-length'] = 0;
    }
    native.setHead(this._exchange, 0, undefined, headers, last !== undefined, true);
    this.headersSent = true;
  }

  _send(data, isLast) {
    if (!super._send(data, isLast)) return false;
    this.#hasBegun = true;
    this.#sendIfReady();
    return true;
  }

  #sendIfReady() {
    if (this.#isSent || !this.#hasBegun || !this.socket?._link || this.destroyed) return;
    native.send(this.socket._link, this._exchange, this.method, this.path, this);
    this.#isSent = true;
  }

  _finished() {
    this.emit('finish');
    this.#concludeIfDone();
  }

  _cutOff() {
    this.socket.destroyed = true;
    super._cutOff();
    this.#concludeIfDone();
  }

  _unanswered(failure) {
    this.destroy(require('internal/network_error').networkError(failure));
  }

  _informed(statusCode, rawHeaders) {
    if (this.destroyed) return;
    if (statusCode === 100) this.emit('continue');
    const version = { httpVersion: '1.1', httpVersionMajor: 1, httpVersionMinor: 1 };
    this.emit('information', { statusCode, statusMessage: native.reasonFor(statusCode), ...version, headers: merge(rawHeaders), rawHeaders });
  }

  _answered(status, reason, hasBody, stays) {
    if (this.destroyed) return;
    this.#mayReuse &&= stays;
    const response = new IncomingMessage(this.socket);
    this.res = Object.assign(response, { statusCode: status, statusMessage: reason, req: this, _exchange: this._exchange });
    if (hasBody) response._expectBody(false);
    response.on('end', () => this.#concludeIfDone());
    response.on('close', () => response.readableEnded || this._close());
    if (!this.emit('response', response)) response.resume();
  }

  /** Gives the socket back once both messages are through. */
  #concludeIfDone() {
    const { socket, res } = this;
    if (this.destroyed || !res?.readableEnded || !(this.writableFinished || socket.destroyed)) return;
    this._isDestroyed = true;
    this.#letGo();
    if (this.#mayReuse && !socket.destroyed) this.agent._release(this, socket, res.headers['keep-alive']);
    else socket.destroy();
    process.nextTick(() => this._close());
  }

  #letGo() {
    for (const undo of this.#undo.splice(0)) undo();
  }

  _close() {
    this.#letGo();
    super._close();
  }
}

ClientRequest.prototype.addListener = ClientRequest.prototype.on;
refuseProperties(ClientRequest.prototype, { maxHeadersCount: null });

module.exports = { ClientRequest };
