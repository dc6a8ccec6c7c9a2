// One request on the network and its response, tied to the script's signal.

const { checkChunk } = require('internal/fetch/body');
const { received } = require('internal/fetch/headers');
const native = require('internal/fetch/native');
const { ignore } = require('internal/web');

/** A signal may outlive many responses whose bodies nobody reads, and must not keep their connections open. */
const forgotten = new FinalizationRegistry((stopListening) => stopListening());

/** Apart from the class, so that the listener's scope holds nothing of the transfer. */
function listen(signal, reference) {
  const onAbort = () => reference.deref()?.abort(signal.reason);
  signal.addEventListener('abort', onAbort, require('internal/event_target').UNSTOPPABLE);
  return () => signal.removeEventListener('abort', onAbort);
}

const fetchFailed = (cause) => new TypeError('fetch failed', { cause });

function tooLong() {
  const error = new Error("The request's body is longer than its Content-Length header says");
  return Object.assign(error, { code: 'UND_ERR_REQ_CONTENT_LENGTH_MISMATCH' });
}

class Transfer {
  #handle;
  #url;
  /** The `reason` for which it was aborted, in a box since that may be any value. */
  #abortion = null;
  #stopListening = null;
  /** The reader of the request's stream while that is being sent, and the controller of the response's. */
  #reader = null;
  #controller = null;

  constructor(url, body, signal) {
    this.#url = url;
    this.#handle = native.transfer(body?.whole, body === null || body.whole !== undefined);
    if (body && body.whole === undefined) this.#reader = body.stream.getReader();
    if (signal) {
      this.#stopListening = listen(signal, new WeakRef(this));
      forgotten.register(this, this.#stopListening, this.#stopListening);
    }
  }

  /** The promise of the status and its reason. It may also throw. Either failure is for `explain`. */
  send(method, headers) {
    const answer = native.send(this.#handle, this.#url, method, headers);
    if (this.#reader) {
      const declared = headers.findIndex((name, i) => i % 2 === 0 && name === 'content-length');
      this.#upload(this.#reader, declared < 0 ? Infinity : Number(headers[declared + 1])).catch((error) => this.abort(fetchFailed(error)));
    }
    return answer;
  }

  /** The chunk that completes the length waits for the stream's end, so that the server never takes a part for the whole. */
  async #upload(reader, owed) {
    let last;
    for (let result; !(result = await reader.read()).done; ) {
      const chunk = checkChunk(result.value);
      if ((owed -= chunk.length) < 0) throw tooLong();
      if (owed === 0) last ??= new Uint8Array(chunk);
      else if (!(await native.write(this.#handle, chunk))) return this.#stopUpload(undefined);
    }
    this.#reader = null;
    if (last) await native.write(this.#handle, last);
    return native.write(this.#handle, undefined);
  }

  #stopUpload(reason) {
    this.#reader?.cancel(reason).catch(ignore);
    this.#reader = null;
  }

  /** Ends the transfer, and gives the error that the script is to see. */
  explain(failure, message = 'fetch failed') {
    if (!this.#abortion) {
      const { hostname } = new (require('internal/url').URL)(this.#url);
      const cause = failure instanceof Error ? failure : require('internal/network_error').networkError(failure, hostname);
      this.abort(new TypeError(message, { cause }));
    }
    return this.#abortion.reason;
  }

  abort(reason) {
    this.#abortion ??= { reason };
    native.cancel(this.#handle);
    this.#controller?.error(reason);
    this.#stopUpload(reason);
    this.finish();
  }

  /** The signal has nothing more to stop. */
  finish() {
    if (!this.#stopListening) return;
    forgotten.unregister(this.#stopListening);
    this.#stopListening();
    this.#stopListening = null;
  }

  headers() {
    return received(native.headers(this.#handle));
  }

  readAll(asText) {
    const all = native.readAll(this.#handle, asText).catch((failure) => {
      throw this.explain(failure, 'terminated');
    });
    return this.#stopListening ? all.finally(() => this.finish()) : all;
  }

  stream() {
    const { ReadableStream } = require('internal/streams/readable');
    const onPiece = (piece) => {
      if (this.#abortion) return;
      if (piece) return void this.#controller.enqueue(new Uint8Array(piece));
      this.finish();
      this.#controller.close();
    };
    return new ReadableStream({
      start: (controller) => {
        this.#controller = controller;
        if (this.#abortion) controller.error(this.#abortion.reason);
      },
      pull: () => native.read(this.#handle).then(onPiece, (failure) => this.explain(failure, 'terminated')),
      cancel: (reason) => this.abort(reason),
    }, { highWaterMark: 0 });
  }
}

module.exports = { Transfer, fetchFailed };
