// The `crypto` module and global, of which there are only the random values.

const { bytesOf, present } = require('internal/web');

const errors = () => require('internal/errors');
/** The standard's limit for `getRandomValues`. */
const QUOTA = 65536;
const MOST_BYTES = 2 ** 31 - 1;
/** `randomInt` draws this many values, in six bytes. */
const DRAWS = 2 ** 48;

function fill(bytes) {
  for (let done = 0; done < bytes.length; ) {
    const piece = new Uint8Array(binding.random(bytes.length - done));
    bytes.set(piece, done);
    done += piece.length;
  }
  return bytes;
}

function getRandomValues(array) {
  if (arguments.length === 0) throw errors().missingArguments('typedArray');
  if (!ArrayBuffer.isView(array) || !/^(Big)?(Int|Uint)/.test(array[Symbol.toStringTag])) {
    throw new DOMException('The data argument must be an integer-type TypedArray', 'TypeMismatchError');
  }
  if (array.byteLength > QUOTA) throw new DOMException('The requested length exceeds 65,536 bytes', 'QuotaExceededError');
  fill(bytesOf(array));
  return array;
}

function randomUUID(options) {
  if (options !== undefined) errors().checkType(options, 'options', 'object');
  const bytes = new Uint8Array(binding.random(16));
  // The version and the variant.
  bytes[6] = 0x40 | (bytes[6] & 0x0f);
  bytes[8] = 0x80 | (bytes[8] & 0x3f);
  const hex = bytes.reduce((text, byte) => text + (0x100 + byte).toString(16).slice(1), '');
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`;
}

function checkSize(size, name, most) {
  errors().checkType(size, name, 'number');
  if (!(size >= 0 && size <= most)) throw errors().outOfRange(name, `>= 0 && <= ${most}`, size);
  return Math.floor(size);
}

/** Gives the result, or hands it to the callback if there is one. */
function deliver(result, callback) {
  if (callback === undefined) return result;
  errors().checkType(callback, 'callback', 'function');
  return void setImmediate(callback, null, result);
}

function randomBytes(size, callback) {
  return deliver(fill(require('buffer').Buffer.alloc(checkSize(size, 'size', MOST_BYTES))), callback);
}

/** The offset and the size count the array's elements. */
function randomFillSync(target, offset = 0, size = undefined) {
  const bytes = bytesOf(target);
  if (!bytes) throw errors().invalidType('buf', 'an instance of ArrayBuffer or ArrayBufferView', target);
  const width = target.BYTES_PER_ELEMENT ?? 1;
  const start = checkSize(offset, 'offset', bytes.length / width) * width;
  const end = size === undefined ? bytes.length : start + checkSize(size, 'size', (bytes.length - start) / width) * width;
  fill(bytes.subarray(start, end));
  return target;
}

/** `randomInt([min, ]max[, callback])` */
function randomInt(min, max, callback) {
  if (max === undefined || typeof max === 'function') [min, max, callback] = [0, min, max];
  for (const [name, value] of Object.entries({ min, max })) {
    if (!Number.isSafeInteger(value)) throw errors().invalidType(name, 'a safe integer', value);
  }
  const span = max - min;
  if (span <= 0) throw errors().outOfRange('max', `greater than the value of "min" (${min})`, max);
  if (span >= DRAWS) throw errors().outOfRange('max - min', `<= ${DRAWS - 1}`, span);
  for (;;) {
    const draw = new Uint8Array(binding.random(6)).reduce((sum, byte) => sum * 256 + byte, 0);
    // The draws beyond the last whole span would favour low numbers.
    if (draw < DRAWS - (DRAWS % span)) return deliver(min + (draw % span), callback);
  }
}

class Crypto {}
Object.assign(Crypto.prototype, { getRandomValues, randomUUID });
present(Crypto);

module.exports = { getRandomValues, randomBytes, randomFillSync, randomInt, randomUUID, webcrypto: new Crypto() };
