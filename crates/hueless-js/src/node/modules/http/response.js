// A server's response. The server gives it its `req`, `socket` and `_exchange`.

const native = require('internal/http/native');
const { connectionReset } = require('internal/http/incoming');
const { OutgoingMessage, headersSent } = require('internal/http/outgoing');

class ServerResponse extends OutgoingMessage {
  get destroyed() { return this._isDestroyed || this.writableFinished; }
  get statusMessage() { return this._reason ?? (this.headersSent ? native.reasonFor(this.statusCode) ?? 'unknown' : undefined); }
  set statusMessage(reason) { this._reason = reason ? `${reason}` : undefined; }

  writeHead(status, reason, headers) {
    if (this.headersSent) throw headersSent('write');
    const code = status | 0;
    if (code < 100 || code > 999) {
      throw require('internal/errors').coded(RangeError, 'ERR_HTTP_INVALID_STATUS_CODE', `Invalid status code: ${status}`);
    }
    if (typeof reason === 'string') this._reason = reason;
    else headers ??= reason;
    // With none set before, the headers go straight to the binding.
    if (headers && (this._headers !== undefined || Array.isArray(headers))) {
      this._mergeHeaders(headers);
      headers = undefined;
    }
    native.setHead(this._exchange, code, this._reason, headers || this._headers, this._isWhole);
    this.statusCode = code;
    this.headersSent = true;
    return this;
  }

  setTimeout(span, listener) {
    this.socket.setTimeout(span);
    return listener ? this.on('timeout', listener) : this;
  }

  destroy() {
    if (!this.destroyed) this.socket.destroy();
    this._isDestroyed = true;
    return this;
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
    this.req.destroy(connectionReset('aborted'));
    this._close();
  }
}

Object.assign(ServerResponse.prototype, { statusCode: 200, _isWhole: false, _reason: undefined });

module.exports = { ServerResponse };
