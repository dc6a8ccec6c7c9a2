// `WritableStream`, with its writer and its controller. All three are faces of one `Drain`.

const { Queue, Status, attempt, hooksOf } = require('internal/streams/queue');
const { PERMIT, checkPermit, optionsOf, present } = require('internal/web');

const errors = () => require('internal/errors');
const refusal = (message) => Promise.reject(errors().invalidState(message));

/** Calls one hook of the sink at a time. A failure waits, as 'erroring', for the hook that is under way. */
class Drain {
  state = 'writable';
  error;
  /** The `ready` and `closed` of the writer that has the lock. */
  lock = null;
  aborter = new (require('internal/abort').AbortController)();
  /** The write that is under way stays at its front. */
  #queue;
  #isBusy = true;
  #closing = null;
  #aborting = null;
  #write;
  #close;
  #abort;
  #controller = new WritableStreamDefaultController(PERMIT, this);

  constructor(sink, strategy) {
    if (sink.type !== undefined) throw errors().coded(RangeError, 'ERR_INVALID_ARG_VALUE', "The argument 'type' is invalid");
    this.#queue = new Queue(strategy, 1);
    let start;
    [start, this.#write, this.#close, this.#abort] = hooksOf(sink, 'sink', ['start', 'write', 'close', 'abort']);
    Promise.resolve(start(this.#controller)).then(() => this.#next(), (error) => this.#next(this.fail(error)));
  }

  get isOpen() { return this.state === 'writable' && !this.#closing; }
  get room() { return this.state === 'writable' ? this.#queue.room : this.state === 'closed' ? 0 : null; }

  write(chunk) {
    if (this.state !== 'errored' && this.#closing) return refusal('WritableStream is closed');
    if (this.state !== 'writable') return Promise.reject(this.error);
    const write = { chunk, ...Promise.withResolvers() };
    try {
      this.#queue.push(chunk, write);
    } catch (error) {
      this.fail(error);
      return Promise.reject(error);
    }
    this.#tellRoom();
    if (!this.#isBusy) this.#next();
    return write.promise;
  }

  close() {
    if (this.#closing || this.state === 'errored') return refusal('WritableStream is closed');
    this.#closing = Promise.withResolvers();
    this.#tellRoom();
    if (!this.#isBusy) this.#next();
    return this.#closing.promise;
  }

  abort(reason) {
    const isOver = () => this.state === 'closed' || this.state === 'errored';
    if (!isOver()) this.aborter.abort(reason);
    if (isOver()) return Promise.resolve();
    this.#aborting ??= { isCause: this.state === 'writable', ...Promise.withResolvers() };
    this.fail(reason);
    return this.#aborting.promise;
  }

  fail(error) {
    if (this.state !== 'writable') return;
    this.state = 'erroring';
    this.error = error;
    this.lock?.ready.fail(error);
    if (!this.#isBusy) this.#next();
  }

  #tellRoom() {
    if (this.state !== 'writable') return;
    if (this.#closing || this.#queue.room > 0) this.lock?.ready.succeed();
    else this.lock?.ready.reset();
  }

  #next() {
    this.#isBusy = true;
    if (this.state === 'erroring') this.#endInError();
    else if (!this.#queue.isEmpty) this.#writeFront();
    else if (this.#closing) this.#endWell();
    else this.#isBusy = false;
  }

  #writeFront() {
    attempt(this.#write, this.#queue.front.chunk, this.#controller).then(() => {
      this.#queue.shift().resolve();
      this.#tellRoom();
      this.#next();
    }, (error) => {
      this.#queue.shift().reject(error);
      this.fail(error);
      this.#next();
    });
  }

  #endWell() {
    attempt(this.#close).then(() => {
      this.state = 'closed';
      this.#closing.resolve();
      this.#aborting?.resolve();
      this.lock?.closed.succeed();
    }, (error) => {
      this.#closing.reject(error);
      this.#aborting?.reject(error);
      this.#aborting = null;
      this.fail(error);
      this.#next();
    });
  }

  #endInError() {
    this.state = 'errored';
    for (const write of this.#queue.clear()) write.reject(this.error);
    const conclude = () => {
      this.#closing?.reject(this.error);
      this.lock?.closed.fail(this.error);
    };
    if (this.#aborting?.isCause) {
      attempt(this.#abort, this.error).then(() => this.#aborting.resolve(), this.#aborting.reject).then(conclude);
    } else {
      this.#aborting?.reject(this.error);
      conclude();
    }
  }

  acquire() {
    if (this.lock) throw errors().invalidState('WritableStream is locked');
    const { ready, closed } = (this.lock = { ready: new Status(), closed: new Status() });
    this.#tellRoom();
    if (this.state === 'closed') for (const status of [ready, closed]) status.succeed();
    else if (this.state !== 'writable') ready.fail(this.error);
    if (this.state === 'errored') closed.fail(this.error);
    return this.lock;
  }

  release() {
    const error = errors().invalidState('Writer has been released');
    for (const status of Object.values(this.lock)) status.fail(error);
    this.lock = null;
  }
}

class WritableStreamDefaultController {
  #drain;

  constructor(permit, drain) {
    checkPermit(permit);
    this.#drain = drain;
  }

  get signal() { return this.#drain.aborter.signal; }
  error(error) { this.#drain.fail(error); }
}

const UNBOUND = 'Writer is not bound to a WritableStream';

class WritableStreamDefaultWriter {
  #drain;
  #lock;

  constructor(stream) {
    this.#drain = drainOf(stream, 'stream');
    this.#lock = this.#drain.acquire();
  }

  get closed() { return this.#lock.closed.promise; }
  get ready() { return this.#lock.ready.promise; }

  get desiredSize() {
    if (!this.#drain) throw errors().invalidState(UNBOUND);
    return this.#drain.room;
  }

  write(chunk) { return this.#drain?.write(chunk) ?? refusal(UNBOUND); }
  close() { return this.#drain?.close() ?? refusal(UNBOUND); }
  abort(reason) { return this.#drain?.abort(reason) ?? refusal(UNBOUND); }

  releaseLock() {
    this.#drain?.release();
    this.#drain = null;
  }
}

/** Throws unless it is given a stream, which the caller knows by `name`. */
let drainOf;

class WritableStream {
  #drain;

  static {
    drainOf = (stream, name) => {
      if (Object(stream) === stream && #drain in stream) return stream.#drain;
      throw errors().invalidType(name, 'an instance of WritableStream', stream);
    };
  }

  constructor(sink = undefined, strategy = undefined) {
    this.#drain = new Drain(optionsOf(sink, 'sink'), strategy);
  }

  get locked() { return this.#drain.lock !== null; }
  abort(reason) { return this.locked ? refusal('WritableStream is locked') : this.#drain.abort(reason); }
  close() { return this.locked ? refusal('WritableStream is locked') : this.#drain.close(); }
  getWriter() { return new WritableStreamDefaultWriter(this); }
}

present(WritableStream, (stream) => ({ locked: stream.locked, state: drainOf(stream).state }));
present(WritableStreamDefaultController);
present(WritableStreamDefaultWriter);

module.exports = { WritableStream, WritableStreamDefaultController, WritableStreamDefaultWriter, drainOf };
