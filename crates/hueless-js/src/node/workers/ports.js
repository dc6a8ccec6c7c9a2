// `MessageChannel` and `MessagePort`. A port is an `EventTarget` that also has an emitter's methods.

const { Event, EventTarget, listenersOf } = require('internal/event_target');
const { ends } = require('internal/workers/clone');
const End = require('internal/workers/end');
const native = require('internal/workers/native');

const errors = () => require('internal/errors');
const FROM_HERE = Symbol('a port may be made');

class MessageEvent extends Event {
  #fields;

  constructor(type, options) {
    super(type, options);
    const { data = null, origin = '', lastEventId = '', source = null, ports = [] } = options ?? {};
    this.#fields = { data, origin, lastEventId, source, ports };
  }

  get data() { return this.#fields.data; }
  get origin() { return `${this.#fields.origin}`; }
  get lastEventId() { return `${this.#fields.lastEventId}`; }
  get source() { return this.#fields.source; }
  get ports() { return this.#fields.ports; }
}

/** For an event of ours, what a listener that was added with `on` is given. */
const valueOf = Symbol('value');
const withValue = (event, value) => Object.defineProperty(event, valueOf, { value });

class MessagePort extends EventTarget {
  #end;
  #hasRef = false;
  #hasListener = false;
  #handlers = { message: null, messageerror: null };

  constructor(key, handle) {
    if (key !== FROM_HERE) throw errors().coded(TypeError, 'ERR_CONSTRUCT_CALL_INVALID', 'Constructor cannot be called');
    super();
    this.#end = new End(handle, {
      message: (contents) => this.#dispatch(withValue(new MessageEvent('message', contents), contents.data)),
      messageerror: (data) => this.#dispatch(new MessageEvent('messageerror', { data })),
      close: () => setImmediate(() => this.#dispatch(withValue(new Event('close'), undefined))),
    });
    ends.set(this, this.#end);
  }

  postMessage(value, transferList) {
    if (arguments.length === 0) {
      throw errors().coded(TypeError, 'ERR_MISSING_ARGS', 'The "value" argument must be specified');
    }
    this.#end.post(value, transferList);
  }

  start() {
    this.#end.setStarted(true);
  }

  close(listener) {
    if (typeof listener === 'function') this.once('close', listener);
    this.#end.close();
  }

  ref() { native.setPortRef(this.#end.handle, (this.#hasRef = true)); }
  unref() { native.setPortRef(this.#end.handle, (this.#hasRef = false)); }
  hasRef() { return this.#hasRef && this.#end.isOpen; }

  addEventListener(type, listener, options) {
    super.addEventListener(type, listener, options);
    if (options?.signal) require('internal/options').onAbort(options.signal, () => this.#followListeners());
    this.#followListeners();
  }

  removeEventListener(type, listener, options) {
    super.removeEventListener(type, listener, options);
    this.#followListeners();
  }

  get onmessage() { return this.#handlers.message; }
  set onmessage(handler) { this.#setHandler('message', handler); }
  get onmessageerror() { return this.#handlers.messageerror; }
  set onmessageerror(handler) { this.#setHandler('messageerror', handler); }

  on(type, listener) { return this.#listen(type, listener, false); }
  addListener(type, listener) { return this.#listen(type, listener, false); }
  once(type, listener) { return this.#listen(type, listener, true); }
  off(type, listener) { return this.removeListener(type, listener); }
  listenerCount(type) { return listenersOf(this, type).length; }

  removeListener(type, listener) {
    this.removeEventListener(type, this.#find(type, listener));
    return this;
  }

  removeAllListeners(only) {
    for (const type of only === undefined ? ['message', 'messageerror', 'close'] : [only]) {
      for (const listener of listenersOf(this, type)) this.removeEventListener(type, listener);
    }
    return this;
  }

  emit(type, data) {
    const hadListeners = this.listenerCount(type) > 0;
    this.#dispatch(withValue(new MessageEvent(type, { data }), data));
    return hadListeners;
  }

  #find(type, listener) {
    return listenersOf(this, type).find((added) => (added.listener ?? added) === listener);
  }

  #listen(type, listener, once) {
    if (typeof listener !== 'function') errors().checkType(listener, 'listener', 'function');
    const adapter = (event) => listener.call(this, valueOf in event ? event[valueOf] : event.data);
    if (!this.#find(type, listener)) this.addEventListener(type, Object.assign(adapter, { listener }), { once });
    return this;
  }

  #callHandler = (event) => this.#handlers[event.type].call(this, event);

  #setHandler(type, handler) {
    this.#handlers[type] = typeof handler === 'function' ? handler : null;
    if (this.#handlers[type]) this.addEventListener(type, this.#callHandler);
    else this.removeEventListener(type, this.#callHandler);
  }

  #dispatch(event) {
    this.dispatchEvent(event);
    // A listener for one event has gone by now.
    this.#followListeners();
  }

  /** The first listener for messages starts the port and keeps the loop alive. The last to go undoes both. */
  #followListeners() {
    if (this.listenerCount('message') > 0 === this.#hasListener) return;
    this.#hasListener = !this.#hasListener;
    this.#end.setStarted(this.#hasListener);
    if (this.#hasListener) this.ref();
    else this.unref();
  }
}

const portOf = (handle) => new MessagePort(FROM_HERE, handle);

class MessageChannel {
  constructor() {
    [this.port1, this.port2] = native.channel().map(portOf);
  }
}

module.exports = { MessageChannel, MessageEvent, MessagePort, portOf };
