// `URLSearchParams`.

const native = require('internal/url/native');
const { CUSTOM_INSPECT, present } = require('internal/web');

const errors = () => require('internal/errors');
const textOf = (value) => `${value}`.toWellFormed();

function pairOf(entry) {
  const pair = Object(entry) === entry && typeof entry[Symbol.iterator] === 'function' ? [...entry] : [];
  if (pair.length === 2) return pair.map(textOf);
  throw errors().coded(TypeError, 'ERR_INVALID_TUPLE', 'Each query pair must be an iterable [name, value] tuple');
}

function need(values, ...names) {
  if (values.length < names.length) throw errors().missingArguments(...names);
}

function matcher(values) {
  need(values, 'name');
  const name = textOf(values[0]);
  const value = values[1] === undefined ? undefined : textOf(values[1]);
  return (pair) => pair[0] === name && (value === undefined || pair[1] === value);
}

/** Fills the parameters from a URL's query. The function that it returns gives the query once after each change. */
let tie;

class URLSearchParams {
  #pairs;
  #hasChanged = false;

  static {
    tie = (params, query) => {
      params.#pairs = native.parseQuery(query);
      params.#hasChanged = false;
      return () => {
        if (!params.#hasChanged) return undefined;
        params.#hasChanged = false;
        return native.writeQuery(params.#pairs);
      };
    };
  }

  constructor(source = '') {
    if (Object(source) !== source) {
      this.#pairs = native.parseQuery(`${source}`.replace(/^\?/, ''));
    } else if (source[Symbol.iterator] == null) {
      this.#pairs = Object.entries(source).map(pairOf);
    } else if (typeof source[Symbol.iterator] === 'function') {
      this.#pairs = Array.from(source, pairOf);
    } else {
      throw errors().coded(TypeError, 'ERR_ARG_NOT_ITERABLE', 'Query pairs must be iterable');
    }
  }

  get size() { return this.#pairs.length; }

  get(...values) { return this.#pairs.find(matcher(values.slice(0, 1)))?.[1] ?? null; }
  getAll(...values) { return this.#pairs.filter(matcher(values.slice(0, 1))).map((pair) => pair[1]); }
  has(...values) { return this.#pairs.some(matcher(values)); }

  append(name, value) {
    need(arguments, 'name', 'value');
    this.#pairs.push([textOf(name), textOf(value)]);
    this.#hasChanged = true;
  }

  set(name, value) {
    need(arguments, 'name', 'value');
    const pair = [textOf(name), textOf(value)];
    const first = this.#pairs.findIndex((each) => each[0] === pair[0]);
    this.#remove((each) => each[0] === pair[0]);
    this.#pairs.splice(first < 0 ? this.#pairs.length : first, 0, pair);
  }

  delete(...values) {
    this.#remove(matcher(values));
  }

  #remove(matches) {
    this.#pairs = this.#pairs.filter((pair) => !matches(pair));
    this.#hasChanged = true;
  }

  sort() {
    this.#pairs.sort(([left], [right]) => (left > right) - (left < right));
    this.#hasChanged = true;
  }

  /** By index, so that it sees changes that are made on the way. */
  *entries() {
    for (let i = 0; i < this.#pairs.length; i++) yield [...this.#pairs[i]];
  }

  *keys() { for (const [name] of this.entries()) yield name; }
  *values() { for (const [, value] of this.entries()) yield value; }

  forEach(callback, self = undefined) {
    if (typeof callback !== 'function') errors().checkType(callback, 'callback', 'function');
    for (const [name, value] of this.entries()) callback.call(self, value, name, this);
  }

  toString() {
    return native.writeQuery(this.#pairs);
  }
}

present(URLSearchParams);
URLSearchParams.prototype[Symbol.iterator] = URLSearchParams.prototype.entries;
URLSearchParams.prototype[CUSTOM_INSPECT] = function (depth, options, inspect) {
  const pairs = Array.from(this, (pair) => pair.map((text) => inspect(text, options)).join(' => '));
  const isLong = pairs.join(', ').length > options.breakLength;
  const inside = isLong ? `\n  ${pairs.join(',\n  ')} ` : pairs.length > 0 ? ` ${pairs.join(', ')} ` : '';
  return `${this.constructor.name} {${inside}}`;
};

module.exports = { URLSearchParams, tie };
