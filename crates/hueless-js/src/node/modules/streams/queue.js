// What readable and writable streams share: queues, promises that the stream settles, and the script's hooks.

const { ignore, optionsOf } = require('internal/web');

const errors = () => require('internal/errors');

/** First in, first out. An array's `shift` moves all that remains, which a long queue cannot afford. */
class Fifo {
  #first = null;
  #last = null;

  get isEmpty() { return this.#first === null; }
  get front() { return this.#first?.item; }

  push(item) {
    const node = { item, next: null };
    if (this.#first) this.#last.next = node;
    else this.#first = node;
    this.#last = node;
  }

  shift() {
    const { item, next } = this.#first;
    this.#first = next;
    if (!next) this.#last = null;
    return item;
  }

  *drain() {
    while (this.#first) yield this.shift();
  }
}

/** Chunks, measured as a queuing strategy says. */
class Queue {
  #entries = new Fifo();
  #total = 0;
  #mark;
  #sizeOf;

  constructor(strategy, usualMark, usualSizeOf = () => 1) {
    const { highWaterMark = usualMark, size = usualSizeOf } = optionsOf(strategy, 'strategy');
    if (typeof size !== 'function') errors().checkType(size, 'strategy.size', 'function');
    this.#sizeOf = size;
    this.#mark = Number(highWaterMark);
    if (!(this.#mark >= 0)) throw invalidSize("property 'strategy.highWaterMark'", highWaterMark);
  }

  get isEmpty() { return this.#entries.isEmpty; }
  get front() { return this.#entries.front.item; }
  get room() { return this.#mark - this.#total; }

  push(chunk, item = chunk) {
    const size = Number(this.#sizeOf.call(undefined, chunk));
    if (!(size >= 0 && size < Infinity)) throw invalidSize("argument 'size'", size);
    this.#entries.push({ item, size });
    this.#total += size;
  }

  shift() {
    const { item, size } = this.#entries.shift();
    // Sizes that are fractions leave errors of rounding.
    this.#total = this.isEmpty ? 0 : this.#total - size;
    return item;
  }

  clear() {
    this.#total = 0;
    return Array.from(this.#entries.drain(), (entry) => entry.item);
  }
}

function invalidSize(what, value) {
  return errors().coded(RangeError, 'ERR_INVALID_ARG_VALUE', `The ${what} is invalid. Received ${String(value)}`);
}

/** A promise that tells a state, such as `closed`. A script need not handle its rejection. */
class Status {
  isPending = false;

  constructor() {
    this.reset();
  }

  reset() {
    if (this.isPending) return;
    Object.assign(this, Promise.withResolvers(), { isPending: true });
    this.promise.catch(ignore);
  }

  succeed() {
    this.isPending = false;
    this.resolve();
  }

  /** Replaces the promise if it has been settled. */
  fail(reason) {
    this.reset();
    this.isPending = false;
    this.reject(reason);
  }
}

/** The methods of a source, a sink or a transformer, bound to it. One that is missing does nothing. */
function hooksOf(owner, role, names) {
  return names.map((name) => {
    const hook = owner[name];
    if (hook !== undefined && typeof hook !== 'function') errors().checkType(hook, `${role}.${name}`, 'function');
    return hook?.bind(owner) ?? ignore;
  });
}

/** The promise of a hook's outcome, whether it returns or throws. */
function attempt(hook, ...values) {
  try {
    return Promise.resolve(hook(...values));
  } catch (error) {
    return Promise.reject(error);
  }
}

module.exports = { Fifo, Queue, Status, attempt, hooksOf };
