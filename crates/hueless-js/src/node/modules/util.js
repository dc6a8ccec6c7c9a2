// The part of `util` that the other modules are made of, and `promisify`.

const { checkType } = require('internal/errors');
const { format } = require('internal/format');
const { inspect } = require('internal/inspect');

function promisify(original) {
  checkType(original, 'original', 'function');
  if (original[promisify.custom]) return original[promisify.custom];
  function promised(...values) {
    return new Promise((resolve, reject) => {
      original.call(this, ...values, (error, result) => (error ? reject(error) : resolve(result)));
    });
  }
  return Object.defineProperty(promised, 'name', { value: original.name });
}
promisify.custom = Symbol.for('nodejs.util.promisify.custom');

module.exports = {
  format: (...values) => format(values),
  inspect,
  isDeepStrictEqual: (left, right) => require('internal/assert/equality').isDeepEqual(left, right, true),
  promisify,
};
