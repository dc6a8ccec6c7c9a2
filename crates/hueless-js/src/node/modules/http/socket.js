// What a script sees of a connection: its addresses, its timeout and its end. It cannot be read or written.

const EventEmitter = require('events');
const native = require('internal/http/native');
const { checkSpan, refuseOptions } = require('internal/http/options');

const errors = () => require('internal/errors');
const networkError = (failure, hostname) => require('internal/network_error').networkError(failure, hostname);
/** Linux takes no longer delay before the first keep-alive probe. */
const LONGEST_PROBE_DELAY = 32767;
const FAMILIES = { __proto__: null, 4: 4, 6: 6, IPv4: 4, IPv6: 6 };

function checkPort(given, name) {
  const port = typeof given === 'string' && given.trim() !== '' ? Number(given) : given;
  if (Number.isInteger(port) && port >= 0 && port < 65536) return port;
  const { coded, describeReceived } = errors();
  throw coded(RangeError, 'ERR_SOCKET_BAD_PORT', `${name} should be >= 0 and < 65536. Received ${describeReceived(given)}.`);
}

class Socket extends EventEmitter {
  destroyed = false;
  errored = null;
  timeout = 0;
  /** Null until it is connected. */
  _link;
  #attempt = null;
  #hostname;
  #probing;
  #timer;
  /** The count of the link's moves when 'timeout' was last emitted. */
  #toldAt;

  constructor(link = null) {
    super();
    this._link = link;
  }

  get connecting() { return !this._link && !this.destroyed; }
  get readable() { return !this.destroyed; }
  get writable() { return !this.destroyed; }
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
    this.timeout = checkSpan(span, 'msecs');
    if (listener) this[span === 0 ? 'off' : 'once']('timeout', listener);
    this.#toldAt = undefined;
    this.#lookAgainIn(this.timeout);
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
    const moves = this._link ? native.moves(this._link) : 0;
    if (moves === this.#toldAt) return undefined;
    this.#toldAt = moves;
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

  setNoDelay(isOn = true) {
    return this.#whenConnected(() => native.setNoDelay(this._link, Boolean(isOn)));
  }

  setKeepAlive(isOn = false, delay = 0) {
    const seconds = Math.min(Math.max(Math.floor(delay / 1000) || 0, 0), LONGEST_PROBE_DELAY);
    // An agent asks each time that it takes the socket back.
    if (this.#probing === (isOn && seconds)) return this;
    this.#probing = isOn && seconds;
    return this.#whenConnected(() => native.setKeepAlive(this._link, Boolean(isOn), seconds));
  }

  #whenConnected(action) {
    if (this._link) action();
    else this.once('connect', action);
    return this;
  }

  /** A listener for 'clientError' calls these. By then the peer has had its answer, and the socket is closed. */
  write() {
    if (!this.destroyed) throw errors().unsupported('socket.write', 'write to the request or the response');
    return false;
  }

  end() {
    if (!this.destroyed) throw errors().unsupported('socket.end', 'end the request or the response, or call destroy');
    return this;
  }

  destroy(error) {
    if (this.destroyed) return this;
    this.destroyed = true;
    this.errored = error ?? null;
    if (error) process.nextTick(() => this.emit('error', error));
    if (this._link) {
      native.destroy(this._link);
    } else {
      if (this.#attempt) native.callOff(this.#attempt);
      process.nextTick(() => this._closed());
    }
    return this;
  }

  _connect(options) {
    refuseOptions(options, ['autoSelectFamilyAttemptTimeout', 'blockList', 'localAddress', 'localPort', 'onread', 'socketPath']);
    const { host, port, lookup, hints, noDelay = true, keepAliveInitialDelay } = options;
    const [name, number, family] = [host || 'localhost', checkPort(port, 'Port'), FAMILIES[options.family] ?? 0];
    errors().checkType(name, 'options.host', 'string');
    if (lookup !== undefined) errors().checkType(lookup, 'options.lookup', 'function');
    else refuseOptions(options, ['hints']);
    if (!noDelay) this.setNoDelay(false);
    if (options.keepAlive) this.setKeepAlive(true, keepAliveInitialDelay ?? options.keepAliveMsecs);
    this.#hostname = name;
    if (lookup && !/^[\d.]+$|:/.test(name)) {
      lookup(name, { family, hints, all: true }, (error, found) => {
        const address = Array.isArray(found) ? found[0]?.address : found;
        if (error || typeof address !== 'string') this.destroy(error ?? errors().invalidValue('address', address));
        else this.#reach(address, number, family);
      });
    } else {
      this.#reach(name, number, family);
    }
    return this;
  }

  #reach(host, port, family) {
    try {
      if (!this.destroyed) this.#attempt = native.connect(host, port, family, this);
    } catch (refusal) {
      this.destroy(refusal);
    }
  }

  _connected(link) {
    this._link = link;
    this.#attempt = null;
    this.emit('connect');
  }

  _failed(failure) {
    this.#attempt = null;
    this.destroy(networkError(failure, this.#hostname));
  }

  /** `failure` is there if what the peer sent could not be parsed. A client's request is told of that itself. */
  _closed(failure) {
    this.destroyed = true;
    this.#attempt = null;
    this.#lookAgainIn(0);
    if (failure && this.server) this.emit('error', (this.errored = networkError(failure)));
    this.emit('close', this.errored !== null);
  }
}

module.exports = { Socket, checkPort };
