// The `timers/promises` module.

const timers = require('timers');

const errors = () => require('internal/errors');
const onAbort = (signal, listener) => signal && require('internal/options').onAbort(signal, listener);

function checkOptions(options) {
  if (options === undefined) return {};
  if (Array.isArray(options)) throw errors().invalidType('options', 'of type object', options);
  errors().checkType(options, 'options', 'object');
  const { signal, ref = true } = options;
  errors().checkSignal(signal);
  errors().checkType(ref, 'options.ref', 'boolean');
  if (signal?.aborted) throw new (errors().AbortError)(signal);
  return options;
}

function checkDelay(delay) {
  if (delay !== undefined && typeof delay !== 'number') errors().checkType(delay, 'delay', 'number');
}

/** `start` is given the callback, and returns the timer that `clear` takes. */
function waitFor(start, clear, options) {
  let stopListening;
  const promise = new Promise((resolve, reject) => {
    const { ref, signal } = checkOptions(options);
    const timer = start(resolve);
    if (ref === false) timer.unref();
    stopListening = onAbort(signal, () => {
      clear(timer);
      reject(new (errors().AbortError)(signal));
    });
  });
  return stopListening ? promise.finally(stopListening) : promise;
}

function setTimeout(delay, value, options) {
  const start = (resolve) => {
    checkDelay(delay);
    return timers.setTimeout(resolve, delay, value);
  };
  return waitFor(start, timers.clearTimeout, options);
}

function setImmediate(value, options) {
  return waitFor((resolve) => timers.setImmediate(resolve, value), timers.clearImmediate, options);
}

async function* setInterval(delay, value, options) {
  checkDelay(delay);
  const { signal, ref } = checkOptions(options);
  let ticksOwed = 0;
  let wake;
  const timer = timers.setInterval(() => {
    ticksOwed++;
    wake?.();
  }, delay);
  if (ref === false) timer.unref();
  const stopListening = onAbort(signal, () => {
    timers.clearInterval(timer);
    wake?.();
  });
  try {
    while (!signal?.aborted) {
      if (ticksOwed === 0) await new Promise((resolve) => (wake = resolve));
      for (; ticksOwed > 0; ticksOwed--) yield value;
    }
    throw new (errors().AbortError)(signal);
  } finally {
    timers.clearInterval(timer);
    stopListening?.();
  }
}

const scheduler = {
  wait: (delay, options) => setTimeout(delay, undefined, options),
  yield: () => setImmediate(),
};

module.exports = { setTimeout, setImmediate, setInterval, scheduler };
