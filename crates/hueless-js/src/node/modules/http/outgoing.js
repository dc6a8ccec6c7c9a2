// What a response and a client's request share: headers to set, and a body to write as a stream.
//
// One is made for every request, so its state starts on the prototype. The binding reports its progress only
// once it is watched, which a plain `end` with no listeners never asks for.
//
// A subclass has `_fixHead(last)`, where `last` is the whole body if that is known, `_fail(error)` and `_finished()`.

const EventEmitter = require('events');
const native = require('internal/http/native');

const errors = () => require('internal/errors');
/** `write` asks for a pause when this much has not reached the system. */
const HIGH_WATER_MARK = 16 * 1024;

function headersSent(verb) {
  return errors().coded(Error, 'ERR_HTTP_HEADERS_SENT', `Cannot ${verb} headers after they are sent to the client`);
}

/** As the binding takes it: bytes, or a string to be sent as UTF-8. */
function checkChunk(chunk, encoding) {
  if (typeof chunk === 'string') return encoding ? require('buffer').Buffer.from(chunk, encoding) : chunk;
  if (chunk instanceof Uint8Array) return chunk;
  if (chunk === null) throw errors().coded(TypeError, 'ERR_STREAM_NULL_VALUES', 'May not write null values to stream');
  throw errors().invalidType('chunk', 'of type string or an instance of Buffer or Uint8Array', chunk);
}

function keyOf(name) {
  if (typeof name !== 'string') errors().checkType(name, 'name', 'string');
  return name.toLowerCase();
}

class OutgoingMessage extends EventEmitter {
  get connection() { return this.socket; }
  get finished() { return this.writableEnded; }
  get writableFinished() { return native.isFinished(this._exchange); }
  get writableLength() { return this.writableFinished ? 0 : this._written - this._flushed; }

  setHeader(name, value) {
    if (this.headersSent) throw headersSent('set');
    (this._headers ??= { __proto__: null })[native.checkHeader(name, value)] = value;
    return this;
  }

  setHeaders(headers) {
    if (this.headersSent) throw headersSent('set');
    if (Array.isArray(headers) || typeof headers?.keys !== 'function' || typeof headers.get !== 'function') {
      throw errors().invalidType('headers', 'an instance of Headers or Map', headers);
    }
    // Cookies cannot be joined with commas.
    const valueOf = (name) => (name === 'set-cookie' && headers.getSetCookie?.()) || headers.get(name);
    for (const name of headers.keys()) this.setHeader(name, valueOf(name));
    return this;
  }

  appendHeader(name, value) {
    if (this.headersSent) throw headersSent('append');
    const before = this._headers?.[native.checkHeader(name, value)];
    return this.setHeader(name, before === undefined ? value : [before, value].flat());
  }

  removeHeader(name) {
    if (this.headersSent) throw headersSent('remove');
    const key = keyOf(name);
    if (key === 'date') this.sendDate = false;
    delete this._headers?.[key];
  }

  getHeader(name) {
    const key = keyOf(name);
    return this._headers?.[key];
  }

  hasHeader(name) { return this.getHeader(name) !== undefined; }
  getHeaders() { return { __proto__: null, ...this._headers }; }
  getHeaderNames() { return Object.keys(this.getHeaders()); }

  /** Takes an object, a list of pairs, or names and values by turns. */
  _mergeHeaders(headers) {
    if (!Array.isArray(headers)) {
      for (const name of Object.keys(headers)) this.setHeader(name, headers[name]);
      return;
    }
    if (!Array.isArray(headers[0]) && headers.length % 2 !== 0) throw errors().invalidValue('headers', headers);
    const flat = Array.isArray(headers[0]) ? headers.flat() : headers;
    for (let i = 0; i < flat.length; i += 2) delete this._headers?.[keyOf(flat[i])];
    for (let i = 0; i < flat.length; i += 2) this.appendHeader(flat[i], flat[i + 1]);
  }

  flushHeaders() {
    if (!this.writableEnded) this.write('');
  }

  on(name, listener) {
    native.watch(this._exchange);
    return super.on(name, listener);
  }

  prependListener(name, listener) {
    native.watch(this._exchange);
    return super.prependListener(name, listener);
  }

  write(chunk, encoding, callback) {
    if (typeof encoding === 'function') return this.write(chunk, undefined, encoding);
    const data = checkChunk(chunk, encoding);
    if (this.writableEnded || this._isCutOff()) return this._refuse(callback);
    if (!this.headersSent) this._fixHead(undefined);
    native.watch(this._exchange);
    if (!this._send(data, false)) return this._mismatch(callback);
    if (callback && this._written === this._flushed) process.nextTick(callback, null);
    else if (callback) (this._callbacks ??= []).push({ end: this._written, callback });
    if (this._written - this._flushed < HIGH_WATER_MARK) return true;
    this.writableNeedDrain = true;
    return false;
  }

  end(chunk, encoding, callback) {
    if (typeof chunk === 'function') return this.end(undefined, undefined, chunk);
    if (typeof encoding === 'function') return this.end(chunk, undefined, encoding);
    const data = !chunk ? '' : typeof chunk === 'string' && !encoding ? chunk : checkChunk(chunk, encoding);
    if (this.writableEnded && chunk) {
      this._refuse(callback);
      return this;
    }
    if (callback && this.writableFinished) {
      callback(errors().coded(Error, 'ERR_STREAM_ALREADY_FINISHED', 'Cannot call end after a stream was finished'));
    } else if (callback) {
      this.once('finish', callback);
    }
    if (this.writableEnded) return this;
    if (!this.headersSent) this._fixHead(data);
    if (!this._isCutOff() && !this._send(data, true)) this._mismatch(callback);
    this.writableEnded = true;
    return this;
  }

  _isCutOff() {
    return this._isDestroyed || this.socket?.destroyed;
  }

  /** False if the data does not agree with the Content-Length. None of it is then sent. */
  _send(data, isLast) {
    const written = native.write(this._exchange, data, isLast);
    if (written === undefined) return false;
    this._written = written;
    return true;
  }

  /** The peer must not take a part for the whole, so the message fails. */
  _mismatch(callback) {
    const message = "The body's length is not that in its Content-Length header, which counts bytes: see Buffer.byteLength";
    const error = errors().coded(Error, 'ERR_HTTP_CONTENT_LENGTH_MISMATCH', message);
    if (this.strictContentLength) throw error;
    if (callback) process.nextTick(callback, error);
    this._fail(error);
    return false;
  }

  _refuse(callback) {
    const isMisuse = this.writableEnded;
    const error = isMisuse
      ? errors().coded(Error, 'ERR_STREAM_WRITE_AFTER_END', 'write after end')
      : errors().coded(Error, 'ERR_STREAM_DESTROYED', 'Cannot call write after a stream was destroyed');
    const isReported = isMisuse && !this.destroyed;
    process.nextTick(() => {
      callback?.(error);
      if (isReported) this.emit('error', error);
    });
    return false;
  }

  _progress(flushed, isFinished) {
    this._flushed = flushed;
    while (this._callbacks?.[0]?.end <= flushed) this._callbacks.shift().callback(null);
    if (isFinished) {
      this._finished();
    } else if (this.writableNeedDrain && flushed === this._written && !this.writableEnded) {
      this.writableNeedDrain = false;
      this.emit('drain');
    }
  }

  /** The connection has closed before the message was all sent. */
  _cutOff() {
    for (const { callback } of this._callbacks?.splice(0) ?? []) {
      callback(errors().coded(Error, 'ERR_STREAM_DESTROYED', 'Cannot call write after a stream was destroyed'));
    }
  }

  _close() {
    if (this.closed) return;
    this._isDestroyed = true;
    this.closed = true;
    this.emit('close');
  }
}

Object.assign(OutgoingMessage.prototype, {
  addListener: OutgoingMessage.prototype.on,
  closed: false,
  errored: null,
  headersSent: false,
  socket: null,
  strictContentLength: false,
  writable: true,
  writableEnded: false,
  writableHighWaterMark: HIGH_WATER_MARK,
  writableNeedDrain: false,
  _flushed: 0,
  _headers: undefined,
  _isDestroyed: false,
  _written: 0,
});

module.exports = { OutgoingMessage, headersSent };
