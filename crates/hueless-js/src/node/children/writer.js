// A child's input, as a writable stream.

const { Buffer } = require('buffer');
const EventEmitter = require('events');
const native = require('internal/children/native');
const { errorOf } = require('internal/children/plan');
const { coded, invalidType } = require('internal/errors');

/** `write` returns false when this much waits for the child. */
const HIGH_WATER_MARK = 16 * 1024;

const destroyedError = () => coded(Error, 'ERR_STREAM_DESTROYED', 'Cannot call write after a stream was destroyed');

function bytesOf(chunk, encoding) {
  if (chunk === null) throw coded(TypeError, 'ERR_STREAM_NULL_VALUES', 'May not write null values to stream');
  if (chunk instanceof Uint8Array) return chunk;
  if (typeof chunk === 'string') return Buffer.from(chunk, encoding);
  throw invalidType('chunk', 'of type string or an instance of Buffer or Uint8Array', chunk);
}

module.exports = class PipeWriter extends EventEmitter {
  writableEnded = false;
  writableFinished = false;
  writableLength = 0;
  writableNeedDrain = false;
  destroyed = false;
  errored = null;
  #pipe;
  /** What came while a write was in flight, which goes in the next. */
  #waiting = [];
  #callbacks = [];
  #callbacksInFlight = null;
  #endCallbacks = [];

  /** A child that did not start has no `pipe`. */
  constructor(pipe) {
    super();
    this.#pipe = pipe;
  }

  /** The exit may be seen before a write in flight fails, and must not hide that input was lost. */
  static closeAtExit(writer) {
    const failure = writer.#callbacksInFlight || writer.#waiting.length > 0 ? writer.#pipe && native.breakOf(writer.#pipe) : null;
    writer.destroy(failure ? errorOf(failure) : undefined);
  }

  get writable() { return !this.writableEnded && !this.destroyed; }

  write(chunk, encoding, callback = encoding) {
    let bytes = bytesOf(chunk, typeof encoding === 'function' ? undefined : encoding);
    if (!this.writable) {
      const error = this.writableEnded ? coded(Error, 'ERR_STREAM_WRITE_AFTER_END', 'write after end') : destroyedError();
      if (typeof callback === 'function') process.nextTick(callback, error);
      this.destroy(error);
      return false;
    }
    // What fits in the pipe goes at once, so the child has it even if the script now exits or blocks.
    if (this.#pipe && !this.#callbacksInFlight && this.#waiting.length === 0) {
      bytes = bytes.subarray(native.writeNow(this.#pipe, bytes));
      if (bytes.length === 0) {
        if (typeof callback === 'function') process.nextTick(callback, null);
        return true;
      }
    }
    this.writableLength += bytes.length;
    // A script may use its buffer again once `write` has returned true, so one that has to wait is copied.
    this.#waiting.push(this.#callbacksInFlight && bytes === chunk ? Buffer.from(bytes) : bytes);
    if (typeof callback === 'function') this.#callbacks.push(callback);
    this.writableNeedDrain ||= this.writableLength >= HIGH_WATER_MARK;
    this.#proceed();
    return this.writableLength < HIGH_WATER_MARK;
  }

  end(...args) {
    const callback = typeof args.at(-1) === 'function' ? args.pop() : undefined;
    if (args[0] !== undefined && args[0] !== null) this.write(args[0], args[1]);
    if (callback && this.destroyed) process.nextTick(callback, destroyedError());
    else if (callback) this.#endCallbacks.push(callback);
    if (this.writable) process.nextTick(() => this.#proceed());
    this.writableEnded = true;
    return this;
  }

  destroy(error) {
    if (this.destroyed) return this;
    this.destroyed = true;
    this.errored = error ?? null;
    this.#waiting = [];
    if (this.#pipe) native.closeWriter(this.#pipe);
    process.nextTick(() => {
      const unanswered = (this.#callbacksInFlight ?? []).concat(this.#callbacks, this.#endCallbacks);
      for (const callback of unanswered) callback(error ?? destroyedError());
      if (error) this.emit('error', error);
      this.emit('close');
    });
    return this;
  }

  #proceed() {
    if (this.#callbacksInFlight || this.destroyed || !this.#pipe) return;
    if (this.#waiting.length > 0) {
      this.#send();
    } else if (this.writableEnded) {
      this.writableFinished = true;
      this.destroy();
      for (const callback of this.#endCallbacks.splice(0)) callback(null);
      this.emit('finish');
    } else if (this.writableNeedDrain) {
      this.writableNeedDrain = false;
      this.emit('drain');
    }
  }

  #send() {
    const waiting = this.#waiting.splice(0);
    const bytes = waiting.length === 1 ? waiting[0] : Buffer.concat(waiting);
    const { length } = bytes;
    this.#callbacksInFlight = this.#callbacks.splice(0);
    try {
      native.write(this.#pipe, bytes, (failure) => {
        if (failure) return void this.destroy(errorOf(failure));
        const callbacks = this.#callbacksInFlight;
        this.#callbacksInFlight = null;
        this.writableLength -= length;
        process.nextTick(() => this.#proceed());
        for (const callback of callbacks) callback(null);
      });
    } catch (error) {
      this.destroy(error);
    }
  }
};
