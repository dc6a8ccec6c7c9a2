// The body of a request or a response.
//
// Most are read whole, so no stream is made until a script asks for one.

const { bytesOf, concat } = require('internal/web');

const text = () => require('internal/text');
const streams = () => require('internal/streams/readable');
const unusable = () => new TypeError('Body is unusable: it has already been read');

class Body {
  /** A string or bytes that no script can change. They outlast a read, so that a redirect can send them again. */
  whole;
  /** Or a transfer, from which the body is still to come. */
  #transfer;
  #stream;
  #isTaken = false;

  constructor(whole, transfer, stream) {
    this.whole = whole;
    this.#transfer = transfer;
    this.#stream = stream;
  }

  get isUsed() { return this.#isTaken || (this.#stream !== undefined && streams().flowOf(this.#stream).isDisturbed); }
  get isUnusable() { return this.isUsed || this.#stream?.locked === true; }

  get stream() {
    if (this.#stream) return this.#stream;
    const { ReadableStream } = streams();
    if (this.#isTaken) (this.#stream = ReadableStream.from([])).getReader();
    else if (this.#transfer) this.#stream = this.#transfer.stream();
    else this.#stream = ReadableStream.from(this.whole.length > 0 ? [this.#copy()] : []);
    return this.#stream;
  }

  #copy() {
    return typeof this.whole === 'string' ? text().encode(this.whole) : this.whole.slice();
  }

  /** Moves the content to a new body. */
  take() {
    if (this.isUnusable) throw unusable();
    this.#isTaken = true;
    if (this.whole !== undefined) return new Body(this.whole);
    return new Body(undefined, undefined, streams().ReadableStream.from(this.#stream.values()));
  }

  clone() {
    if (this.isUnusable) throw unusable();
    if (this.whole !== undefined) return new Body(this.whole);
    const copy = (chunk) => (chunk instanceof Uint8Array ? new Uint8Array(chunk) : chunk);
    const [mine, other] = require('internal/streams/pipe').tee(this.stream, copy);
    this.#stream = mine;
    return new Body(undefined, undefined, other);
  }

  /** The promise of a string or an ArrayBuffer. */
  readAll(asText) {
    if (this.isUnusable) return Promise.reject(unusable());
    this.#isTaken = true;
    if (this.#stream) return readStream(this.#stream).then((bytes) => (asText ? text().decode(bytes) : bytes.buffer));
    if (this.#transfer) return this.#transfer.readAll(asText);
    if (!asText) return Promise.resolve(this.#copy().buffer);
    const isText = typeof this.whole === 'string';
    return Promise.resolve(isText ? this.whole.toWellFormed().replace(/^\ufeff/, '') : text().decode(this.whole));
  }
}

function checkChunk(chunk) {
  if (chunk instanceof Uint8Array) return chunk;
  throw new TypeError("A body's stream must give Uint8Array chunks");
}

async function readStream(stream) {
  const reader = stream.getReader();
  const pieces = [];
  for (let result; !(result = await reader.read()).done; ) pieces.push(checkChunk(result.value));
  return concat(pieces);
}

/** An iterable, unlike a stream, may give strings and any view. */
async function* asBytes(iterable) {
  for await (const chunk of iterable) yield typeof chunk === 'string' ? text().encode(chunk) : new Uint8Array(checkChunk(bytesOf(chunk)));
}

/** The body for what a script has given, and the content type that goes with it. */
function bodyOf(source) {
  if (typeof source !== 'object') return [new Body(`${source}`), 'text/plain;charset=UTF-8'];
  const bytes = bytesOf(source);
  if (bytes) return [new Body(new Uint8Array(bytes))];
  // By the tag, so that the classes that are not in use stay unloaded.
  switch (source[Symbol.toStringTag]) {
    case 'URLSearchParams':
      return [new Body(`${source}`), 'application/x-www-form-urlencoded;charset=UTF-8'];
    case 'Blob':
    case 'File': {
      const content = require('internal/fetch/blob').contentOf(source);
      return [content ? new Body(content) : bodyOf(source.stream())[0], source.type];
    }
    case 'FormData': {
      const [content, type] = require('internal/fetch/multipart').writeForm(source);
      return [new Body(content), type];
    }
  }
  if (typeof source[Symbol.asyncIterator] !== 'function') return bodyOf(`${source}`);
  const { ReadableStream } = streams();
  const body = new Body(undefined, undefined, source instanceof ReadableStream ? source : ReadableStream.from(asBytes(source)));
  if (body.isUnusable) throw new TypeError("A body's stream must not be locked, or have been read");
  return [body];
}

/** Gives a class of messages the members that read their body, which `find` gives, or null. */
function addReaders(Class, find) {
  const readAll = (message, asText) => find(message)?.readAll(asText) ?? Promise.resolve(asText ? '' : new ArrayBuffer(0));
  const typeOf = (message) => message.headers.get('content-type') ?? '';
  Object.defineProperties(Class.prototype, Object.getOwnPropertyDescriptors({
    get body() { return find(this)?.stream ?? null; },
    get bodyUsed() { return find(this)?.isUsed ?? false; },
    text() { return readAll(this, true); },
    async json() { return JSON.parse(await readAll(this, true)); },
    arrayBuffer() { return readAll(this, false); },
    async bytes() { return new Uint8Array(await readAll(this, false)); },
    async blob() {
      const { Blob } = require('internal/fetch/blob');
      return new Blob([await readAll(this, false)], { type: typeOf(this).replace(/; +/g, ';') });
    },
    async formData() { return require('internal/fetch/multipart').readForm(await readAll(this, false), typeOf(this)); },
  }));
}

module.exports = { Body, addReaders, bodyOf, checkChunk };
