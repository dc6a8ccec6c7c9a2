const { isDeepStrictEqual } = require('node:util');

const attempt = (label, action) => {
  try {
    console.log(label, action());
  } catch (error) {
    console.log(label, error.name, error.code);
  }
};

const sparse = Object.assign([1, , 3], { note: 'kept', length: 5 });
for (const value of [
  undefined, null, -0, NaN, 2n ** 80n, '', 'null', '你好 \ud800', [null, undefined, [[]]], sparse, { a: { b: null } },
  new Date(5), /a\/b/giu, new Map([[[1], [2, [3]]]]), new Set([1, {}]), Object(1), Object('s'), Object(1n), Object(false),
  Float64Array.of(1.5), BigInt64Array.of(-1n), new ArrayBuffer(0), new DataView(new ArrayBuffer(8), 2, 3),
  JSON.parse('{"__proto__": {"x": 1}, "toString": 2}'),
]) {
  const copy = structuredClone(value);
  if (!isDeepStrictEqual(copy, value) || (Object(value) === value && copy === value)) console.log('differs', value, copy);
}

const bytes = new ArrayBuffer(8);
const graph = { first: new Uint8Array(bytes, 1, 2), second: new Uint16Array(bytes), map: new Map() };
graph.self = graph;
graph.again = graph.first;
graph.map.set(graph, graph.second);
const copy = structuredClone(graph);
console.log(copy.self === copy, copy.again === copy.first, copy.first.buffer === copy.second.buffer, copy.map.get(copy) === copy.second);

class Point {
  x = 1;
  get y() { return 2; }
}
attempt('class', () => structuredClone(new Point()));
attempt('getters', () => structuredClone({ get a() { delete this.b; return 1; }, b: 2, [Symbol()]: 3 }));
attempt('buffer', () => structuredClone(Buffer.alloc(2, 7)));
attempt('error', () => {
  const error = Object.assign(new RangeError('far', { cause: [1] }), { extra: 1 });
  const clone = structuredClone(error);
  return [clone instanceof RangeError, clone.message, clone.cause, clone.extra, clone.stack === error.stack];
});
attempt('resizable', () => structuredClone(new ArrayBuffer(1, { maxByteLength: 9 })).maxByteLength);
attempt('shared', () => {
  const shared = new Int32Array(new SharedArrayBuffer(4));
  structuredClone(shared)[0] = 7;
  return shared[0];
});
for (const bad of [() => {}, Symbol(), new WeakMap(), Promise.resolve(), new Proxy({}, {}), [{ f() {} }]]) {
  attempt('refused', () => structuredClone(bad));
}

const moved = Uint8Array.of(1, 2);
attempt('kept on failure', () => structuredClone([moved, Symbol()], { transfer: [moved.buffer] }));
attempt('twice', () => structuredClone(moved, { transfer: [moved.buffer, moved.buffer] }));
attempt('transfer', () => [structuredClone(moved, { transfer: [moved.buffer] }), moved.length]);
attempt('detached', () => structuredClone(moved.buffer));
attempt('not transferable', () => structuredClone(1, { transfer: [{}] }));
attempt('no list', () => structuredClone(1, { transfer: 1 }));
attempt('nothing', () => structuredClone());
