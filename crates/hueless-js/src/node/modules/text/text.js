// `TextEncoder` and `TextDecoder`.

const { bytesOf, optionsOf, present } = require('internal/web');

const errors = () => require('internal/errors');

class TextEncoder {
  get encoding() { return 'utf-8'; }

  encode(text = '') {
    return new Uint8Array(binding.encode(`${text}`));
  }

  encodeInto(text, target) {
    if (typeof text !== 'string') errors().checkType(text, 'src', 'string');
    if (!(target instanceof Uint8Array)) throw errors().invalidType('dest', 'an instance of Uint8Array', target);
    // No more than this can fit, so a caller that encodes a long text in pieces does not pay for all of it each time.
    const [bytes, read] = binding.encodePrefix(text.slice(0, target.length + 1), target.length);
    target.set(new Uint8Array(bytes));
    return { read, written: bytes.byteLength };
  }
}

class TextDecoder {
  #encoding;
  #isFatal;
  #keepsMark;
  /** The binding's, while a stream is under way. */
  #decoder = null;

  constructor(label = 'utf-8', options = undefined) {
    const { fatal, ignoreBOM } = optionsOf(options, 'options');
    this.#encoding = binding.nameOf(`${label}`);
    if (!this.#encoding) throw errors().coded(RangeError, 'ERR_ENCODING_NOT_SUPPORTED', `The "${label}" encoding is not supported`);
    this.#isFatal = Boolean(fatal);
    this.#keepsMark = Boolean(ignoreBOM);
  }

  get encoding() { return this.#encoding; }
  get fatal() { return this.#isFatal; }
  get ignoreBOM() { return this.#keepsMark; }

  decode(input = new Uint8Array(), options = undefined) {
    const bytes = bytesOf(input);
    if (!bytes) throw errors().invalidType('input', 'an instance of SharedArrayBuffer, ArrayBuffer or ArrayBufferView', input);
    const isLast = !optionsOf(options, 'options').stream;
    this.#decoder ??= binding.decoder(this.#encoding, this.#keepsMark);
    const text = binding.decode(this.#decoder, bytes, isLast, this.#isFatal);
    if (isLast || text === undefined) this.#decoder = null;
    if (text !== undefined) return text;
    const message = `The encoded data was not valid for encoding ${this.#encoding}`;
    throw errors().coded(TypeError, 'ERR_ENCODING_INVALID_ENCODED_DATA', message);
  }
}

present(TextEncoder, ['encoding']);
present(TextDecoder, ['encoding', 'fatal', 'ignoreBOM']);

const encode = (text) => new Uint8Array(binding.encode(text));
const decode = (bytes) => binding.decode(binding.decoder('utf-8', false), bytes, true, false);

module.exports = { TextDecoder, TextEncoder, decode, encode };
