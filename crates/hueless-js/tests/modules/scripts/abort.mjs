import { getEventListeners } from 'node:events';
import { scheduler, setImmediate, setInterval, setTimeout } from 'node:timers/promises';
import { inspect } from 'node:util';

const { log } = console;
const tell = (error) => log(error.name, error.code, error.message, error.cause?.name ?? error.cause);

const controller = new AbortController();
const { signal } = controller;
const removed = () => log('never');
signal.addEventListener('abort', (event) => log(event.type, event.target === signal, event.isTrusted, signal.aborted));
signal.onabort = () => log('onabort');
signal.addEventListener('abort', removed);
signal.removeEventListener('abort', removed);
const either = AbortSignal.any([new AbortController().signal, signal]);
either.onabort = () => log('either', either.reason === signal.reason);
log(controller, signal.reason, signal instanceof EventTarget, `${signal}`);
controller.abort();
controller.abort('again');
tell(signal.reason);
log(signal.reason instanceof DOMException, signal.reason instanceof Error, AbortSignal.any([AbortSignal.abort(7)]).reason);
log(inspect(signal.reason).split('\n')[0]);
for (const action of [() => signal.throwIfAborted(), () => new AbortSignal(), () => AbortSignal.timeout(-1)]) {
  try { action(); } catch (error) { tell(error); }
}

const target = new EventTarget();
const listener = { handleEvent: (event) => [log('object', event.currentTarget === target), event.preventDefault()] };
target.addEventListener('ping', listener, { once: true });
target.addEventListener('ping', listener);
target.addEventListener('ping', () => { throw new Error('from a listener'); }, { once: true });
target.addEventListener('ping', (event) => event.stopImmediatePropagation());
target.addEventListener('ping', removed);
process.once('uncaughtException', tell);
log(target.dispatchEvent(new Event('ping', { cancelable: true })), target.dispatchEvent(new Event('ping')));

log(await setTimeout(1, 'slept'), await setImmediate('next'), await scheduler.wait(1), await scheduler.yield());
await setTimeout(1e6, null, { signal: AbortSignal.timeout(1) }).catch(tell);
await setImmediate(null, { signal: AbortSignal.abort('early') }).catch(tell);
await setTimeout(1, null, { signal: 5 }).catch(tell);
await setTimeout(1, null, 'text').catch(tell);
const unused = new AbortController().signal;
await setTimeout(1, null, { signal: unused });
log(getEventListeners(unused, 'abort').length);

let ticks = 0;
for await (const value of setInterval(1, 'tick')) if (log(value) || ++ticks === 2) break;
await setInterval(1e6, null, { signal: AbortSignal.timeout(1) }).next().catch(tell);

// Neither keeps the program alive.
setTimeout(1e6, null, { ref: false }).then(removed);
AbortSignal.timeout(1e6).onabort = removed;
