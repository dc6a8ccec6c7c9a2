// `Headers`.

const { present } = require('internal/web');

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
/** Most values have nothing to trim or refuse, which this tells in one test. */
const NEEDS_CARE = /^[\t ]|[\t ]$|[\0\r\n\u0100-\uffff]/;
const SPACES = '\t\n\r ';

function nameOf(given) {
  const name = `${given}`;
  if (!TOKEN.test(name)) throw new TypeError(`${JSON.stringify(name)} is an invalid header name`);
  return name.toLowerCase();
}

function valueOf(given, name) {
  const value = `${given}`;
  if (!NEEDS_CARE.test(value)) return value;
  let [start, end] = [0, value.length];
  while (start < end && SPACES.includes(value[start])) start++;
  while (start < end && SPACES.includes(value[end - 1])) end--;
  const trimmed = value.slice(start, end);
  // The value may be a secret, so the message leaves it out.
  if (NEEDS_CARE.test(trimmed)) throw new TypeError(`The header "${name}" has a line break, a NUL or a character beyond Latin-1`);
  return trimmed;
}

const separatorFor = (name) => (name === 'cookie' ? '; ' : ', ');

function add(table, name, value) {
  const before = table.get(name);
  if (name === 'set-cookie') table.set(name, before ? [...before, value] : [value]);
  else table.set(name, before === undefined ? value : before + separatorFor(name) + value);
}

/** The map from lower-case names to values. That of 'set-cookie' is an array, which is replaced and never changed. */
let tableOf;
/** Makes the headers immutable. */
let seal;
let copyOf;

class Headers {
  #table = new Map();
  #isSealed = false;
  /** The pairs in order, until the next change. */
  #sorted = null;

  static {
    tableOf = (headers) => headers.#table;
    seal = (headers) => ((headers.#isSealed = true), headers);
    copyOf = (headers) => (headers.#isSealed ? seal(new Headers(headers)) : new Headers(headers));
  }

  constructor(source = undefined) {
    if (source === undefined) return;
    if (Object(source) !== source) throw new TypeError('Headers are made from an object, or from a list of pairs');
    if (#table in source) {
      this.#table = new Map(source.#table);
    } else if (typeof source[Symbol.iterator] === 'function') {
      for (const entry of source) {
        const pair = Object(entry) === entry ? [...entry] : [];
        if (pair.length !== 2) throw new TypeError('Each header in a list must be a pair of a name and a value');
        this.#append(pair[0], pair[1]);
      }
    } else {
      for (const name of Object.keys(source)) this.#append(name, source[name]);
    }
  }

  #append(name, value) {
    add(this.#table, nameOf(name), valueOf(value, name));
  }

  #change(given, needed) {
    if (given < needed) throw new TypeError(`${needed} arguments are needed, and there are ${given}`);
    if (this.#isSealed) throw new TypeError('These headers are immutable. Copy them with new Headers() to change them');
    this.#sorted = null;
  }

  append(name, value) {
    this.#change(arguments.length, 2);
    this.#append(name, value);
  }

  set(name, value) {
    this.#change(arguments.length, 2);
    const key = nameOf(name);
    this.#table.set(key, key === 'set-cookie' ? [valueOf(value, name)] : valueOf(value, name));
  }

  delete(name) {
    this.#change(arguments.length, 1);
    this.#table.delete(nameOf(name));
  }

  get(name) {
    const value = this.#table.get(nameOf(name)) ?? null;
    return Array.isArray(value) ? value.join(', ') : value;
  }

  has(name) { return this.#table.has(nameOf(name)); }
  getSetCookie() { return [...(this.#table.get('set-cookie') ?? [])]; }

  #pairs() {
    const pairsFor = (name) => [this.#table.get(name)].flat().map((value) => [name, value]);
    return (this.#sorted ??= [...this.#table.keys()].sort().flatMap(pairsFor));
  }

  /** By index, so that it sees changes that are made on the way. */
  *entries() {
    for (let i = 0; i < this.#pairs().length; i++) yield [...this.#sorted[i]];
  }

  *keys() { for (const [name] of this.entries()) yield name; }
  *values() { for (const [, value] of this.entries()) yield value; }

  forEach(callback, self = undefined) {
    if (typeof callback !== 'function') throw new TypeError('Headers.forEach needs a function');
    for (const [name, value] of this.entries()) callback.call(self, value, name, this);
  }
}

present(Headers, (headers) => Object.fromEntries(Array.from(tableOf(headers).keys(), (name) => [name, headers.get(name)])));
Headers.prototype[Symbol.iterator] = Headers.prototype.entries;

/** A response's, from names and values by turns that the binding has checked. */
function received(list) {
  const headers = new Headers();
  for (let i = 0; i < list.length; i += 2) add(tableOf(headers), list[i], list[i + 1]);
  return seal(headers);
}

module.exports = { Headers, TOKEN, copyOf, received, seal, tableOf };
