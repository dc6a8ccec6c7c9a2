// The code of each argument error, and the small functions on which packages depend.
const child = require('node:child_process');
const fs = require('node:fs');
const { createRequire, isBuiltin } = require('node:module');
const path = require('node:path');
const timers = require('node:timers/promises');
const util = require('node:util');
const { Worker, receiveMessageOnPort } = require('node:worker_threads');

const cells = new Int32Array(new SharedArrayBuffer(4));
function Base() {}
function Derived() {}

const calls = [
  () => [process.version[0], process.version.slice(1) === process.versions.node],
  () => [0, 1, 2, -1, 1.5, '1', undefined].some(require('node:tty').isatty),
  () => [__filename, __dirname, Buffer.from('/'), 'absent', `${__filename}/x`, '', 'a\0', 1, null].map((it) => fs.existsSync(it)).join(),
  () => [util.inherits(Derived, Base), new Derived() instanceof Base, Derived.super_, new Derived().constructor],
  () => util.inherits(Derived),
  () => util.inherits(Derived, () => {}),
  () => util.promisify(1),
  () => util.promisify(Object.assign(() => {}, { [util.promisify.custom]: 1 })),
  () => util.promisify(Object.assign(() => {}, { extra: 1 })).extra,
  () => ((once) => util.promisify(once) === once)(util.promisify(Base)),
  () => fs.readFileSync({}),
  () => fs.readFileSync('a\0'),
  () => fs.readFileSync(__filename, 1),
  () => fs.readFileSync(__filename, 'klingon'),
  () => fs.readFileSync(__filename, { flag: 'z' }),
  () => fs.readFileSync({ href: 'http://a/', protocol: 'http:' }),
  () => fs.readFileSync({ href: `file://${encodeURI(__filename)}`, protocol: 'file:', hostname: '', pathname: __filename }).length > 0,
  () => fs.readFile(__filename),
  () => fs.readFile(__filename, { signal: 1 }, Base),
  () => fs.writeFileSync('never', 1),
  () => fs.writeFileSync('never', '', { mode: 'rw' }),
  () => fs.writeFileSync('never', '', { mode: -1 }),
  () => fs.writeFileSync('never', '', { flush: 1 }),
  () => path.join('a', 1),
  () => path.normalize(1),
  () => path.parse(null),
  () => path.basename('a', 1),
  () => path.format('a'),
  () => path.format({ dir: null, root: null, name: 'a', ext: 'b' }),
  () => setTimeout('code'),
  () => setImmediate(),
  () => queueMicrotask(1),
  () => timers.setTimeout(1, 1, 1),
  () => timers.setTimeout(1, 1, []),
  () => timers.setImmediate(1, { ref: 1 }),
  () => process.nextTick(1),
  () => process.hrtime(1),
  () => process.hrtime([1]),
  () => process.exit('soon'),
  () => process.exit(1.5),
  () => process.stdout.write(1),
  () => process.stdout.write(null),
  () => process.stdout.write('a', 'klingon'),
  () => process.emitWarning(1),
  () => process.emitWarning('a', 1),
  () => process.emitWarning('a', 'Type', 1),
  () => process.on('SIGKILL', Base),
  () => require(1),
  () => require(''),
  () => require('./arguments.cjs?query'),
  () => [require.resolve('fs'), require.resolve('node:fs'), isBuiltin(1)],
  () => require.resolve('./worker.mjs', { paths: ['/absent', `${__dirname}/parts`] }).slice(__dirname.length),
  () => require.resolve('./arguments.cjs', { paths: [] }),
  () => require.resolve('./a', { paths: 1 }),
  () => createRequire('relative.js'),
  () => createRequire(`${__dirname}/`).resolve('./arguments.cjs') === __filename,
  () => child.spawn(),
  () => child.spawn(''),
  () => child.spawn('true', 'a'),
  () => child.spawn('true', [], 1),
  () => child.spawn('true', ['a\0']),
  () => child.spawn('true', { env: { A: '\0' } }),
  () => child.spawn('true', { cwd: 1 }),
  () => child.spawn('true', { shell: 1 }),
  () => child.spawn('true', { detached: 1 }),
  () => child.spawn('true', { stdio: 'loud' }),
  () => child.spawn('true', { stdio: ['loud'] }),
  () => child.spawn('true', { timeout: -1 }),
  () => child.spawn('true', { killSignal: 'SIGNONE' }),
  () => child.spawn('true', { signal: {} }),
  () => child.spawn('true', ['a'.repeat(4e6)]),
  () => child.exec(1),
  () => child.exec('true', { maxBuffer: -1 }),
  () => child.execFile('true', [], {}, 1),
  () => child.spawnSync('true', { input: 1 }),
  () => new Worker(1),
  () => new Worker('bare.js'),
  () => new Worker('file:///a.js'),
  () => new Worker('./a.js', { env: 1 }),
  () => new Worker('./a.js', { argv: 1 }),
  () => new Worker('./a.js', { workerData: Base }),
  () => new MessagePort(),
  () => receiveMessageOnPort({}),
  () => Atomics.wait(new Int32Array(1), 0, 0, 0),
  () => Atomics.wait(new Uint8Array(cells.buffer), 0, 0, 0),
  () => Atomics.wait(cells, 1, 0, 0),
  () => Atomics.wait(cells, '0', 0, -1),
  () => Atomics.notify(new Int32Array(1), 0),
];

(async () => {
  for (const call of calls) {
    const outcome = await (async () => call())().catch((error) => `${error.name} ${error.code}`);
    console.log(String(call).slice(6, 80), '=>', outcome);
  }
  process.on('warning', ({ name, code, detail }) => console.log(name, code, detail));
  process.stderr.write = () => true;
  process.emitWarning('careful', { type: 'Mine', code: 'C', detail: 'more' });
})();
