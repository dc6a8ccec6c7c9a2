// The `events` module.
//
// `_events` maps a name to an array of listeners. It is made at the first listener, so the methods work on
// an object whose constructor never ran. An array is replaced and never changed, so `emit` needs no copy.

const errorMonitor = Symbol('events.errorMonitor');
const captureRejectionSymbol = Symbol.for('nodejs.rejection');
const NONE = Object.freeze([]);

const errors = () => require('internal/errors');

// A function, so that `EventEmitter.call(this)` works.
function EventEmitter(options) {
  if (options?.captureRejections) errors().checkType(options.captureRejections, 'options.captureRejections', 'boolean');
  if (options?.captureRejections || usuallyCaptures) this._capturesRejections = true;
}

function checkListener(listener) {
  if (typeof listener !== 'function') errors().checkType(listener, 'listener', 'function');
}

function checkLimit(limit, name) {
  if (typeof limit !== 'number') errors().checkType(limit, name, 'number');
  if (!(limit >= 0)) throw errors().outOfRange(name, '>= 0', limit);
  return limit;
}

const listenersOf = (emitter, name) => emitter._events?.[name] ?? NONE;
const unwrap = (listener) => listener.listener ?? listener;

function add(emitter, name, listener, isFirst) {
  checkListener(listener);
  // Instances do not share the table of an emitter that is their prototype.
  if (!Object.hasOwn(emitter, '_events') || !emitter._events) emitter._events = { __proto__: null };
  if (emitter._events.newListener) emitter.emit('newListener', name, unwrap(listener));
  const before = listenersOf(emitter, name);
  const after = isFirst ? [listener].concat(before) : before.concat(listener);
  emitter._events[name] = after;
  const limit = emitter._maxListeners ?? usualLimit;
  if (limit > 0 && after.length > limit) warnOfLeak(emitter, name, after.length, limit);
  return emitter;
}

/** For each emitter, the names that it has been warned about. */
const warned = new WeakMap();

function warnOfLeak(emitter, type, count, limit) {
  if (warned.get(emitter)?.has(type)) return;
  warned.set(emitter, (warned.get(emitter) ?? new Set()).add(type));
  const owner = require('internal/inspect').inspect(emitter, { depth: -1 });
  const warning = new Error(
    `Possible EventEmitter memory leak detected. ${count} ${String(type)} listeners added to ${owner}. ` +
      `MaxListeners is ${limit}. Use emitter.setMaxListeners() to increase limit`,
  );
  process.emitWarning(Object.assign(warning, { name: 'MaxListenersExceededWarning', emitter, type, count }));
}

function onlyOnce(emitter, name, listener) {
  checkListener(listener);
  let hasRun = false;
  const wrapper = (...values) => {
    if (hasRun) return undefined;
    hasRun = true;
    emitter.removeListener(name, wrapper);
    return listener.apply(emitter, values);
  };
  wrapper.listener = listener;
  return wrapper;
}

function unhandled(value) {
  if (value instanceof Error) return value;
  const message = `Unhandled error. (${require('internal/inspect').inspect(value)})`;
  return Object.assign(errors().coded(Error, 'ERR_UNHANDLED_ERROR', message), { context: value });
}

function captureRejection(emitter, promise, name, values) {
  const report = (error) => {
    if (typeof emitter[captureRejectionSymbol] === 'function') {
      emitter[captureRejectionSymbol](error, name, ...values);
    } else {
      emitter.emit('error', error);
    }
  };
  promise.then(undefined, (error) => process.nextTick(report, error));
}

Object.assign(EventEmitter.prototype, {
  _events: undefined,
  _maxListeners: undefined,
  _capturesRejections: false,

  emit(name, ...values) {
    if (name === 'error' && this._events?.[errorMonitor]) this.emit(errorMonitor, ...values);
    const listeners = this._events?.[name];
    if (listeners === undefined) {
      if (name === 'error') throw unhandled(values[0]);
      return false;
    }
    for (let i = 0; i < listeners.length; i++) {
      const result = listeners[i].apply(this, values);
      // A rejection from a listener for 'error' would come back to it for ever.
      if (this._capturesRejections && name !== 'error' && typeof result?.then === 'function') {
        captureRejection(this, result, name, values);
      }
    }
    return true;
  },
  addListener(name, listener) {
    return add(this, name, listener, false);
  },
  prependListener(name, listener) {
    return add(this, name, listener, true);
  },
  once(name, listener) {
    this.on(name, onlyOnce(this, name, listener));
    return this;
  },
  prependOnceListener(name, listener) {
    this.prependListener(name, onlyOnce(this, name, listener));
    return this;
  },
  removeListener(name, listener) {
    checkListener(listener);
    const before = listenersOf(this, name);
    const index = before.findLastIndex((each) => each === listener || each.listener === listener);
    if (index < 0) return this;
    if (before.length === 1) delete this._events[name];
    else this._events[name] = before.toSpliced(index, 1);
    if (this._events.removeListener) this.emit('removeListener', name, unwrap(before[index]));
    return this;
  },
  removeAllListeners(...only) {
    if (!this._events) return this;
    const names = only.length > 0 ? [only[0]] : this.eventNames().filter((name) => name !== 'removeListener');
    for (const name of names) {
      if (!this._events.removeListener) delete this._events[name];
      for (const listener of listenersOf(this, name).toReversed()) this.removeListener(name, listener);
    }
    return only.length > 0 ? this : this.removeAllListeners('removeListener');
  },
  listeners(name) {
    return listenersOf(this, name).map(unwrap);
  },
  rawListeners(name) {
    return [...listenersOf(this, name)];
  },
  listenerCount(name, listener) {
    const listeners = listenersOf(this, name);
    return listener ? listeners.filter((each) => unwrap(each) === listener).length : listeners.length;
  },
  eventNames() {
    return this._events ? Reflect.ownKeys(this._events) : [];
  },
  setMaxListeners(limit) {
    this._maxListeners = checkLimit(limit, 'setMaxListeners');
    return this;
  },
  getMaxListeners() {
    return this._maxListeners ?? EventEmitter.defaultMaxListeners;
  },
});
EventEmitter.prototype.on = EventEmitter.prototype.addListener;
EventEmitter.prototype.off = EventEmitter.prototype.removeListener;

const isEmitter = (source) => typeof source?.on === 'function';

/** The file of EventTargets, for a source that is no emitter. */
function targetsFor(source, name) {
  const targets = require('internal/event_target');
  if (source instanceof targets.EventTarget) return targets;
  throw errors().invalidType(name, 'an instance of EventEmitter or EventTarget', source);
}

let usualLimit = 10;
let usuallyCaptures = false;
Object.defineProperties(EventEmitter, Object.getOwnPropertyDescriptors({
  get defaultMaxListeners() { return usualLimit; },
  set defaultMaxListeners(limit) { usualLimit = checkLimit(limit, 'defaultMaxListeners'); },
  get captureRejections() { return usuallyCaptures; },
  set captureRejections(value) {
    errors().checkType(value, 'EventEmitter.captureRejections', 'boolean');
    usuallyCaptures = value;
  },
}));

module.exports = Object.assign(EventEmitter, {
  EventEmitter,
  captureRejectionSymbol,
  errorMonitor,
  addAbortListener: (signal, listener) => require('internal/events/waiting').addAbortListener(signal, listener),
  once: (source, name, options) => require('internal/events/waiting').once(source, name, options),
  on: (source, name, options) => require('internal/events/waiting').on(source, name, options),
  listenerCount: (emitter, name) => emitter.listenerCount(name),
  getEventListeners: (source, name) =>
    isEmitter(source) ? source.listeners(name) : targetsFor(source, 'emitter').listenersOf(source, name),
  setMaxListeners(limit = usualLimit, ...sources) {
    checkLimit(limit, 'setMaxListeners');
    if (sources.length === 0) usualLimit = limit;
    for (const source of sources) {
      // An EventTarget has no limit, so it is only checked.
      if (isEmitter(source)) source.setMaxListeners(limit);
      else targetsFor(source, 'eventTargets');
    }
  },
});
