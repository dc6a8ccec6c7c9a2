const assert = require('node:assert');
const { isDeepStrictEqual } = require('util');
const { log } = console;
const tell = (error) => log(`${error.name} ${error.code} ${error.operator} ${error.generatedMessage}: ${error.message}`);
const throwing = (value) => () => { throw value; };
const range = (length) => Array.from({ length }, (_, i) => i);
const ring = (value) => { const node = { value }; node.next = node; return node; };
const isDeepEqual = (left, right) => { try { return !assert.deepEqual(left, right); } catch { return false; } };

for (const [left, right] of [
  [1, '1'], [NaN, NaN], [0, -0], [null, undefined], [{ a: 1 }, { a: '1' }], [[1, , 3], [1, undefined, 3]], [[], {}],
  [{ a: undefined }, { b: undefined }], [Object.create(null), {}], [new Date(1), new Date(1)], [new Date(1), new Date(2)],
  [/a/g, /a/i], [new Error('a'), new Error('a')], [new Error('a'), new TypeError('a')], [Object(1), Object(2)],
  [new Set([1, { a: 1 }]), new Set([{ a: 1 }, 1])], [new Set([1]), new Set(['1'])], [new Set([{}, {}]), new Set([{}, []])],
  [new Map([[{}, 1], [{}, 2]]), new Map([[{}, 2], [{}, 1]])], [new Map([[1, {}]]), new Map([[1, { a: 1 }]])],
  [Buffer.from('a'), Uint8Array.of(97)], [Float32Array.of(0), Float32Array.of(-0)], [new ArrayBuffer(1), new ArrayBuffer(2)],
  [{ [Symbol.for('s')]: 1 }, { [Symbol.for('s')]: 2 }], [ring(1), ring(1)], [ring(1), ring(2)], [() => {}, () => {}],
  [new Proxy([1], {}), [1]],
]) log(isDeepEqual(left, right), isDeepStrictEqual(left, right));

for (const action of [
  () => assert(true), () => assert(0, 'own words'), () => assert(), () => assert.ok(0, new RangeError('own error')),
  () => assert.equal({ a: 1 }, 2), () => assert.notEqual(1, '1'), () => assert.equal(1),
  () => assert.strictEqual(1, 2), () => assert.strictEqual('hello world', 'hello there'), () => assert.strictEqual(0, -0),
  () => assert.strictEqual({}, {}), () => assert.strictEqual({ a: 1 }, { a: 2 }), () => assert.strictEqual({}, 1),
  () => assert.notStrictEqual(1, 1), () => assert.notStrictEqual('abcdefgh', 'abcdefgh'),
  () => assert.deepStrictEqual({ a: 1, b: 2 }, { b: 3, a: 1 }), () => assert.deepStrictEqual([1, 2, 3], [1, 2]),
  () => assert.deepStrictEqual([1, 2], [1, 2, 3, 4]), () => assert.deepStrictEqual([1, 2, 3], [4, 5, 6]),
  () => assert.deepStrictEqual(range(20), range(20).with(10, 'x')), () => assert.deepStrictEqual(new Error('a'), new Error('b')),
  () => assert.deepEqual({ a: 1 }, { a: 2 }), () => assert.notDeepEqual(1, '1'), () => assert.notDeepStrictEqual([1], [1]),
  () => assert.strict.equal(1, '1'), () => require('assert/strict').deepEqual([1], ['1']),
  () => assert.fail(), () => assert.fail('why'), () => assert.ifError(null), () => assert.ifError(new Error('x')),
  () => assert.match('a', /b/), () => assert.doesNotMatch('a', /a/), () => assert.match(1, /b/), () => assert.match('a', 'b'),
  () => assert.throws(() => {}), () => assert.throws(() => {}, TypeError, 'why'), () => assert.throws(1),
  () => assert.throws(throwing(new TypeError('x')), { name: 'TypeError', message: /^x$/ }),
  () => assert.throws(throwing(new Error('x')), TypeError), () => assert.throws(throwing(new Error('x')), /y/),
  () => assert.throws(throwing(new Error('x')), { message: 'y', name: 'Error' }),
  () => assert.throws(throwing(new Error('x')), () => false), () => assert.throws(throwing(new Error('x')), 'x'),
  () => assert.doesNotThrow(throwing(new Error('x'))), () => assert.doesNotThrow(throwing(new Error('x')), TypeError),
]) {
  try {
    action();
    log('passed');
  } catch (error) {
    tell(error);
  }
}

try {
  assert.equal(1, 2);
} catch (error) {
  const [title, frame] = error.stack.split('\n');
  log({ ...error }, error instanceof assert.AssertionError, title, frame.includes('assert.cjs'));
}

(async () => {
  log(await assert.rejects(Promise.reject(new TypeError('x')), TypeError), await assert.doesNotReject(async () => {}));
  await assert.rejects(async () => {}).catch(tell);
  await assert.rejects(() => 1).catch(tell);
  await assert.doesNotReject(Promise.reject(new Error('x'))).catch(tell);
})();
