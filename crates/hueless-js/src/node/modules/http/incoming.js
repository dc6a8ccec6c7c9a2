// A request as a server gets it, or a response as a client does: headers, and a body to read as a stream.
//
// One is made for every request, so its state starts on the prototype and its headers are fetched on demand.

const EventEmitter = require('events');
const native = require('internal/http/native');

/** Reading from the peer stops when this much waits for the script. */
const HIGH_WATER_MARK = 16 * 1024;
/** Of these headers only the first is kept. */
const SINGLE = new Set([
  'age', 'authorization', 'content-length', 'content-type', 'etag', 'expires', 'from', 'host', 'if-modified-since',
  'if-unmodified-since', 'last-modified', 'location', 'max-forwards', 'proxy-authorization', 'referer',
  'retry-after', 'server', 'user-agent',
]);

function merge(raw, joinsAll) {
  const headers = {};
  for (let i = 0; i < raw.length; i += 2) {
    const name = raw[i];
    const value = raw[i + 1];
    if (name === 'set-cookie') (headers[name] ??= []).push(value);
    else if (!Object.hasOwn(headers, name)) headers[name] = value;
    else if (joinsAll || !SINGLE.has(name)) headers[name] += (name === 'cookie' ? '; ' : ', ') + value;
  }
  return headers;
}

const connectionReset = (message) => Object.assign(new Error(message), { code: 'ECONNRESET' });

class IncomingMessage extends EventEmitter {
  constructor(socket) {
    super();
    this.socket = socket;
  }

  get rawHeaders() { return (this._rawHeaders ??= native.headers(this._exchange)); }
  get headers() { return (this._headers ??= merge(this.rawHeaders, (this.req ?? this.socket.server).joinDuplicateHeaders)); }
  set headers(headers) { this._headers = headers; }
  get httpVersionMinor() { return native.version(this._exchange); }
  get httpVersion() { return `1.${this.httpVersionMinor}`; }
  get connection() { return this.socket; }
  get readable() { return !this.readableEnded && !this.destroyed; }

  on(name, listener) {
    super.on(name, listener);
    native.watch(this._exchange);
    if (name === 'data' && this.readableFlowing !== false) this.resume();
    if (name === 'readable') {
      this.readableFlowing = false;
      process.nextTick(() => this._announce());
    }
    return this;
  }

  prependListener(name, listener) {
    native.watch(this._exchange);
    return super.prependListener(name, listener);
  }

  removeListener(name, listener) {
    super.removeListener(name, listener);
    if (name === 'readable') process.nextTick(() => this._afterReadable());
    return this;
  }

  removeAllListeners(...only) {
    if (this.listenerCount('readable') > 0) process.nextTick(() => this._afterReadable());
    return super.removeAllListeners(...only);
  }

  /** Once nobody listens for 'readable', the flow is as it would have been without them. */
  _afterReadable() {
    if (this.listenerCount('readable') > 0 || this._isPaused || this.readableFlowing) return;
    if (this._wasResumed || this.listenerCount('data') > 0) this.resume();
    else this.readableFlowing = null;
  }

  setEncoding(encoding) {
    this._decoder = new (require('internal/buffer/encodings').Decoder)(encoding);
    return this;
  }

  setTimeout(span, listener) {
    this.socket.setTimeout(span);
    return listener ? this.on('timeout', listener) : this;
  }

  isPaused() {
    return this.readableFlowing === false;
  }

  pause() {
    this._isPaused = true;
    this.readableFlowing = false;
    return this;
  }

  resume() {
    if (!this.readableFlowing) process.nextTick(() => this._announce());
    this._isPaused = false;
    this._wasResumed = true;
    this.readableFlowing = this._events?.readable === undefined;
    return this;
  }

  /** All that has arrived, or exactly `size` bytes unless the body ends first; otherwise null. */
  read(size) {
    this._isWithheld = false;
    this._wanted = size > this.readableLength && !this.complete ? size : 0;
    if (this._wanted > 0 || this.readableLength === 0 || this.destroyed) {
      this._readAhead();
      process.nextTick(() => this._endIfDrained());
      return null;
    }
    const { Buffer } = require('buffer');
    const all = this._chunks.length === 1 ? this._chunks.pop() : Buffer.concat(this._chunks.splice(0));
    const isPart = size < all.length;
    if (isPart) this._chunks.push(all.subarray(size));
    if (this.complete) process.nextTick(() => this._endIfDrained());
    return this._deliver(isPart ? all.subarray(0, size) : all);
  }

  pipe(destination, { end = true } = {}) {
    this.on('data', (chunk) => {
      if (destination.write(chunk) !== false) return;
      this.pause();
      destination.once('drain', () => this.resume());
    });
    if (end && destination !== process.stdout && destination !== process.stderr) this.on('end', () => destination.end());
    this.resume();
    return destination;
  }

  async *[Symbol.asyncIterator]() {
    let wake = () => {};
    for (const name of ['readable', 'error', 'close']) this.on(name, () => wake());
    try {
      while (!this.readableEnded) {
        if (this.destroyed) throw this.errored ?? require('internal/errors').coded(Error, 'ERR_STREAM_PREMATURE_CLOSE', 'Premature close');
        const chunk = this.read();
        if (chunk !== null) yield chunk;
        else await new Promise((resolve) => (wake = resolve));
      }
    } finally {
      // A server that leaves the loop early can still answer.
      if (this.method !== null && !this.destroyed) this._discard();
      else this.destroy();
    }
  }

  destroy(error) {
    if (this.destroyed) return this;
    this.destroyed = true;
    this.errored = error ?? null;
    if (!this.readableEnded) {
      this.aborted = true;
      this.socket.destroy(error);
      this.emit('aborted');
    }
    process.nextTick(() => {
      if (error && this.listenerCount('error') > 0) this.emit('error', error);
      this.closed = true;
      this.emit('close');
    });
    return this;
  }

  /** The connection has gone. The socket is closed first, so that it does not report this error as its own. */
  _breakOff() {
    if (!this.readableEnded) this.socket.destroy();
    this.destroy(connectionReset('aborted'));
  }

  _discard() {
    this.removeAllListeners('data').removeAllListeners('readable').resume();
  }

  /** To read a body that the peer withholds would tell it to continue, so that waits until the script wants it. */
  _expectBody(isWithheld) {
    this.complete = false;
    this._chunks = [];
    this._isWithheld = isWithheld;
    this._readAhead();
  }

  _readAhead() {
    if (this.complete || this.destroyed || this._isReading || this._isWithheld) return;
    if (this.readableLength >= Math.max(HIGH_WATER_MARK, this._wanted)) return;
    this._isReading = true;
    native.read(this._exchange, (piece, isBroken) => {
      this._isReading = false;
      if (isBroken) return void this._breakOff();
      if (piece) {
        this._chunks.push(require('buffer').Buffer.from(piece));
        this.readableLength += piece.byteLength;
      } else {
        this.complete = true;
      }
      this._readAhead();
      this._announce();
    });
  }

  /** Offers what has arrived to whoever is reading. */
  _announce() {
    this._isWithheld = false;
    this._readAhead();
    while (this.readableFlowing && this.readableLength > 0 && !this.destroyed) this._deliver(this._chunks.shift());
    if (this.readableFlowing) this._endIfDrained();
    else if (this.readable && (this.readableLength > 0 || this.complete)) this.emit('readable');
  }

  _deliver(bytes) {
    this.readableLength -= bytes.length;
    this._readAhead();
    const chunk = this._decoder ? this._decoder.write(bytes) : bytes;
    if (chunk.length === 0) return null;
    this.emit('data', chunk);
    return chunk;
  }

  _endIfDrained() {
    if (!this.complete || this.readableLength > 0 || !this.readable) return;
    const rest = this._decoder?.end();
    if (rest) this.emit('data', rest);
    this.readableEnded = true;
    this.emit('end');
    this.destroy();
  }
}

Object.assign(IncomingMessage.prototype, {
  addListener: IncomingMessage.prototype.on,
  off: IncomingMessage.prototype.removeListener,
  aborted: false,
  closed: false,
  complete: true,
  destroyed: false,
  errored: null,
  httpVersionMajor: 1,
  method: null,
  readableEnded: false,
  readableFlowing: null,
  readableLength: 0,
  statusCode: null,
  statusMessage: null,
  url: '',
  _isPaused: false,
  _isReading: false,
  _isWithheld: false,
  _wasResumed: false,
  _wanted: 0,
});

module.exports = { IncomingMessage, connectionReset, merge };
