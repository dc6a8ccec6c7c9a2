// A server's response. The server gives it its `req`, `socket` and `_exchange`.

const native = require('internal/http/native');
const { OutgoingMessage, headersSent } = require('internal/http/outgoing');

class ServerResponse extends OutgoingMessage {
  constructor(request) {
    super();
    this.req = request;
  }

  get destroyed() { return this._isDestroyed || this.writableFinished; }
  get statusMessage() { return this._reason ?? (this.headersSent ? native.reasonFor(this.statusCode) ?? 'unknown' : undefined); }
  set statusMessage(reason) { this._reason = reason ? `${reason}` : undefined; }

  writeHead(status, reason, headers) {
    if (this.headersSent) throw headersSent('write');
    const code = status | 0;
    if (code < 100 || code > 999) {
      throw require('internal/errors').coded(RangeError, 'ERR_HTTP_INVALID_STATUS_CODE', `Invalid status code: ${status}`);
    }
    if (code < 200) throw require('internal/errors').unsupported(`status ${code}`, 'the only interim response is writeContinue()');
    // A client that was never told to continue may or may not send its body, so no other request can follow.
    if ((!this.shouldKeepAlive || this.req._isWithheld) && !this.hasHeader('connection')) this.setHeader('Connection', 'close');
    if (typeof reason === 'string') this._reason = reason;
    else headers ??= reason;
    // With none set before, the headers go straight to the binding.
    if (headers && (this._headers !== undefined || Array.isArray(headers))) {
      this._mergeHeaders(headers);
      headers = undefined;
    }
    native.setHead(this._exchange, code, this._reason, headers || this._headers, this._isWhole, !this.sendDate);
    this.statusCode = code;
    this.headersSent = true;
    return this;
  }

  /** Only a client that waits for it is told. */
  writeContinue(callback) {
    if (this.req._isWithheld) native.allowBody(this._exchange);
    this.req._isWithheld = false;
    this.req._readAhead();
    if (callback) process.nextTick(callback);
  }

  setTimeout(span, listener) {
    this.socket.setTimeout(span);
    return listener ? this.on('timeout', listener) : this;
  }

  destroy(error) {
    if (this.destroyed) return this;
    this.errored = error ?? null;
    this.socket.destroy(error);
    this._isDestroyed = true;
    return this;
  }

  /** One bad response is no reason to end a server, so with no listener the error is only a warning. */
  _fail(error) {
    this.destroy(error);
    process.nextTick(() => (this.listenerCount('error') > 0 ? this.emit('error', error) : process.emitWarning(error)));
  }

  /** Answers in the script's place, on a connection that is about to be destroyed. What it writes later is dropped. */
  _interrupt(status) {
    native.setHead(this._exchange, status, undefined, { connection: 'close' }, true, true);
    this._send('', true);
  }

  _fixHead(last) {
    if (last !== undefined) this._isWhole = true;
    this.writeHead(this.statusCode);
  }

  _finished() {
    // The next request lies behind whatever the script has not read of this one.
    if (this.req.readableFlowing === null) this.req._discard();
    process.nextTick(() => this._close());
    this.emit('finish');
  }

  _cutOff() {
    this.socket.destroyed = true;
    super._cutOff();
    this.req._breakOff();
    this._close();
  }
}

Object.assign(ServerResponse.prototype, { sendDate: true, shouldKeepAlive: true, statusCode: 200, _isWhole: false, _reason: undefined });

module.exports = { ServerResponse };
