const { inspect } = require('util');
const { log } = console;
const bare = (error) => Object.assign(error, { stack: `${error.name}: ${error.message}` });

log(1, -0, 1.5, NaN, 10n, true, null, undefined, Symbol('s'), 'text', '中文 😀');
log([-0, 'a', "it's", `'"`, `'"\``, 'tab\t\x1b\x7f\\', '\ud800', Symbol.iterator]);
log({}, [], { a: 1, 'b-c': 2, 3: 4, [Symbol('k')]: 5, $: 6, ['__proto__']: 7 });
log({ a: { b: { c: { d: 1 } } } }, [[[[1]]]], { a: { b: { c: {}, d: [], e: new Map([[1, 2]]) } } });
log([1, , , 4], new Array(5), Object.assign([1], { extra: true }), Object.assign([], { 4e9: 1 }));
log(Array.from({ length: 120 }, (_, i) => i * i));
log('the quick brown fox jumps over the lazy dog and then 跑过了 田野'.split(' '));
log({ text: `${'long line '.repeat(6)}\n${'another '.repeat(6)}`, list: [{ id: 1, name: 'x'.repeat(70) }] });
log(new Map([['k', { v: 1 }], [{}, new Set([1, 'a'])]]), new Set(), new Map(), new WeakMap(), new WeakSet());
log(new Date(0), new Date(NaN), /a\/b/gi, new Number(-0), new String('ab'), new Boolean(true), Object(1n));
log(function named() {}, () => {}, async function a() {}, function* g() {}, async function* h() {}, log.name);

class Point { x = 1; static origin = 0; }
class Pixel extends Point {}
class Registry extends Map {}
class Stack extends Array {}
log(Point, Pixel, class {}, new Pixel(), new Registry([[1, 2]]), Stack.of(1, 2), Point.prototype);
log(Object.create(null), Object.assign(Object.create(null), { a: 1 }), Object.create({}), Math, JSON);
log({ get a() { return 1; }, set b(_) {}, get c() { return 1; }, set c(_) {} }, { [Symbol.toStringTag]: 'T' });
log(new Uint8Array(3), new Float64Array([0.5, -0]), new BigInt64Array(1), new ArrayBuffer(2), new Int8Array(0));
log(new DataView(new ArrayBuffer(1)), (function () { return arguments; })(1, 'a'), (function* () {})(), [].values());
log(new Proxy({ a: 1 }, { ownKeys: () => log('a trap ran') }), new WeakRef(Point.prototype));
const rejected = Promise.reject(3);
rejected.catch(() => {});
log(Promise.resolve({ a: 1 }), new Promise(() => {}), rejected);

const cycle = { name: 'outer', inner: { list: [] } };
cycle.inner.list.push(cycle, cycle.inner);
log(cycle);

class NetworkError extends Error {}
log(bare(new TypeError('bad')), bare(new NetworkError('down')), [Object.assign(bare(new Error('x')), { code: 'E' })]);
log(bare(new Error('outer', { cause: bare(new RangeError('inner')) })), bare(new AggregateError([1], 'all')));
log({ error: Object.assign(new Error('framed'), { stack: 'Error: framed\n    at f (file.js:1:1)', code: 1 }) });
log(inspect(new Error('real')).split('\n')[0], /\n {4}at .*values\.cjs:\d+/.test(inspect(new Error('real'))));

log({ own: { [inspect.custom]: (depth) => `depth ${depth}\nsecond` }, other: { [inspect.custom]: () => ({ a: 1 }) } });
log(inspect({ b: [1, 'two', null], a: new Date(0) }, { colors: true, sorted: true }).replaceAll('\x1b', '^'));
log(inspect({ a: { b: { c: { d: { e: 1 } } } } }, { depth: null }), inspect({ a: [1] }, { compact: false }));
log(inspect([1, 2, 3], { maxArrayLength: 1 }), inspect('abcdef', { maxStringLength: 2 }), inspect({ a: {} }, false, 0));
