// The part of `util` that the other modules are made of, with `promisify` and `inherits`.

const { checkType, invalidType } = require('internal/errors');
const { format } = require('internal/format');
const { inspect } = require('internal/inspect');

function promisify(original) {
  checkType(original, 'original', 'function');
  const custom = original[promisify.custom];
  if (custom) {
    checkType(custom, 'util.promisify.custom', 'function');
    return Object.defineProperty(custom, promisify.custom, { value: custom, configurable: true });
  }
  function promised(...values) {
    return new Promise((resolve, reject) => {
      original.call(this, ...values, (error, result) => (error ? reject(error) : resolve(result)));
    });
  }
  Object.setPrototypeOf(promised, Object.getPrototypeOf(original));
  Object.defineProperties(promised, Object.getOwnPropertyDescriptors(original));
  return Object.defineProperty(promised, promisify.custom, { value: promised, configurable: true });
}
promisify.custom = Symbol.for('nodejs.util.promisify.custom');

function inherits(ctor, superCtor) {
  if (ctor === undefined || ctor === null) throw invalidType('ctor', 'of type function', ctor);
  if (superCtor === undefined || superCtor === null) throw invalidType('superCtor', 'of type function', superCtor);
  if (superCtor.prototype === undefined) throw invalidType('superCtor.prototype', 'of type object', undefined);
  Object.defineProperty(ctor, 'super_', { value: superCtor, writable: true, configurable: true });
  Object.setPrototypeOf(ctor.prototype, superCtor.prototype);
}

module.exports = {
  get TextDecoder() { return globalThis.TextDecoder; },
  get TextEncoder() { return globalThis.TextEncoder; },
  format: (...values) => format(values),
  inherits,
  inspect,
  isDeepStrictEqual: (left, right) => require('internal/assert/equality').isDeepEqual(left, right, true),
  promisify,
};
