// `Buffer`: a Uint8Array that converts to and from text.

const { encodingNamed, findEncoding } = require('internal/buffer/encodings');

const errors = () => require('internal/errors');
const INSPECT_MAX_BYTES = 50;
const MAX_LENGTH = 2 ** 31 - 1;

const isArrayBuffer = (value) => value instanceof ArrayBuffer || value instanceof SharedArrayBuffer;
const encode = (text, encoding) => new Buffer(binding.encode(text, encodingNamed(encoding)));

function checkBytes(value, name) {
  if (!(value instanceof Uint8Array)) throw errors().invalidType(name, 'an instance of Buffer or Uint8Array', value);
  return value;
}

/** A text, a byte or some bytes, as bytes. */
function patternOf(value, encoding) {
  if (typeof value === 'string') return encode(value, encoding);
  return value instanceof Uint8Array ? value : Uint8Array.of(value);
}

/** An index for a method that takes no negative ones, and none past `most`. */
function checkIndex(index, name, most = MAX_LENGTH) {
  if (!Number.isInteger(index) || index < 0 || index > most) errors().checkInteger(index, name, 0, most);
  return index;
}

function outOfBounds(name) {
  const message = name ? `"${name}" is outside of buffer bounds` : 'Attempt to access memory outside buffer bounds';
  return errors().coded(RangeError, 'ERR_BUFFER_OUT_OF_BOUNDS', message);
}

function viewOf(buffer, offset, length) {
  const start = Math.trunc(offset) || 0;
  if (start > buffer.byteLength) throw outOfBounds('offset');
  if (length > buffer.byteLength - start) throw outOfBounds('length');
  return new Buffer(buffer, start, length === undefined ? undefined : Math.max(length, 0));
}

function search(bytes, value, from, encoding, isBackwards) {
  if (typeof value !== 'string' && typeof value !== 'number' && !(value instanceof Uint8Array)) {
    throw errors().invalidType('value', 'one of type number or string or an instance of Buffer or Uint8Array', value);
  }
  if (typeof from === 'string') [from, encoding] = [undefined, from];
  let start = Math.trunc(from);
  if (Number.isNaN(start)) start = isBackwards ? bytes.length : 0;
  if (start < 0) start += bytes.length;
  if (start < 0 && isBackwards) return -1;
  const pattern = patternOf(value, encoding);
  let found = binding.search(bytes, pattern, Math.min(Math.max(start, 0), bytes.length), isBackwards);
  // In UTF-16 a match that starts inside a character is none.
  while (found % 2 === 1 && pattern.length > 0 && typeof value !== 'number' && findEncoding(encoding) === 'utf16le') {
    found = binding.search(bytes, pattern, found + (isBackwards ? -1 : 1), isBackwards);
  }
  return found;
}

class Buffer extends Uint8Array {
  constructor(source, ...rest) {
    if (typeof source === 'string') super(binding.encode(source, encodingNamed(rest[0])));
    else super(source, rest[0], rest[1]);
  }

  static from(source, encodingOrOffset, length) {
    if (typeof source === 'string') return new Buffer(source, typeof encodingOrOffset === 'string' ? encodingOrOffset : undefined);
    if (isArrayBuffer(source)) return viewOf(source, encodingOrOffset, length);
    if (typeof source === 'object' && source !== null) {
      if (source instanceof String) return encode(`${source}`, encodingOrOffset);
      if (source.length !== undefined) return new Buffer(source);
      if (source.type === 'Buffer' && Array.isArray(source.data)) return new Buffer(source.data);
    }
    const expected = 'of type string or an instance of Buffer, ArrayBuffer, or Array or an Array-like Object';
    throw errors().invalidType('first argument', expected, source);
  }

  static alloc(size, filler, encoding) {
    if (typeof size !== 'number') errors().checkType(size, 'size', 'number');
    if (!(size >= 0 && size <= MAX_LENGTH)) throw errors().outOfRange('size', `>= 0 && <= ${MAX_LENGTH}`, size);
    return filler === undefined ? new Buffer(size) : new Buffer(size).fill(filler, encoding);
  }

  static allocUnsafe(size) {
    return Buffer.alloc(size);
  }

  static isBuffer(value) {
    return value instanceof Buffer;
  }

  static isEncoding(name) {
    return typeof name === 'string' && findEncoding(name) !== undefined;
  }

  static byteLength(value, encoding) {
    if (typeof value === 'string') return binding.byteLength(value, findEncoding(encoding) ?? 'utf8');
    if (ArrayBuffer.isView(value) || isArrayBuffer(value)) return value.byteLength;
    throw errors().invalidType('string', 'of type string or an instance of Buffer or ArrayBuffer', value);
  }

  static compare(left, right) {
    return binding.compare(checkBytes(left, 'buf1'), checkBytes(right, 'buf2'));
  }

  static concat(list, length) {
    if (!Array.isArray(list)) throw errors().invalidType('list', 'an instance of Array', list);
    const total = list.reduce((sum, part, i) => sum + checkBytes(part, `list[${i}]`).length, 0);
    const whole = Buffer.alloc(list.length === 0 ? 0 : checkIndex(length ?? total, 'length'));
    let offset = 0;
    for (const part of list) {
      const fitting = offset + part.length > whole.length ? part.subarray(0, whole.length - offset) : part;
      whole.set(fitting, offset);
      offset += fitting.length;
    }
    return whole;
  }

  toString(encoding, start = 0, end = this.length) {
    const isWhole = start === 0 && end === this.length;
    return binding.decode(isWhole ? this : this.subarray(Math.max(start, 0), Math.max(end, 0)), encodingNamed(encoding));
  }

  toJSON() {
    return { type: 'Buffer', data: Array.from(this) };
  }

  equals(other) {
    return binding.compare(this, checkBytes(other, 'otherBuffer')) === 0;
  }

  compare(target, targetStart = 0, targetEnd = target?.length, start = 0, end = this.length) {
    checkBytes(target, 'target');
    const other = target.subarray(checkIndex(targetStart, 'targetStart'), checkIndex(targetEnd, 'targetEnd', target.length));
    return binding.compare(this.subarray(checkIndex(start, 'sourceStart'), checkIndex(end, 'sourceEnd', this.length)), other);
  }

  /** Shares its memory, unlike the method of Uint8Array. */
  slice(start, end) {
    return this.subarray(start, end);
  }

  copy(target, targetStart = 0, start = 0, end = this.length) {
    targetStart = checkIndex(Math.floor(targetStart) || 0, 'targetStart', Infinity);
    start = checkIndex(Math.floor(start) || 0, 'sourceStart', this.length);
    end = checkIndex(Math.min(Math.floor(end) || 0, this.length), 'sourceEnd');
    const part = this.subarray(start, end).subarray(0, Math.max(checkBytes(target, 'target').length - targetStart, 0));
    if (part.length > 0) target.set(part, targetStart);
    return part.length;
  }

  /** `write(text[, offset[, length]][, encoding])` */
  write(text, ...rest) {
    const encoding = encodingNamed(typeof rest.at(-1) === 'string' ? rest.pop() : undefined);
    const [offset = 0, length = this.length] = rest;
    checkIndex(offset, 'offset', this.length);
    checkIndex(length, 'length', this.length);
    if (typeof text !== 'string') errors().checkType(text, 'string', 'string');
    const bytes = encode(text, encoding);
    let count = Math.min(bytes.length, length, this.length - offset);
    // No part of a character is written.
    if (encoding === 'utf16le') count -= count % 2;
    while (encoding === 'utf8' && (bytes[count] & 0xc0) === 0x80) count--;
    return bytes.copy(this, offset, 0, count);
  }

  /** `fill(value[, start[, end]][, encoding])` */
  fill(value, ...rest) {
    const pattern = patternOf(value, typeof rest.at(-1) === 'string' ? rest.pop() : undefined);
    if (rest[0] !== undefined) checkIndex(rest[0], 'offset');
    if (rest[1] !== undefined) checkIndex(rest[1], 'end', this.length);
    if (pattern.length === 0 && value !== '') throw errors().invalidValue('value', value);
    if (pattern.length <= 1) return super.fill(pattern[0], ...rest);
    const part = this.subarray(...rest);
    part.set(pattern.subarray(0, part.length));
    for (let filled = pattern.length; filled < part.length; filled *= 2) part.copyWithin(filled, 0, filled);
    return this;
  }

  indexOf(value, from, encoding) {
    return search(this, value, from, encoding, false);
  }

  lastIndexOf(value, from, encoding) {
    return search(this, value, from, encoding, true);
  }

  includes(value, from, encoding) {
    return this.indexOf(value, from, encoding) >= 0;
  }

  [Symbol.for('nodejs.util.inspect.custom')]() {
    const shown = this.toString('hex', 0, INSPECT_MAX_BYTES).match(/../g) ?? [];
    const left = this.length - shown.length;
    return `<Buffer ${shown.join(' ')}${left > 0 ? ` ... ${left} more byte${left > 1 ? 's' : ''}` : ''}>`;
  }
}

function viewAt(bytes, offset, size) {
  errors().checkType(offset, 'offset', 'number');
  if (!Number.isInteger(offset)) throw errors().outOfRange('offset', 'an integer', offset);
  if (bytes.length < size) throw outOfBounds();
  if (offset < 0 || offset + size > bytes.length) {
    throw errors().outOfRange('offset', `>= 0 and <= ${bytes.length - size}`, offset);
  }
  return new DataView(bytes.buffer, bytes.byteOffset + offset, size);
}

// `readUInt8`, `writeDoubleBE` and the rest, each over the method of DataView for its type.
for (const [name, type, size] of [
  ['UInt8', 'Uint8', 1], ['UInt16', 'Uint16', 2], ['UInt32', 'Uint32', 4], ['BigUInt64', 'BigUint64', 8],
  ['Int8', 'Int8', 1], ['Int16', 'Int16', 2], ['Int32', 'Int32', 4], ['BigInt64', 'BigInt64', 8],
  ['Float', 'Float32', 4], ['Double', 'Float64', 8],
]) {
  for (const order of size === 1 ? [''] : ['LE', 'BE']) {
    Buffer.prototype[`read${name}${order}`] = function (offset = 0) {
      return viewAt(this, offset, size)[`get${type}`](0, order === 'LE');
    };
    Buffer.prototype[`write${name}${order}`] = function (value, offset = 0) {
      if (name.includes('Int')) {
        const span = 1n << BigInt(8 * size);
        const least = name.includes('UInt') ? 0n : -span / 2n;
        const most = least + span - 1n;
        if (value < least || value > most) throw errors().outOfRange('value', `>= ${least} and <= ${most}`, value);
      }
      viewAt(this, offset, size)[`set${type}`](0, value, order === 'LE');
      return offset + size;
    };
  }
}

module.exports = {
  Buffer,
  get Blob() { return require('internal/fetch/blob').Blob; },
  get File() { return require('internal/fetch/blob').File; },
};
