// `FormData`.

const { Blob, File } = require('internal/fetch/blob');
const { present } = require('internal/web');

const textOf = (value) => `${value}`.toWellFormed();

function entryOf(values) {
  const [name, value, fileName] = values;
  if (values.length < 2) throw new TypeError("A form's field needs a name and a value");
  if (!(value instanceof Blob)) {
    if (values.length > 2) throw new TypeError("Only a Blob can have a file's name");
    return [textOf(name), textOf(value)];
  }
  const isFile = value instanceof File && fileName === undefined;
  const { type, lastModified } = value;
  return [textOf(name), isFile ? value : new File([value], fileName ?? 'blob', { type, lastModified })];
}

function named(given) {
  const name = textOf(given);
  return (entry) => entry[0] === name;
}

class FormData {
  #entries = [];

  constructor(form = undefined) {
    if (form !== undefined) throw new TypeError('FormData takes no argument: add its fields with append()');
  }

  get(name) { return this.#entries.find(named(name))?.[1] ?? null; }
  getAll(name) { return this.#entries.filter(named(name)).map((entry) => entry[1]); }
  has(name) { return this.#entries.some(named(name)); }
  append(...values) { this.#entries.push(entryOf(values)); }

  set(...values) {
    const entry = entryOf(values);
    const first = this.#entries.findIndex(named(entry[0]));
    this.delete(entry[0]);
    this.#entries.splice(first < 0 ? this.#entries.length : first, 0, entry);
  }

  delete(name) {
    const matches = named(name);
    this.#entries = this.#entries.filter((entry) => !matches(entry));
  }

  *entries() {
    for (let i = 0; i < this.#entries.length; i++) yield [...this.#entries[i]];
  }

  *keys() { for (const [name] of this.entries()) yield name; }
  *values() { for (const [, value] of this.entries()) yield value; }

  forEach(callback, self = undefined) {
    if (typeof callback !== 'function') throw new TypeError('FormData.forEach needs a function');
    for (const [name, value] of this.entries()) callback.call(self, value, name, this);
  }
}

const oneOrAll = (values) => (values.length === 1 ? values[0] : values);
present(FormData, (form) => Object.fromEntries(Array.from(form.keys(), (name) => [name, oneOrAll(form.getAll(name))])));
FormData.prototype[Symbol.iterator] = FormData.prototype.entries;

module.exports = { FormData };
