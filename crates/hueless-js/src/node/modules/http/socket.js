// What a script sees of a connection: its addresses, its timeout and its end. It cannot be read or written.

const EventEmitter = require('events');
const native = require('internal/http/native');

/** The error for a failure that the binding has reported, in a call that concerned `hostname`. */
function networkError({ errno, code, description, syscall, address, port }, hostname) {
  if (syscall === undefined) return Object.assign(new Error(description), { code });
  if (address === undefined) {
    return Object.assign(new Error(`${syscall} ${code} ${hostname}`), { errno, code, syscall, hostname });
  }
  const place = port ? `${address}:${port}` : address;
  const error = new Error(syscall === 'listen' ? `listen ${code}: ${description} ${place}` : `${syscall} ${code} ${place}`);
  return Object.assign(error, syscall === 'listen' && { code }, { errno, code, syscall, address, port });
}

function checkPort(given, name) {
  const port = typeof given === 'string' && given.trim() !== '' ? Number(given) : given;
  if (Number.isInteger(port) && port >= 0 && port < 65536) return port;
  const { coded, describeReceived } = require('internal/errors');
  throw coded(RangeError, 'ERR_SOCKET_BAD_PORT', `${name} should be >= 0 and < 65536. Received ${describeReceived(given)}.`);
}

class Socket extends EventEmitter {
  destroyed = false;
  timeout = 0;
  /** Null until it is connected. */
  _link;
  #attempt = null;
  #hostname;
  #timer;
  #toldAt;

  constructor(link = null) {
    super();
    this._link = link;
  }

  get connecting() { return this.#attempt !== null; }
  get remoteAddress() { return this.#address(true).address; }
  get remoteFamily() { return this.#address(true).family; }
  get remotePort() { return this.#address(true).port; }
  get localAddress() { return this.address().address; }
  get localPort() { return this.address().port; }

  address() {
    return this.#address(false);
  }

  #address(ofPeer) {
    return this._link ? native.linkAddress(this._link, ofPeer) : {};
  }

  /** Emits 'timeout' when no byte has moved for that long. */
  setTimeout(span, listener) {
    if (typeof span !== 'number') require('internal/errors').checkType(span, 'msecs', 'number');
    if (listener) this.once('timeout', listener);
    this.timeout = span;
    this.#toldAt = -Infinity;
    this.#lookAgainIn(span);
    return this;
  }

  #lookAgainIn(span) {
    if (this.#timer) clearTimeout(this.#timer);
    this.#timer = span > 0 && !this.destroyed ? setTimeout(() => this.#look(), span).unref() : undefined;
  }

  #look() {
    const quiet = this._link ? native.quietFor(this._link) : Infinity;
    if (quiet < this.timeout) return this.#lookAgainIn(Math.ceil(this.timeout - quiet));
    this.#lookAgainIn(this.timeout);
    // Each silence is told once.
    if (quiet > performance.now() - this.#toldAt) return undefined;
    this.#toldAt = performance.now();
    return this.emit('timeout');
  }

  ref() {
    if (this._link) native.refLink(this._link, true);
    return this;
  }

  unref() {
    if (this._link && !this.destroyed) native.refLink(this._link, false);
    return this;
  }

  destroy() {
    if (this.destroyed) return this;
    this.destroyed = true;
    if (this._link) {
      native.destroy(this._link);
    } else {
      if (this.#attempt) native.callOff(this.#attempt);
      process.nextTick(() => this._closed());
    }
    return this;
  }

  _connect(hostname, port) {
    this.#hostname = hostname;
    try {
      this.#attempt = native.connect(hostname, port, this);
    } catch (refusal) {
      process.nextTick(() => this.#fail(refusal));
    }
    return this;
  }

  _connected(link) {
    this._link = link;
    this.#attempt = null;
    this.emit('connect');
  }

  _failed(failure) {
    this.#fail(networkError(failure, this.#hostname));
  }

  #fail(error) {
    if (this.destroyed) return;
    this.#attempt = null;
    this.destroy();
    this.emit('error', error);
  }

  _closed() {
    this.destroyed = true;
    this.#attempt = null;
    this.#lookAgainIn(0);
    this.emit('close', false);
  }
}

module.exports = { Socket, checkPort, networkError };
