// `events.once` and `events.on`: events as a promise and as an async iterator.

const { AbortError, checkSignal, invalidType } = require('internal/errors');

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

/** Listens for the event, for errors and for an abort. Returns the list of functions that stop it. */
function subscribe(source, name, signal, onEvent, onError) {
  checkSignal(signal);
  if (signal?.aborted) throw new AbortError(signal);
  const stops = [listen(source, name, (...values) => onEvent(values))];
  if (name !== 'error' && typeof source.on === 'function') stops.push(listen(source, 'error', onError));
  if (signal) stops.push(listen(signal, 'abort', () => onError(new AbortError(signal))));
  return stops;
}

async function once(source, name, options) {
  return new Promise((resolve, reject) => {
    const settling = (settle) => (outcome) => {
      for (const stop of stops) stop();
      settle(outcome);
    };
    const stops = subscribe(source, name, options?.signal, settling(resolve), settling(reject));
  });
}

function on(source, name, options) {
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
    else events.push(value);
  }

  const stops = subscribe(source, name, options?.signal, deliver, fail);
  for (const last of options?.close ?? []) stops.push(listen(source, last, finish));
  return {
    next() {
      if (events.length > 0) return Promise.resolve({ value: events.shift(), done: false });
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

module.exports = { on, once };
