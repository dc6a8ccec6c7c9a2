// `Event` and `EventTarget`, with no tree to travel through.

const { checkSignal, checkType, coded, invalidType, missingArguments } = require('internal/errors');

const CUSTOM_INSPECT = Symbol.for('nodejs.util.inspect.custom');
const AT_TARGET = 2;
/** The options of a listener of ours that cancels something. No other listener can keep an event from it. */
const UNSTOPPABLE = Object.freeze({ once: true });

let stateOf;
let tableOf;

class Event {
  #state;

  static {
    stateOf = (event) => (Object(event) === event && #state in event ? event.#state : undefined);
  }

  constructor(type, options) {
    if (arguments.length === 0) throw missingArguments('type');
    if (options != null && typeof options !== 'function') checkType(options, 'options', 'object');
    this.#state = {
      type: `${type}`,
      bubbles: Boolean(options?.bubbles),
      cancelable: Boolean(options?.cancelable),
      composed: Boolean(options?.composed),
      timeStamp: performance.now(),
      target: null,
      isDispatching: false,
      isPrevented: false,
      isStopped: false,
      isTrusted: false,
    };
  }

  get type() { return this.#state.type; }
  get bubbles() { return this.#state.bubbles; }
  get cancelable() { return this.#state.cancelable; }
  get composed() { return this.#state.composed; }
  get timeStamp() { return this.#state.timeStamp; }
  get isTrusted() { return this.#state.isTrusted; }
  get target() { return this.#state.target; }
  get currentTarget() { return this.#state.isDispatching ? this.#state.target : null; }
  get eventPhase() { return this.#state.isDispatching ? AT_TARGET : 0; }
  get defaultPrevented() { return this.#state.isPrevented; }
  get [Symbol.toStringTag]() { return 'Event'; }

  preventDefault() {
    this.#state.isPrevented = this.#state.cancelable;
  }

  /** There is no other target for it to reach. */
  stopPropagation() {}

  stopImmediatePropagation() {
    this.#state.isStopped = true;
  }

  [CUSTOM_INSPECT](depth, options, inspect) {
    const { type, defaultPrevented, cancelable, timeStamp } = this;
    return `${this.constructor.name} ${inspect({ type, defaultPrevented, cancelable, timeStamp }, options)}`;
  }
}

class CustomEvent extends Event {
  #detail;

  constructor(...values) {
    super(...values);
    this.#detail = values[1]?.detail ?? null;
  }

  get detail() { return this.#detail; }
  get [Symbol.toStringTag]() { return 'CustomEvent'; }
}

const captures = (options) => Boolean(typeof options === 'object' ? options?.capture : options);

/** A listener's error is the program's, and not that of the code which dispatched the event. */
function throwLater(error) {
  process.nextTick(() => {
    throw error;
  });
}

function notify(listener, target, event) {
  try {
    const result = typeof listener === 'function' ? listener.call(target, event) : listener.handleEvent?.(event);
    if (typeof result?.then === 'function') result.then(undefined, throwLater);
  } catch (error) {
    throwLater(error);
  }
}

class EventTarget {
  /** For each type, the set of its registrations. */
  #table = new Map();

  static {
    tableOf = (target) => target.#table;
  }

  addEventListener(type, listener, options) {
    if (arguments.length < 2) throw missingArguments('type', 'listener');
    if (options != null && typeof options !== 'boolean' && typeof options !== 'function') checkType(options, 'options', 'object');
    const { once, signal } = Object(options);
    checkSignal(signal);
    if (listener === null || listener === undefined) return;
    if (Object(listener) !== listener) throw invalidType('listener', 'an instance of EventListener', listener);
    if (signal?.aborted || this.#find(type, listener, options)) return;
    const registrations = this.#table.get(`${type}`) ?? new Set();
    const registration = { listener, once, capture: captures(options), isUnstoppable: options === UNSTOPPABLE };
    this.#table.set(`${type}`, registrations.add(registration));
    signal?.addEventListener('abort', () => registrations.delete(registration), UNSTOPPABLE);
  }

  removeEventListener(type, listener, options) {
    if (arguments.length < 2) throw missingArguments('type', 'listener');
    this.#table.get(`${type}`)?.delete(this.#find(type, listener, options));
  }

  dispatchEvent(event) {
    if (arguments.length === 0) throw missingArguments('event');
    const state = stateOf(event);
    if (!state) throw invalidType('event', 'an instance of Event', event);
    if (state.isDispatching) {
      throw coded(Error, 'ERR_EVENT_RECURSION', `The event "${state.type}" is already being dispatched`);
    }
    state.target = this;
    state.isDispatching = true;
    const registrations = this.#table.get(state.type) ?? new Set();
    for (const registration of [...registrations]) {
      if ((state.isStopped && !registration.isUnstoppable) || !registrations.has(registration)) continue;
      if (registration.once) registrations.delete(registration);
      notify(registration.listener, this, event);
    }
    state.isDispatching = false;
    return !state.isPrevented;
  }

  #find(type, listener, options) {
    for (const registration of this.#table.get(`${type}`) ?? []) {
      if (registration.listener === listener && registration.capture === captures(options)) return registration;
    }
    return undefined;
  }

  get [Symbol.toStringTag]() { return 'EventTarget'; }

  [CUSTOM_INSPECT]() {
    return `${this.constructor.name} {}`;
  }
}

function trustedEvent(type) {
  const event = new Event(type);
  stateOf(event).isTrusted = true;
  return event;
}

const listenersOf = (target, type) => Array.from(tableOf(target).get(type) ?? [], ({ listener }) => listener);

module.exports = { CustomEvent, Event, EventTarget, UNSTOPPABLE, listenersOf, trustedEvent };
