// `URL`.

const native = require('internal/url/native');
const { present } = require('internal/web');

const errors = () => require('internal/errors');
/** In the order in which the binding gives them. */
const PARTS = ['href', 'origin', 'protocol', 'username', 'password', 'host', 'hostname', 'port', 'pathname', 'search', 'hash'];
const SEARCH = PARTS.indexOf('search');

function invalidUrl(input, base) {
  return Object.assign(errors().coded(TypeError, 'ERR_INVALID_URL', 'Invalid URL'), { input }, base !== undefined && { base });
}

const textOf = (base) => (base === undefined ? undefined : `${base}`);

class URL {
  #parts;
  #params = null;
  /** Gives the query if `searchParams` has changed it. It is written back only when a part is read. */
  #takeQuery = null;

  static {
    PARTS.forEach((name, index) => {
      function get() {
        if (this.#params) this.#catchUp();
        return this.#parts[index];
      }
      function set(value) {
        const text = `${value}`;
        const parts = name === 'href' ? native.parse(text, undefined) : native.change(this.href, name, text);
        if (!parts) throw invalidUrl(text);
        this.#parts = parts;
        if (this.#params && (name === 'href' || name === 'search')) this.#tie();
      }
      Object.defineProperty(this.prototype, name, { get, set: name === 'origin' ? undefined : set, enumerable: true, configurable: true });
    });
  }

  constructor(input, base = undefined) {
    if (arguments.length === 0) throw errors().missingArguments('url');
    this.#parts = native.parse(`${input}`, textOf(base));
    if (!this.#parts) throw invalidUrl(`${input}`, textOf(base));
  }

  static canParse(input, base = undefined) {
    if (arguments.length === 0) throw errors().missingArguments('url');
    return native.href(`${input}`, textOf(base)) !== undefined;
  }

  static parse(...values) {
    return URL.canParse(...values) ? new URL(...values) : null;
  }

  get searchParams() {
    if (!this.#params) {
      this.#params = new (require('internal/url/search_params').URLSearchParams)();
      this.#tie();
    }
    return this.#params;
  }

  toString() { return this.href; }
  toJSON() { return this.href; }

  #tie() {
    this.#takeQuery = require('internal/url/search_params').tie(this.#params, this.#parts[SEARCH].slice(1));
  }

  #catchUp() {
    const query = this.#takeQuery();
    if (query !== undefined) this.#parts = native.change(this.#parts[0], 'search', query);
  }
}

present(URL, PARTS.toSpliced(SEARCH + 1, 0, 'searchParams'));

module.exports = { URL, invalidUrl };
