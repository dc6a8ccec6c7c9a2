import { setImmediate } from 'node:timers/promises';

const { log } = console;
const outcome = (promise) => promise.then((value) => ['gave', value], (error) => ['failed', error.code ?? error.message ?? error]);
const all = async (stream) => { const chunks = []; for await (const chunk of stream) chunks.push(chunk); return chunks; };

function counter(strategy) {
  const seen = { pulls: 0 };
  const pull = (controller) => controller.enqueue(seen.pulls++);
  return [new ReadableStream({ pull, cancel: (reason) => (seen.reason = reason?.message ?? reason) }, strategy), seen];
}

{
  log('a source is pulled up to its mark');
  const [stream, seen] = counter({ highWaterMark: 3 });
  await setImmediate();
  const reader = stream.getReader();
  log(seen, await reader.read(), stream.locked, await outcome(stream.cancel()));
  reader.releaseLock();
  log(await outcome(reader.read()), await outcome(reader.closed));
  for await (const value of stream) if (value === 2) break;
  log('reason' in seen, stream.locked, await stream.getReader().read());
}
{
  log('an error discards what waits');
  let controller;
  const reader = new ReadableStream({ start: (given) => (controller = given) }, { highWaterMark: 9, size: (text) => text.length }).getReader();
  controller.enqueue('four');
  log(controller.desiredSize);
  controller.error(new Error('broken'));
  log(controller.desiredSize, await outcome(reader.read()), await outcome(reader.closed), await outcome((async () => controller.close())()));
}
{
  log('both branches get all, and cancel together');
  log(await Promise.all(ReadableStream.from(['a', Promise.resolve('b')]).tee().map(all)));
  const [stream, seen] = counter();
  await Promise.all(stream.tee().map((branch, i) => branch.cancel(i)));
  log(seen.reason);
}
{
  log('a sink takes one chunk at a time');
  const steps = [];
  const write = async (chunk) => { steps.push(`start ${chunk}`); await setImmediate(); steps.push(`end ${chunk}`); };
  const writer = new WritableStream({ write, close: () => steps.push('close') }, { highWaterMark: 2 }).getWriter();
  for (const chunk of [1, 2, 3]) writer.write(chunk);
  log(writer.desiredSize);
  await writer.ready;
  log(writer.desiredSize);
  const closing = writer.close();
  log(await outcome(writer.write(4)), await closing, await writer.closed, steps);
}
{
  log('an abort waits for the write under way');
  const steps = [];
  const write = (_, { signal }) => setImmediate().then(() => steps.push(signal.aborted));
  const writer = new WritableStream({ write, abort: (reason) => steps.push(reason) }).getWriter();
  await setImmediate();
  log(await Promise.all([writer.write(1), writer.write(2), writer.abort('stop'), writer.closed].map(outcome)), steps);
}
{
  log('a pipe passes on failures both ways');
  const [stream, seen] = counter();
  log(await outcome(stream.pipeTo(new WritableStream({ write(chunk) { if (chunk === 3) throw new Error('full'); } }))), seen.reason);
  const broken = new ReadableStream({ pull() { throw new Error('dry'); } });
  log(await outcome(broken.pipeTo(new WritableStream({ abort: (error) => log('aborted', error.message) }))), broken.locked);
  const open = new WritableStream({ write: (chunk) => log(chunk), close: () => log('closed') });
  await ReadableStream.from([1, 2]).pipeTo(open, { preventClose: true });
  await ReadableStream.from([3]).pipeTo(open);
  const controller = new AbortController();
  const [endless, told] = counter();
  const piped = endless.pipeTo(new WritableStream({ write: (chunk) => chunk === 2 && controller.abort('enough') }), { signal: controller.signal });
  log(await outcome(piped), told.reason);
}
{
  log('a transform holds its source back');
  const [stream, seen] = counter();
  const doubled = stream.pipeThrough(new TransformStream({ transform: (n, controller) => (n < 3 ? controller.enqueue(2 * n) : controller.terminate()) }));
  await setImmediate();
  log(seen.pulls < 4, await all(doubled));
  log(await all(ReadableStream.from('ab').pipeThrough(new TransformStream({ flush: (controller) => controller.enqueue('end') }))));
  log(await outcome(all(ReadableStream.from('ab').pipeThrough(new TransformStream({ transform() { throw new Error('bad'); } })))));
  const text = ReadableStream.from(['a\ud83d', '\ude00中']).pipeThrough(new TextEncoderStream());
  const bytewise = new TransformStream({ transform: (bytes, controller) => bytes.forEach((byte) => controller.enqueue(Uint8Array.of(byte))) });
  log(await all(text.pipeThrough(bytewise).pipeThrough(new TextDecoderStream())));
}
for (const [source, strategy] of [[{ type: 'other' }], [{ pull: 1 }], [{}, { highWaterMark: -1 }], [5]]) {
  try { new ReadableStream(source, strategy); } catch (error) { log(error.name, error.code); }
}
