// The arguments of `Atomics.wait` and `Atomics.notify`.

const { load } = Atomics;
const typeOf = Object.getOwnPropertyDescriptor(Object.getPrototypeOf(Int32Array.prototype), Symbol.toStringTag).get;

function checkArray(array) {
  const type = typeOf.call(array);
  if (type === 'Int32Array' || type === 'BigInt64Array') return globalThis[type];
  throw new TypeError('The array must be an Int32Array or a BigInt64Array');
}

function offsetOf(array, given) {
  const index = Math.trunc(+given) || 0;
  // It throws for an index that is out of range.
  load(array, index);
  return array.byteOffset + index * array.BYTES_PER_ELEMENT;
}

const isShared = (array) => array.buffer instanceof SharedArrayBuffer;

exports.wait = (array, index, value, timeout) => {
  const Type = checkArray(array);
  if (!isShared(array)) throw new TypeError('Atomics.wait needs an array on a SharedArrayBuffer');
  const offset = offsetOf(array, index);
  const expected = [...new Uint8Array(Type.of(value).buffer)];
  return binding.wait(array.buffer, offset, expected, Math.max(+timeout, 0));
};

exports.notify = (array, index, count = Infinity) => {
  checkArray(array);
  const offset = offsetOf(array, index);
  const most = +count;
  return isShared(array) ? binding.notify(array.buffer, offset, most) : 0;
};
