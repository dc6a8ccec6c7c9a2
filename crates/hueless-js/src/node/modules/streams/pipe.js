// From one stream to others: `pipeTo` and `tee`.

const { checkSignal, invalidState } = require('internal/errors');
const { ReadableStream, flowOf } = require('internal/streams/readable');
const { ignore, optionsOf } = require('internal/web');

/** Throws for bad arguments, and gives the promise of the pipe's end. */
function pipe(source, destination, options) {
  const drain = require('internal/streams/writable').drainOf(destination, 'transform.writable');
  const { preventAbort, preventCancel, preventClose, signal } = optionsOf(options, 'options');
  checkSignal(signal);
  if (source.locked) throw invalidState('The ReadableStream is locked');
  if (destination.locked) throw invalidState('The WritableStream is locked');
  const flow = flowOf(source);
  const [reader, writer] = [source.getReader(), destination.getWriter()];
  const { promise, resolve, reject } = Promise.withResolvers();
  flow.isDisturbed = true;
  let lastWrite;
  let isEnding = false;

  /** The first cause stands. What has been read is written before `action` runs. */
  async function end(action, settle) {
    if (isEnding) return;
    isEnding = true;
    try {
      for (let awaited; awaited !== lastWrite; ) await (awaited = lastWrite);
      await action();
    } catch (error) {
      settle = () => reject(error);
    }
    writer.releaseLock();
    reader.releaseLock();
    signal?.removeEventListener('abort', onAbort);
    settle();
  }

  const abort = (error) => preventAbort || writer.abort(error);
  const cancel = (error) => preventCancel || flow.state !== 'readable' || reader.cancel(error);
  const fail = (action, error) => end(() => action(error), () => reject(error));
  const onAbort = () => fail((reason) => Promise.all([abort(reason), cancel(reason)]), signal.reason);
  const close = () => preventClose || (drain.isOpen ? writer.close() : writer.closed);

  async function pump() {
    while (!isEnding) {
      await writer.ready;
      if (isEnding) return;
      const { value, done } = await reader.read();
      if (done) return void end(close, resolve);
      lastWrite = writer.write(value).catch(ignore);
    }
  }

  if (signal?.aborted) onAbort();
  else signal?.addEventListener('abort', onAbort, require('internal/event_target').UNSTOPPABLE);
  // A source that closes with no chunk to give must end the pipe even if the destination never has room.
  reader.closed.then(() => drain.room === 0 && queueMicrotask(() => end(close, resolve)), (error) => fail(abort, error));
  writer.closed.then(() => fail(cancel, invalidState('Destination WritableStream is closed')), (error) => fail(cancel, error));
  // Either stream's failure is told above.
  pump().catch(ignore);
  return promise;
}

/** Two streams of the same chunks. The second gets what `copy` makes of each. */
function tee(source, copy) {
  const reader = source.getReader();
  const cancelled = Promise.withResolvers();
  const reasons = [];
  let isReading = false;

  async function pull() {
    if (isReading) return;
    isReading = true;
    while (flows.some((flow) => flow.wantsMore)) {
      const { value, done } = await reader.read();
      flows.forEach((flow, i) => flow.isOpen && (done ? flow.close() : flow.enqueue(i === 0 ? value : copy(value))));
      if (done) cancelled.resolve();
    }
    isReading = false;
  }

  const branches = [0, 1].map((i) => new ReadableStream({
    pull,
    cancel(reason) {
      reasons[i] = reason;
      if (!flows[1 - i].isOpen) cancelled.resolve(reader.cancel(reasons));
      return cancelled.promise;
    },
  }));
  const flows = branches.map((branch) => flowOf(branch));
  reader.closed.then(() => cancelled.resolve(), (error) => {
    for (const flow of flows) flow.fail(error);
    cancelled.resolve();
  });
  return branches;
}

module.exports = { pipe, tee };
