// `Blob` and `File`: bytes that do not change, with a type.

const { bytesOf, concat, optionsOf, present } = require('internal/web');

const errors = () => require('internal/errors');
const text = () => require('internal/text');

function typeOf(given = '') {
  const type = `${given}`;
  return /^[ -~]*$/.test(type) ? type.toLowerCase() : '';
}

/** A blob's own bytes, which the caller must not change or give away. Undefined for anything else. */
let contentOf;

class Blob {
  #bytes;
  #type;

  static {
    contentOf = (blob) => (Object(blob) === blob && #bytes in blob ? blob.#bytes : undefined);
  }

  constructor(parts = [], options = undefined) {
    if (typeof parts !== 'object' || typeof parts?.[Symbol.iterator] !== 'function') {
      throw errors().invalidType('sources', 'a sequence', parts);
    }
    const { type, endings = 'transparent' } = optionsOf(options, 'options');
    if (endings !== 'transparent' && endings !== 'native') throw errors().invalidValue('options.endings', endings);
    const encode = (part) => text().encode(endings === 'native' ? part.replaceAll('\r\n', '\n') : part);
    this.#bytes = concat(Array.from(parts, (part) => contentOf(part) ?? bytesOf(part) ?? encode(`${part}`)));
    this.#type = typeOf(type);
  }

  get size() { return this.#bytes.length; }
  get type() { return this.#type; }

  slice(start = undefined, end = undefined, type = undefined) {
    const part = new Blob([], { type });
    part.#bytes = this.#bytes.subarray(start, end);
    return part;
  }

  async arrayBuffer() { return this.#bytes.slice().buffer; }
  async bytes() { return this.#bytes.slice(); }
  async text() { return text().decode(this.#bytes); }

  stream() {
    return require('internal/streams/readable').ReadableStream.from(this.size > 0 ? [this.#bytes.slice()] : []);
  }
}

class File extends Blob {
  #name;
  #lastModified;

  constructor(parts, name, options = undefined) {
    if (arguments.length < 2) throw errors().missingArguments('fileBits', 'fileName');
    super(parts, options);
    this.#name = `${name}`.toWellFormed();
    this.#lastModified = options?.lastModified === undefined ? Date.now() : Number(options.lastModified) || 0;
  }

  get name() { return this.#name; }
  get lastModified() { return this.#lastModified; }
}

present(Blob, ['size', 'type']);
present(File, ['size', 'type', 'name', 'lastModified']);

module.exports = { Blob, File, contentOf };
