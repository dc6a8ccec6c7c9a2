// What the classes of the web platform share.

const CUSTOM_INSPECT = Symbol.for('nodejs.util.inspect.custom');

/** Given to a constructor that scripts may not call, or to have one leave the object for us to fill. */
const PERMIT = Symbol('permit');

function checkPermit(permit) {
  if (permit !== PERMIT) throw require('internal/errors').coded(TypeError, 'ERR_ILLEGAL_CONSTRUCTOR', 'Illegal constructor');
}

/** Names a class for `toString`, and has `inspect` show the listed properties, or what a function makes of it. */
function present(Class, shown = []) {
  const show = function (depth, options, inspect) {
    if (depth < 0) return `[${Class.name}]`;
    const facts = Array.isArray(shown) ? Object.fromEntries(shown.map((name) => [name, this[name]])) : shown(this);
    return `${this.constructor.name} ${inspect(facts, { ...options, depth })}`;
  };
  Object.defineProperties(Class.prototype, {
    [Symbol.toStringTag]: { value: Class.name, configurable: true },
    [CUSTOM_INSPECT]: { value: show, writable: true, configurable: true },
  });
}

/** A view of the bytes of a buffer or of any view of one. Undefined for anything else. */
function bytesOf(source) {
  if (source instanceof Uint8Array) return source;
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  return source instanceof ArrayBuffer || source instanceof SharedArrayBuffer ? new Uint8Array(source) : undefined;
}

function concat(pieces) {
  const whole = new Uint8Array(pieces.reduce((sum, piece) => sum + piece.length, 0));
  pieces.reduce((offset, piece) => (whole.set(piece, offset), offset + piece.length), 0);
  return whole;
}

/** A dictionary of options, which may be left out. */
function optionsOf(value, name) {
  if (value === undefined || value === null) return {};
  if (Object(value) !== value) throw require('internal/errors').invalidType(name, 'of type object', value);
  return value;
}

const ignore = () => {};

module.exports = { CUSTOM_INSPECT, PERMIT, bytesOf, checkPermit, concat, ignore, optionsOf, present };
