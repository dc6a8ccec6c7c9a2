// A child's output, as a readable stream.

const { Buffer } = require('buffer');
const EventEmitter = require('events');
const native = require('internal/children/native');
const { errorOf } = require('internal/children/plan');

/** Reading from the pipe stops when this much waits for the script, and that holds the child back. */
const HIGH_WATER_MARK = 64 * 1024;

module.exports = class PipeReader extends EventEmitter {
  readableEncoding = null;
  readableEnded = false;
  readableFlowing = null;
  readableLength = 0;
  destroyed = false;
  errored = null;
  #pipe;
  #onClose;
  /** Buffers, or strings once there is an encoding. */
  #chunks = [];
  #decoder;
  #isReading = false;
  #isAtEnd;
  #wanted = 0;
  /** For each destination, what undoes the pipe to it. */
  #destinations = new Map();
  #blocked = new Set();

  /** A child that did not start has no `pipe`. */
  constructor(pipe, onClose) {
    super();
    this.#pipe = pipe;
    this.#onClose = onClose;
    this.#isAtEnd = !pipe;
    this.#readAhead();
  }

  get readable() { return !this.readableEnded && !this.destroyed; }

  on(name, listener) { return super.on(name, listener).#noteListener(name); }
  addListener(name, listener) { return this.on(name, listener); }
  prependListener(name, listener) { return super.prependListener(name, listener).#noteListener(name); }
  off(name, listener) { return this.removeListener(name, listener); }

  removeListener(name, listener) {
    super.removeListener(name, listener);
    if (name === 'readable' && this.listenerCount(name) === 0) {
      this.readableFlowing = null;
      if (this.listenerCount('data') > 0) this.resume();
    }
    return this;
  }

  setEncoding(encoding) {
    this.#decoder = new (require('internal/buffer/encodings').Decoder)(encoding);
    this.readableEncoding = this.#decoder.encoding;
    this.readableLength = 0;
    for (const chunk of this.#chunks.splice(0)) this.#keep(typeof chunk === 'string' ? chunk : this.#decoder.write(chunk));
    if (this.#isAtEnd) this.#keep(this.#decoder.end());
    return this;
  }

  isPaused() {
    return this.readableFlowing === false;
  }

  pause() {
    this.readableFlowing = false;
    return this;
  }

  /** A listener for `'readable'` keeps the stream paused. */
  resume() {
    this.readableFlowing = this.listenerCount('readable') === 0;
    if (this.readableFlowing) process.nextTick(() => this.#announce());
    return this;
  }

  /** All that has arrived, or exactly `size` unless the stream ends first; otherwise null. */
  read(size) {
    this.#wanted = size > this.readableLength && !this.#isAtEnd ? size : 0;
    if (this.#isAtEnd) process.nextTick(() => this.#endIfDrained());
    if (this.#wanted > 0 || size <= 0 || this.readableLength === 0 || this.destroyed) {
      this.#readAhead();
      return null;
    }
    const chunks = this.#chunks.splice(0);
    const all = chunks.length === 1 ? chunks[0] : this.#decoder ? chunks.join('') : Buffer.concat(chunks);
    if (!(size < all.length)) return this.#deliver(all);
    this.#chunks.push(all.slice(size));
    return this.#deliver(all.slice(0, size));
  }

  pipe(destination, options) {
    const isKeptOpen = options?.end === false || destination === process.stdout || destination === process.stderr;
    const listeners = [
      [this, 'data', (chunk) => destination.write(chunk) === false && this.#blocked.add(destination) && this.pause()],
      [this, 'end', () => isKeptOpen || destination.end()],
      [destination, 'drain', () => this.#unblock(destination)],
      [destination, 'close', () => this.unpipe(destination)],
    ];
    for (const [emitter, name, listener] of listeners) emitter.on?.(name, listener);
    this.#destinations.set(destination, () => listeners.forEach(([emitter, ...rest]) => emitter.removeListener?.(...rest)));
    if (this.readableEnded && !isKeptOpen) process.nextTick(() => destination.end());
    this.resume();
    return destination;
  }

  unpipe(only) {
    for (const [destination, undo] of this.#destinations) {
      if (only !== undefined && destination !== only) continue;
      undo();
      this.#destinations.delete(destination);
      this.#unblock(destination);
    }
    return this.#destinations.size === 0 ? this.pause() : this;
  }

  async *[Symbol.asyncIterator]() {
    let wake;
    for (const name of ['readable', 'error', 'close']) this.on(name, () => wake?.());
    try {
      while (!this.readableEnded) {
        if (this.destroyed) {
          throw this.errored ?? require('internal/errors').coded(Error, 'ERR_STREAM_PREMATURE_CLOSE', 'Premature close');
        }
        const chunk = this.read();
        if (chunk !== null) yield chunk;
        else await new Promise((resolve) => (wake = resolve));
      }
    } finally {
      this.destroy();
    }
  }

  destroy(error) {
    if (this.destroyed) return this;
    this.destroyed = true;
    this.errored = error ?? null;
    if (this.#pipe) native.closeReader(this.#pipe);
    if (error) process.nextTick(() => this.emit('error', error));
    setImmediate(() => {
      this.#onClose();
      this.emit('close');
    });
    return this;
  }

  #noteListener(name) {
    if (name === 'data' && this.readableFlowing !== false) this.resume();
    if (name === 'readable') process.nextTick(() => this.#announce());
    return name === 'readable' ? this.pause() : this;
  }

  #unblock(destination) {
    if (this.#blocked.delete(destination) && this.#blocked.size === 0) this.resume();
  }

  #keep(chunk) {
    if (chunk.length > 0) this.#chunks.push(chunk);
    this.readableLength += chunk.length;
  }

  #readAhead() {
    if (this.#isAtEnd || this.destroyed || this.#isReading) return;
    if (this.readableLength >= Math.max(HIGH_WATER_MARK, this.#wanted)) return;
    this.#isReading = true;
    native.read(this.#pipe, (failure, piece) => {
      this.#isReading = false;
      if (failure) return void this.destroy(errorOf(failure));
      const bytes = Buffer.from(piece);
      this.#isAtEnd = bytes.length === 0;
      this.#keep(!this.#decoder ? bytes : this.#isAtEnd ? this.#decoder.end() : this.#decoder.write(bytes));
      this.#readAhead();
      this.#announce();
    });
  }

  /** Offers what has arrived to whoever is reading. */
  #announce() {
    while (this.readableFlowing && this.readableLength > 0 && !this.destroyed) this.#deliver(this.#chunks.shift());
    if (!this.readableFlowing && this.readable && (this.readableLength > 0 || this.#isAtEnd)) this.emit('readable');
    this.#endIfDrained();
  }

  #deliver(chunk) {
    this.readableLength -= chunk.length;
    this.#readAhead();
    this.emit('data', chunk);
    return chunk;
  }

  #endIfDrained() {
    if (!this.#isAtEnd || this.readableLength > 0 || !this.readable) return;
    this.readableEnded = true;
    this.emit('end');
    this.destroy();
  }
};
