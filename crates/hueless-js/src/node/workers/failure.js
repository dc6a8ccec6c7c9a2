// A worker's uncaught error on its way to the parent. Unlike a message, it keeps its name and its properties.

const { pack, structuredClone, unpack } = require('internal/workers/clone');
const native = require('internal/workers/native');

/** What cannot be cloned is described. */
function portable(value) {
  try {
    return structuredClone(value);
  } catch {
    return require('util').inspect(value);
  }
}

/** A getter that throws must not cost the parent the whole error. */
function propertyOf(error, key) {
  try {
    return portable(error[key]);
  } catch {
    return undefined;
  }
}

exports.tellParent = (thrown) => {
  if (!(thrown instanceof Error)) return pack({ value: portable(thrown) }, [], native.fail);
  const isShown = (key) => Object.prototype.propertyIsEnumerable.call(thrown, key);
  const keys = new Set(['name', 'message', 'stack', ...Object.getOwnPropertyNames(thrown)]);
  if ('code' in thrown) keys.add('code');
  const properties = [...keys].map((key) => [key, propertyOf(thrown, key), isShown(key)]);
  const Type = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError].find((it) => thrown instanceof it);
  return pack({ value: new (Type ?? Error)(), properties }, [], native.fail);
};

exports.thrownIn = (message) => {
  const { value, properties = [] } = unpack(message).data;
  for (const [key, property, enumerable] of properties) {
    if (value[key] !== property) {
      Object.defineProperty(value, key, { value: property, enumerable, writable: true, configurable: true });
    }
  }
  return value;
};
