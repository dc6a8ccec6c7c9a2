import { once } from 'node:events';
import { Worker, isMainThread, parentPort, setEnvironmentData, threadId, workerData } from 'node:worker_threads';

console.log(isMainThread, threadId, parentPort, workerData);

const start = (source, options) =>
  new Worker(`const threads = require('node:worker_threads'), { parentPort, workerData } = threads; ${source}`, { eval: true, ...options });

/** Prints all that a worker says until it ends. */
async function follow(label, worker, describe = (error) => error.code) {
  const events = [];
  worker.on('message', (value) => events.push(value));
  worker.on('error', (error) => events.push(describe(error)));
  const code = await new Promise((resolve) => worker.on('exit', resolve));
  console.log(label, events, code, worker.threadId);
}

setEnvironmentData('colour', { name: 'green' });
process.env.INHERITED = 'yes';
const first = start(
  `parentPort.postMessage([threads.isMainThread, threads.threadId, workerData, process.argv.slice(2)]);
   parentPort.postMessage([process.env.INHERITED, threads.getEnvironmentData('colour')]);
   process.env.INHERITED = 'changed';`,
  { workerData: new Set([1n]), argv: ['a b', 2] },
);
first.on('online', () => console.log('online', first.threadId));
await follow('data', first);
console.log(process.env.INHERITED, await first.terminate());

await follow('env', start('parentPort.postMessage({ ...process.env })', { env: { ONLY: 1 } }));
await follow('exit', start("process.on('exit', (code) => parentPort.postMessage(code)); process.exit(3); parentPort.postMessage('no')"));
await follow(
  'throw',
  start("setTimeout(() => { throw Object.assign(new TypeError('bad', { cause: 1 }), { code: 'E_MINE', list: [2] }); })"),
  (error) => [error instanceof TypeError, error.message, error.code, error.list[0], error.cause, error.stack.includes('bad')],
);
await follow('rejection', start("class Mine extends Error { name = 'Mine' }; Promise.reject(new Mine('no'))"), String);
await follow('getter', start("throw Object.defineProperty(new Error('kept'), 'lazy', { get() { throw 1; } })"), (error) => error.message);
await follow('value', start('throw { plain: 1 }'), (value) => value);
await follow('syntax', start('let = = 1'), (error) => error.name);
await follow('handled', start("process.on('uncaughtException', () => parentPort.postMessage('caught')); null.a"));
await follow('missing', new Worker('./no such file.js'));
await follow('module', new Worker(`${import.meta.dirname}/parts/worker.mjs`));
await follow('unsettled', new Worker(`${import.meta.dirname}/parts/unsettled.mjs`));
await follow('heap', start('for (const all = []; ; ) all.push(Array(1e4).fill(1))', { resourceLimits: { maxOldGenerationSizeMb: 16 } }));

for (const busy of [
  'for (;;) try { for (;;); } finally { continue; }',
  'for (;;) try { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); } catch {}',
  "parentPort.on('message', () => {})",
  "new threads.Worker('for (;;);', { eval: true })",
]) {
  const worker = start(`parentPort.postMessage('ready'); ${busy}`);
  await once(worker, 'message');
  console.log('terminated', await worker.terminate());
}

{
  const { port1, port2 } = new MessageChannel();
  const bytes = Uint8Array.of(1, 2, 3);
  const echo = start("workerData.on('message', (bytes) => workerData.postMessage(bytes.reverse(), [bytes.buffer]))", {
    workerData: port2,
    transferList: [port2],
  });
  port1.postMessage(bytes, [bytes.buffer]);
  console.log(bytes.length, await once(port1, 'message'));
  port1.close();
  await follow('closed', echo);
}

{
  let next = 0;
  const counter = start('for (let i = 0; i < 2500; i++) parentPort.postMessage(i)');
  counter.on('message', (number) => (next += number === next));
  await once(counter, 'exit');
  console.log('in order', next);
}

{
  // Two workers add to a plain counter under a lock that is made of wait and notify.
  const cells = new Int32Array(new SharedArrayBuffer(12), 4);
  const adding = `for (let i = 0; i < 2000; i++) {
    while (Atomics.compareExchange(workerData, 0, 0, 1) !== 0) Atomics.wait(workerData, 0, 1);
    workerData[1]++;
    Atomics.store(workerData, 0, 0);
    Atomics.notify(workerData, 0, 1);
  }`;
  await Promise.all([1, 2].map(() => once(start(adding, { workerData: cells }), 'exit')));
  console.log(cells[1], Buffer.from(cells.buffer, 7, 4).toString('hex'));
  console.log(Atomics.wait(cells, 0, 0, 1), Atomics.wait(cells, 1, 0), Atomics.notify(cells, 0));

  const wide = new BigInt64Array(new SharedArrayBuffer(16)).fill(-1n);
  const sleeper = start('parentPort.postMessage(Atomics.wait(workerData, 1, -1n))', { workerData: wide });
  while (Atomics.notify(wide, 0) + Atomics.notify(wide, 1, 0) + Atomics.notify(wide, 1) === 0) Atomics.wait(cells, 0, 0, 1);
  await follow('woken', sleeper);
}

{
  // The second message arrives while there is no listener.
  const sent = new Int32Array(new SharedArrayBuffer(4));
  const twice = "parentPort.postMessage(1); parentPort.postMessage(2); Atomics.store(workerData, 0, 1); parentPort.on('message', Object)";
  const worker = start(twice, { workerData: sent });
  const first = await once(worker, 'message');
  do await new Promise(setImmediate);
  while (Atomics.load(sent, 0) === 0);
  await new Promise(setImmediate);
  console.log('kept', first, await once(worker, 'message'));
  await worker.terminate();
}

{
  const idle = start("parentPort.on('message', (value) => parentPort.postMessage(value))");
  idle.unref();
  idle.postMessage('a listener keeps the program alive');
  console.log(await once(idle, 'message'));
}

start('setInterval(() => {}, 1000)').on('message', Object).unref();
