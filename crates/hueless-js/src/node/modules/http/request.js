// A client's request.

const native = require('internal/http/native');
const { AbortError, checkSignal, checkType, coded, invalidType } = require('internal/errors');
const { Agent } = require('internal/http/agent');
const { IncomingMessage, connectionReset } = require('internal/http/incoming');
const { OutgoingMessage } = require('internal/http/outgoing');
const { checkPort, networkError } = require('internal/http/socket');

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
/** With these methods an empty body goes without a length. */
const USUALLY_EMPTY = new Set(['GET', 'HEAD', 'DELETE', 'OPTIONS', 'TRACE', 'CONNECT']);
const DEFAULT_PORT = 80;

/** Reads `(url[, options])` or `(options)`. */
function optionsOf([first, second]) {
  const url = typeof first === 'string' ? first : first?.path === undefined ? first?.href : undefined;
  const options = url === undefined ? { ...first } : { ...require('internal/http/url').optionsOfUrl(url), ...second };
  const { protocol, agent, socketPath } = options;
  if (protocol && protocol !== 'http:') {
    throw coded(TypeError, 'ERR_INVALID_PROTOCOL', `Protocol "${protocol}" not supported. Expected "http:"`);
  }
  if (socketPath) throw coded(TypeError, 'ERR_INVALID_ARG_VALUE', "The option 'socketPath' is not supported");
  if (agent && !(agent instanceof Agent)) throw invalidType('options.agent', 'an instance of Agent', agent);
  checkSignal(options.signal);
  return options;
}

class ClientRequest extends OutgoingMessage {
  protocol = 'http:';
  res = null;
  reusedSocket = false;
  _exchange = native.exchange();
  #hasBegun = false;
  #isSent = false;
  #mayReuse = false;
  #timeout;
  /** Each undoes a listener on the socket or the signal, which outlive the request. */
  #undo = [];

  constructor(...values) {
    super();
    if (typeof values.at(-1) === 'function') this.once('response', values.pop());
    const { hostname, host, port, method, path, headers, auth, agent, signal, timeout, setHost } = optionsOf(values);
    checkType((this.host = hostname || host || 'localhost'), 'options.host', 'string');
    checkType(method ?? '', 'options.method', 'string');
    this._port = checkPort(port || DEFAULT_PORT, 'Port');
    this.method = (method || 'GET').toUpperCase();
    this.path = `${path || '/'}`;
    if (!TOKEN.test(this.method)) {
      throw coded(TypeError, 'ERR_INVALID_HTTP_TOKEN', `Method must be a valid HTTP token ["${method}"]`);
    }
    if (!native.isTarget(this.path)) {
      throw coded(TypeError, 'ERR_UNESCAPED_CHARACTERS', 'Request path contains unescaped characters');
    }

    if (headers) this._mergeHeaders(headers);
    if (setHost !== false && !this.hasHeader('host')) {
      const name = this.host.includes(':') ? `[${this.host}]` : this.host;
      this.setHeader('Host', this._port === DEFAULT_PORT ? name : `${name}:${this._port}`);
    }
    if (auth && !this.hasHeader('authorization')) {
      this.setHeader('Authorization', `Basic ${require('buffer').Buffer.from(auth).toString('base64')}`);
    }

    this.agent = agent === false ? new Agent() : agent ?? require('http').globalAgent;
    this.#timeout = timeout ?? this.agent.timeout;
    if (this.#timeout !== undefined) checkType(this.#timeout, 'timeout', 'number');
    if (signal?.aborted) {
      this.destroy(new AbortError(signal));
      return;
    }
    if (signal) {
      const onAbort = () => this.destroy(new AbortError(signal));
      signal.addEventListener('abort', onAbort);
      this.#undo.push(() => signal.removeEventListener('abort', onAbort));
    }
    native.watch(this._exchange);
    this.agent._add(this);
  }

  get destroyed() { return this._isDestroyed; }

  setTimeout(span, listener) {
    checkType(span, 'msecs', 'number');
    this.#timeout = span;
    if (!this.destroyed) this.socket?.setTimeout(span);
    return listener ? this.once('timeout', listener) : this;
  }

  abort() {
    if (!this.aborted) process.nextTick(() => this.emit('abort'));
    this.aborted = true;
    this.destroy();
  }

  destroy(error) {
    if (this.destroyed) return this;
    this._isDestroyed = true;
    this.socket?.destroy();
    const reported = error ?? (this.res || (this.aborted && !this.#isSent) ? null : connectionReset('socket hang up'));
    process.nextTick(() => {
      process.nextTick(() => this._close());
      if (this.res && !this.res.complete) this.res.destroy(connectionReset('aborted'));
      else this.res?._discard();
      if (reported) this.emit('error', reported);
    });
    return this;
  }

  _attach(socket, isReused) {
    this.socket = socket;
    this.reusedSocket = isReused;
    const listeners = {
      connect: () => this.#sendIfReady(),
      error: (error) => this.destroy(error),
      timeout: () => this.emit('timeout') | this.res?.emit('timeout'),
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

  _fixHead(last) {
    const headers = this.getHeaders();
    headers.connection ??= this.agent.keepAlive || this.agent.maxSockets < Infinity ? 'keep-alive' : 'close';
    this.#mayReuse = !/\bclose\b/i.test(headers.connection);
    if (!('content-length' in headers || 'transfer-encoding' in headers)) {
      if (last === undefined) headers['transfer-encoding'] = 'chunked';
      else if (last.length === 0 && !USUALLY_EMPTY.has(this.method)) headers['content-length'] = 0;
    }
    native.setHead(this._exchange, 0, undefined, headers, last !== undefined);
    this.headersSent = true;
  }

  _send(data, isLast) {
    super._send(data, isLast);
    this.#hasBegun = true;
    this.#sendIfReady();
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
    this.destroy(networkError(failure));
  }

  _answered(status, reason, hasBody, stays) {
    if (this.destroyed) return;
    this.#mayReuse &&= stays;
    const response = new IncomingMessage(this.socket, this._exchange, hasBody);
    this.res = Object.assign(response, { statusCode: status, statusMessage: reason, req: this });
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

module.exports = { ClientRequest };
