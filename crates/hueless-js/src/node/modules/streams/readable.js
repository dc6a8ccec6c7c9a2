// `ReadableStream`, with its reader and its controller. All three are faces of one `Flow`.

const { Fifo, Queue, Status, attempt, hooksOf } = require('internal/streams/queue');
const { PERMIT, bytesOf, checkPermit, ignore, optionsOf, present } = require('internal/web');

const errors = () => require('internal/errors');
const pipes = () => require('internal/streams/pipe');
const locked = () => errors().invalidState('ReadableStream is locked');

class Flow {
  state = 'readable';
  error;
  isDisturbed = false;
  /** The `closed` of the reader that has the lock. */
  lock = null;
  #reads = new Fifo();
  #queue;
  #isBytes;
  #isClosing = false;
  /** `start` counts as the first pull. */
  #isPulling = true;
  #pullsAgain = true;
  #pull;
  #cancel;
  #controller = new ReadableStreamDefaultController(PERMIT, this);

  constructor(source, strategy) {
    const { type, autoAllocateChunkSize } = source;
    if (type !== undefined && `${type}` !== 'bytes') throw errors().invalidValue('source.type', type);
    this.#isBytes = type !== undefined;
    if (this.#isBytes && autoAllocateChunkSize !== undefined) throw errors().unsupported('source.autoAllocateChunkSize');
    this.#queue = this.#isBytes ? new Queue(strategy, 0, (chunk) => chunk.length) : new Queue(strategy, 1);
    let start;
    [start, this.#pull, this.#cancel] = hooksOf(source, 'source', ['start', 'pull', 'cancel']);
    this.#afterPull(Promise.resolve(start(this.#controller)));
  }

  get isOpen() { return this.state === 'readable' && !this.#isClosing; }
  get room() { return this.state === 'readable' ? this.#queue.room : this.state === 'closed' ? 0 : null; }
  get wantsMore() { return this.isOpen && (!this.#reads.isEmpty || this.#queue.room > 0); }

  #pullIfWanted() {
    if (!this.wantsMore) return;
    this.#pullsAgain = this.#isPulling;
    if (this.#isPulling) return;
    this.#isPulling = true;
    this.#afterPull(attempt(this.#pull, this.#controller));
  }

  #afterPull(pulled) {
    pulled.then(() => {
      this.#isPulling = false;
      if (this.#pullsAgain) this.#pullIfWanted();
    }, (error) => this.fail(error));
  }

  enqueue(chunk) {
    if (!this.isOpen) throw errors().invalidState('Controller is already closed');
    if (this.#isBytes) {
      if (!ArrayBuffer.isView(chunk)) throw errors().invalidType('buffer', 'an instance of Buffer, TypedArray, or DataView', chunk);
      // The standard takes the buffer from the source, so nothing that the source does later may show in the chunk.
      chunk = new Uint8Array(bytesOf(chunk));
    }
    try {
      if (this.#reads.isEmpty) this.#queue.push(chunk);
      else this.#reads.shift().resolve({ value: chunk, done: false });
    } catch (error) {
      this.fail(error);
      throw error;
    }
    this.#pullIfWanted();
  }

  close() {
    if (!this.isOpen) throw errors().invalidState('Controller is already closed');
    this.#isClosing = true;
    if (this.#queue.isEmpty) this.#end();
  }

  #end() {
    this.state = 'closed';
    this.lock?.succeed();
    for (const read of this.#reads.drain()) read.resolve({ value: undefined, done: true });
  }

  fail(error) {
    if (this.state !== 'readable') return;
    this.state = 'errored';
    this.error = error;
    this.#queue.clear();
    this.#refuseReads(error);
  }

  #refuseReads(error) {
    this.lock?.fail(error);
    for (const read of this.#reads.drain()) read.reject(error);
  }

  read() {
    this.isDisturbed = true;
    if (this.state === 'errored') return Promise.reject(this.error);
    if (this.state === 'closed') return Promise.resolve({ value: undefined, done: true });
    if (this.#queue.isEmpty) {
      const read = Promise.withResolvers();
      this.#reads.push(read);
      this.#pullIfWanted();
      return read.promise;
    }
    const value = this.#queue.shift();
    if (this.#isClosing && this.#queue.isEmpty) this.#end();
    else this.#pullIfWanted();
    return Promise.resolve({ value, done: false });
  }

  cancel(reason) {
    this.isDisturbed = true;
    if (this.state !== 'readable') return this.state === 'closed' ? Promise.resolve() : Promise.reject(this.error);
    this.#queue.clear();
    this.#end();
    return attempt(this.#cancel, reason).then(ignore);
  }

  acquire() {
    if (this.lock) throw locked();
    this.lock = new Status();
    if (this.state === 'closed') this.lock.succeed();
    if (this.state === 'errored') this.lock.fail(this.error);
    return this.lock;
  }

  release() {
    this.#refuseReads(errors().invalidState('Reader released'));
    this.lock = null;
  }
}

class ReadableStreamDefaultController {
  #flow;

  constructor(permit, flow) {
    checkPermit(permit);
    this.#flow = flow;
  }

  get desiredSize() { return this.#flow.room; }
  enqueue(chunk) { this.#flow.enqueue(chunk); }
  close() { this.#flow.close(); }
  error(error) { this.#flow.fail(error); }
}

const released = () => Promise.reject(errors().invalidState('The reader is not attached to a stream'));

class ReadableStreamDefaultReader {
  #flow;
  #closed;

  constructor(stream) {
    this.#flow = flowOf(stream, 'stream');
    this.#closed = this.#flow.acquire();
  }

  get closed() { return this.#closed.promise; }
  read() { return this.#flow?.read() ?? released(); }
  cancel(reason) { return this.#flow?.cancel(reason) ?? released(); }

  releaseLock() {
    this.#flow?.release();
    this.#flow = null;
  }
}

/** Throws unless it is given a stream, which the caller knows by `name`. */
let flowOf;

class ReadableStream {
  #flow;

  static {
    flowOf = (stream, name) => {
      if (Object(stream) === stream && #flow in stream) return stream.#flow;
      throw errors().invalidType(name, 'an instance of ReadableStream', stream);
    };
  }

  constructor(source = undefined, strategy = undefined) {
    this.#flow = new Flow(optionsOf(source, 'source'), strategy);
  }

  static from(iterable) {
    const iterate = iterable?.[Symbol.asyncIterator] ?? iterable?.[Symbol.iterator];
    if (typeof iterate !== 'function') throw errors().coded(TypeError, 'ERR_ARG_NOT_ITERABLE', `${String(iterable)} must be iterable`);
    const iterator = iterate.call(iterable);
    const pull = async (controller) => {
      const { value, done } = await iterator.next();
      if (done) controller.close();
      else controller.enqueue(await value);
    };
    return new ReadableStream({ pull, cancel: (reason) => iterator.return?.(reason) }, { highWaterMark: 0 });
  }

  get locked() { return this.#flow.lock !== null; }

  cancel(reason) {
    return this.locked ? Promise.reject(locked()) : this.#flow.cancel(reason);
  }

  getReader(options = undefined) {
    const { mode } = optionsOf(options, 'options');
    if (mode === 'byob') throw errors().unsupported("mode: 'byob'", 'call getReader() with no mode');
    if (mode !== undefined) throw errors().invalidValue('options.mode', mode);
    return new ReadableStreamDefaultReader(this);
  }

  pipeThrough(pair, options = undefined) {
    const { readable, writable } = optionsOf(pair, 'transform');
    flowOf(readable, 'transform.readable');
    pipes().pipe(this, writable, options).catch(ignore);
    return readable;
  }

  pipeTo(destination, options = undefined) {
    return attempt(pipes().pipe, this, destination, options);
  }

  tee() {
    return pipes().tee(this, (chunk) => chunk);
  }

  values(options = undefined) {
    const { preventCancel } = optionsOf(options, 'options');
    let reader = this.getReader();
    const finish = () => {
      reader?.releaseLock();
      reader = null;
    };
    return {
      async next() {
        let result;
        try {
          return (result = reader ? await reader.read() : { value: undefined, done: true });
        } finally {
          if (result?.done !== false) finish();
        }
      },
      async return(value) {
        const cancelled = preventCancel ? undefined : reader?.cancel(value);
        finish();
        await cancelled;
        return { value, done: true };
      },
      [Symbol.asyncIterator]() { return this; },
    };
  }
}

ReadableStream.prototype[Symbol.asyncIterator] = ReadableStream.prototype.values;
present(ReadableStream, (stream) => ({ locked: stream.locked, state: flowOf(stream).state, supportsBYOB: false }));
present(ReadableStreamDefaultController);
present(ReadableStreamDefaultReader);

module.exports = { ReadableStream, ReadableStreamDefaultController, ReadableStreamDefaultReader, flowOf };
