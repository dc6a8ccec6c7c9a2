// `events.once` and `events.on`: events as a promise and as an async iterator.

const { AbortError, checkInteger, checkSignal, checkType, invalidType } = require('internal/errors');

/** Listens to an emitter or an EventTarget, and returns the function that stops it. */
function listen(source, name, listener) {
  if (typeof source?.on === 'function') {
    source.on(name, listener);
    return () => source.removeListener(name, listener);
  }
  if (typeof source?.addEventListener !== 'function') {
    throw invalidType('emitter', 'an instance of EventEmitter', source);
  }
  source.addEventListener(name, listener);
  return () => source.removeEventListener(name, listener);
}

/** No other listener can keep the abort from this one. */
function addAbortListener(signal, listener) {
  checkSignal(signal ?? null, 'signal');
  checkType(listener, 'listener', 'function');
  if (signal.aborted) queueMicrotask(() => listener());
  else signal.addEventListener('abort', listener, require('internal/event_target').UNSTOPPABLE);
  return { __proto__: null, [Symbol.dispose]: () => signal.removeEventListener('abort', listener) };
}

/** Listens for the event, for errors and for an abort. Returns the list of functions that stop it. */
function subscribe(source, name, signal, onEvent, onError) {
  checkSignal(signal);
  if (signal?.aborted) throw new AbortError(signal);
  const stops = [listen(source, name, (...values) => onEvent(values))];
  if (name !== 'error' && typeof source.on === 'function') stops.push(listen(source, 'error', onError));
  if (signal) stops.push(addAbortListener(signal, () => onError(new AbortError(signal)))[Symbol.dispose]);
  return stops;
}

async function once(source, name, options = {}) {
  checkType(options, 'options', 'object');
  return new Promise((resolve, reject) => {
    const settling = (settle) => (outcome) => {
      for (const stop of stops) stop();
      settle(outcome);
    };
    const stops = subscribe(source, name, options.signal, settling(resolve), settling(reject));
  });
}

function markOf(options, name, usual) {
  const mark = options[`${name}WaterMark`] ?? options[`${name}Watermark`] ?? usual;
  checkInteger(mark, `options.${name}WaterMark`, 1, Number.MAX_SAFE_INTEGER);
  return mark;
}

/** The source is paused while more events wait than the high mark, until fewer do than the low one. */
function on(source, name, options = {}) {
  checkType(options, 'options', 'object');
  const [high, low] = [markOf(options, 'high', Number.MAX_SAFE_INTEGER), markOf(options, 'low', 1)];
  let isPaused = false;
  const events = [];
  const readers = [];
  let failure = null;
  let isOver = false;

  function finish() {
    isOver = true;
    for (const stop of stops.splice(0)) stop();
    for (const reader of readers.splice(0)) reader.resolve({ value: undefined, done: true });
  }

  function fail(error) {
    if (readers.length > 0) readers.shift().reject(error);
    else failure = { error };
    finish();
  }

  function deliver(value) {
    if (readers.length > 0) readers.shift().resolve({ value, done: false });
    else if (events.push(value) > high && !isPaused) setPaused(true);
  }

  function setPaused(value) {
    isPaused = value;
    source[value ? 'pause' : 'resume']();
  }

  const stops = subscribe(source, name, options.signal, deliver, fail);
  for (const last of options.close ?? []) stops.push(listen(source, last, finish));
  return {
    next() {
      if (events.length > 0) {
        const value = events.shift();
        if (isPaused && events.length < low) setPaused(false);
        return Promise.resolve({ value, done: false });
      }
      if (failure) {
        const { error } = failure;
        failure = null;
        return Promise.reject(error);
      }
      if (isOver) return Promise.resolve({ value: undefined, done: true });
      return new Promise((resolve, reject) => readers.push({ resolve, reject }));
    },
    async return() {
      finish();
      return { value: undefined, done: true };
    },
    throw: fail,
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}

module.exports = { addAbortListener, on, once };
