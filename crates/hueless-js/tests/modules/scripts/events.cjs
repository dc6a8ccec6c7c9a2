const EventEmitter = require('node:events');
const { log } = console;
const attempt = (action) => { try { action(); } catch (error) { log(error.name, error.code, error.message); } };

const emitter = new EventEmitter();
const second = (...values) => log('second', values);
emitter.on('newListener', (name) => log('adding', name));
emitter.on('removeListener', (name) => log('removed', name));
emitter.on('a', function first() { log('first', this === emitter); emitter.off('a', second); });
emitter.on('a', second).prependOnceListener('a', function early() { log('early'); });
log(emitter.listenerCount('a'), emitter.listeners('a'), emitter.rawListeners('a')[0].listener);
log(emitter.emit('a', 1, 2), emitter.emit('a'), emitter.emit('toString'), emitter.eventNames());
log(emitter.removeAllListeners().eventNames());

attempt(() => emitter.emit('error', new RangeError('thrown')));
attempt(() => emitter.emit('error', { some: 'value' }));
attempt(() => emitter.on('a', 'text'));
attempt(() => emitter.setMaxListeners(-1));
emitter.on(EventEmitter.errorMonitor, (error) => log('monitor', error));
attempt(() => emitter.emit('error', 'text'));

function Legacy() { EventEmitter.call(this); }
Object.setPrototypeOf(Legacy.prototype, EventEmitter.prototype);
log(new Legacy().on('x', () => {}).emit('x'), new Legacy().emit('x'));

(async () => {
  const source = new EventEmitter();
  setImmediate(() => source.emit('ready', 1, 2));
  log(await EventEmitter.once(source, 'ready'), source.eventNames());
  setImmediate(() => source.emit('error', new Error('failed')));
  await EventEmitter.once(source, 'ready').catch((error) => log(error.message));

  const controller = new AbortController();
  setImmediate(() => [source.emit('tick', 1), source.emit('tick', 2), controller.abort('enough')]);
  try {
    for await (const values of EventEmitter.on(source, 'tick', { signal: controller.signal })) log(values);
  } catch (error) {
    log(error.name, error.code, error.cause, source.eventNames());
  }

  const capturing = new EventEmitter({ captureRejections: true });
  capturing.on('job', async () => { throw new Error('rejected'); }).emit('job');
  log((await EventEmitter.once(capturing, 'error'))[0].message);

  process.emitWarning = (warning) => log(warning.name, warning.count, warning.message);
  source.setMaxListeners(1);
  for (let i = 0; i < 3; i++) source.on('many', () => {});
})();
