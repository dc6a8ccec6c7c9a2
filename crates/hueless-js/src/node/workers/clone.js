// The structured clone algorithm: a value as a flat list of primitives, with its ports and buffers beside it.
//
// A primitive stands for itself. `null` is followed by the name of a kind, and then by that kind's parts.

const { classOf } = require('internal/inspect/engine');
const native = require('internal/workers/native');

const errors = () => require('internal/errors');
const { keys, hasOwn, defineProperty } = Object;
const ERRORS = { __proto__: null, Error, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError };
const WRAPPERS = { __proto__: null, BigInt, Boolean, Date, Number, String };
/** These have all their state in private fields, so a copy would be empty. */
const OPAQUE = ['Blob', 'File', 'ReadableStream', 'TransformStream', 'WritableStream'];
const getter = (Type, name) => Object.getOwnPropertyDescriptor(Type.prototype, name).get;

/** For each `MessagePort`, its end of the channel. */
const ends = new WeakMap();
const untransferable = new WeakSet();

const refusal = (message) => new DOMException(message, 'DataCloneError');

function checkTagged(object) {
  if (ends.has(object)) {
    throw errors().coded(TypeError, 'ERR_MISSING_TRANSFERABLE_IN_TRANSFER_LIST', 'transferList lacks a port of the message');
  }
  const tag = object[Symbol.toStringTag];
  if (OPAQUE.includes(tag)) throw refusal(`A ${tag} could not be cloned.`);
}

class Writer {
  primitives = [];
  buffers = [];
  #numbers = new Map();

  /** The transferred ports have the first numbers. */
  constructor(ports) {
    for (let i = 0; i < ports.length; i++) this.#numbers.set(ports[i], i);
  }

  write(value) {
    const type = typeof value;
    if (type === 'symbol' || type === 'function') throw refusal(`${String(value)} could not be cloned.`);
    if (type !== 'object') return void this.primitives.push(value);
    if (value === null) return void this.primitives.push(null, 'null');
    const number = this.#numbers.get(value);
    if (number !== undefined) return void this.primitives.push(null, 'again', number);
    this.#numbers.set(value, this.#numbers.size);
    this.#writeObject(value, classOf(value));
  }

  #writeObject(value, kind) {
    const { primitives } = this;
    primitives.push(null, kind);
    switch (kind) {
      case 'Object':
        if (value[Symbol.toStringTag] !== undefined) checkTagged(value);
        return this.#writeProperties(value, keys(value));
      case 'Array':
        return this.#writeArray(value);
      case 'Map':
        return this.#writeAll([...Map.prototype.entries.call(value)].flat());
      case 'Set':
        return this.#writeAll([...Set.prototype.values.call(value)]);
      case 'RegExp':
        return primitives.push(value.source, value.flags);
      case 'Error':
        return this.#writeError(value);
      case 'DOMException':
        return primitives.push(`${value.message}`, `${value.name}`);
      case 'ArrayBuffer':
      case 'SharedArrayBuffer':
        // In QuickJS each thread would have a length of its own.
        if (value.growable) throw refusal('A growable SharedArrayBuffer cannot be shared.');
        this.buffers.push(value);
        return primitives.push(value.resizable ? value.maxByteLength : undefined);
    }
    if (kind in WRAPPERS) return primitives.push(WRAPPERS[kind].prototype.valueOf.call(value));
    if (!ArrayBuffer.isView(value)) throw refusal(`#<${kind}> could not be cloned.`);
    const [Type, size] = kind === 'DataView' ? [DataView, 'byteLength'] : [Object.getPrototypeOf(Uint8Array), 'length'];
    const buffer = getter(Type, 'buffer').call(value);
    // Nothing shows whether the view's length follows the buffer's.
    if (buffer.resizable) throw refusal('A view of a resizable ArrayBuffer could not be cloned: send the buffer.');
    this.write(buffer);
    return primitives.push(getter(Type, 'byteOffset').call(value), getter(Type, size).call(value));
  }

  #writeAll(values) {
    const { length } = values;
    this.primitives.push(length);
    for (let i = 0; i < length; i++) this.write(values[i]);
  }

  /** An array with holes has all its elements as properties. */
  #writeArray(array) {
    const { length } = array;
    const names = keys(array);
    const isDense = names[length - 1] === `${length - 1}`;
    this.#writeAll(isDense ? array : []);
    this.primitives.push(length);
    this.#writeProperties(array, isDense ? names.slice(length) : names);
  }

  #writeProperties(object, names) {
    for (let i = 0; i < names.length; i++) {
      // A getter may have removed it.
      if (!hasOwn(object, names[i])) continue;
      this.primitives.push(names[i]);
      this.write(object[names[i]]);
    }
    this.primitives.push(undefined);
  }

  #writeError(error) {
    const { name, stack } = error;
    const message = hasOwn(error, 'message') ? `${error.message}` : undefined;
    const hasCause = hasOwn(error, 'cause');
    this.primitives.push(`${name}`, message, typeof stack === 'string' ? stack : undefined, hasCause);
    if (hasCause) this.write(error.cause);
  }
}

const hide = (object, name, value) => defineProperty(object, name, { value, writable: true, configurable: true });

class Reader {
  #primitives;
  #at = 0;
  #buffers;
  #buffersRead = 0;
  #objects;

  constructor(primitives, ports, buffers) {
    this.#primitives = primitives;
    this.#objects = ports.length === 0 ? [] : [...ports];
    this.#buffers = buffers;
  }

  #next() {
    return this.#primitives[this.#at++];
  }

  #keep(object) {
    this.#objects.push(object);
    return object;
  }

  read() {
    const primitive = this.#primitives[this.#at++];
    if (primitive !== null) return primitive;
    const kind = this.#next();
    switch (kind) {
      case 'Object':
        return this.#readProperties(this.#keep({}));
      case 'Array': {
        const array = this.#keep([]);
        for (let left = this.#next(); left > 0; left--) array.push(this.read());
        array.length = this.#next();
        return this.#readProperties(array);
      }
      case 'null':
        return null;
      case 'again':
        return this.#objects[this.#next()];
      case 'Map': {
        const map = this.#keep(new Map());
        for (let left = this.#next(); left > 0; left -= 2) map.set(this.read(), this.read());
        return map;
      }
      case 'Set': {
        const set = this.#keep(new Set());
        for (let left = this.#next(); left > 0; left--) set.add(this.read());
        return set;
      }
      case 'Date':
        return this.#keep(new Date(this.#next()));
      case 'RegExp':
      case 'DOMException':
        return this.#keep(new globalThis[kind](this.#next(), this.#next()));
      case 'Error':
        return this.#readError();
      case 'ArrayBuffer':
      case 'SharedArrayBuffer':
        return this.#keep(this.#readBuffer());
    }
    if (kind in WRAPPERS) return this.#keep(Object(this.#next()));
    // A view was numbered before its buffer.
    const number = this.#objects.push(undefined) - 1;
    return (this.#objects[number] = new globalThis[kind](this.read(), this.#next(), this.#next()));
  }

  #readProperties(object) {
    for (let name; (name = this.#next()) !== undefined; ) {
      const value = this.read();
      // Assigning to an inherited name, such as `__proto__`, could call a setter.
      if (name in object) defineProperty(object, name, { value, writable: true, enumerable: true, configurable: true });
      else object[name] = value;
    }
    return object;
  }

  #readError() {
    const error = this.#keep(new (ERRORS[this.#next()] ?? Error)(this.#next()));
    hide(error, 'stack', this.#next());
    return this.#next() ? hide(error, 'cause', this.read()) : error;
  }

  #readBuffer() {
    const buffer = this.#buffers[this.#buffersRead++];
    const maxByteLength = this.#next();
    if (maxByteLength === undefined) return buffer;
    const resizable = new ArrayBuffer(buffer.byteLength, { maxByteLength });
    new Uint8Array(resizable).set(new Uint8Array(buffer));
    return resizable;
  }
}

function sortTransfers(transfers) {
  const ports = new Set();
  const buffers = new Set();
  for (const item of transfers) {
    if (untransferable.has(item)) continue;
    const group = ends.has(item) ? ports : Object(item) === item && classOf(item) === 'ArrayBuffer' ? buffers : null;
    if (!group) throw errors().coded(TypeError, 'ERR_INVALID_TRANSFER_OBJECT', 'Only buffers and ports can be transferred');
    if (group.has(item)) throw refusal('transferList has the same object twice.');
    group.add(item);
  }
  return [[...ports], [...buffers]];
}

const NONE = Object.freeze([]);

function checkAttached(buffers) {
  for (let i = 0; i < buffers.length; i++) {
    if (buffers[i].detached) throw refusal('An ArrayBuffer is detached and could not be cloned.');
  }
}

function write(value, ports) {
  const writer = new Writer(ports);
  writer.write(value);
  // Last, since a getter may have detached one.
  checkAttached(writer.buffers);
  return writer;
}

/** Gives `send` the message and returns its result. Nothing is transferred unless all can be cloned. */
function pack(value, transfers, send) {
  if (transfers.length === 0) {
    const writer = write(value, NONE);
    return send([writer.primitives, NONE, writer.buffers]);
  }
  const [ports, buffers] = sortTransfers(transfers);
  const writer = write(value, ports);
  checkAttached(buffers);
  if (ports.some((port) => !ends.get(port).isOpen)) {
    throw refusal('A MessagePort in transferList is closed or transferred.');
  }
  const result = send([writer.primitives, ports.map((port) => ends.get(port).handle), writer.buffers]);
  for (const port of ports) ends.get(port).close();
  for (const buffer of buffers) native.detach(buffer);
  return result;
}

/** The value of a message, and the ports that came with it. */
function unpack(message) {
  const ports = message[1].length === 0 ? message[1] : message[1].map(require('internal/workers/ports').portOf);
  const first = message[0][0];
  return { data: first === null ? new Reader(message[0], ports, message[2]).read() : first, ports };
}

const isIterable = (value) => typeof value === 'object' && typeof value?.[Symbol.iterator] === 'function';

/** `given` is a list, or options that have one as `transfer`. */
function transfersOf(given) {
  if (given === undefined || given === null) return NONE;
  const list = typeof given === 'object' && !isIterable(given) ? given.transfer : given;
  if (list === undefined) return NONE;
  if (!isIterable(list)) throw errors().invalidType('transfer', 'an iterable', list);
  return [...list];
}

function structuredClone(value, options = undefined) {
  if (arguments.length === 0) throw errors().coded(TypeError, 'ERR_MISSING_ARGS', 'The "value" argument must be specified');
  if (options !== undefined && options !== null) errors().checkType(options, 'options', 'object');
  return unpack(pack(value, transfersOf({ transfer: options?.transfer }), native.copy)).data;
}

module.exports = { ends, pack, refusal, structuredClone, transfersOf, unpack, untransferable };
