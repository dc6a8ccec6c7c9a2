// `AbortController` and `AbortSignal`.

const { checkInteger, coded, invalidType } = require('internal/errors');
const { EventTarget, trustedEvent } = require('internal/event_target');

const CUSTOM_INSPECT = Symbol.for('nodejs.util.inspect.custom');
/** Only this file can construct a signal. */
const PERMIT = Symbol('permit');

const defaultReason = () => new DOMException('This operation was aborted', 'AbortError');

let abort;

class AbortSignal extends EventTarget {
  #isAborted = false;
  #reason;
  #handler = null;
  #callHandler = (event) => this.#handler?.call(this, event);
  /** The signals that `any` has made from this one, and those that it made this one from. */
  #followers = new Set();
  #leaders = [];

  static {
    abort = (signal, reason) => {
      if (signal.#isAborted) return;
      signal.#isAborted = true;
      signal.#reason = reason;
      for (const leader of signal.#leaders.splice(0)) leader.#followers.delete(signal);
      signal.dispatchEvent(trustedEvent('abort'));
      for (const follower of signal.#followers) abort(follower, reason);
    };
  }

  constructor(permit) {
    if (permit !== PERMIT) throw coded(TypeError, 'ERR_ILLEGAL_CONSTRUCTOR', 'Illegal constructor');
    super();
  }

  static abort(reason = defaultReason()) {
    const signal = new AbortSignal(PERMIT);
    abort(signal, reason);
    return signal;
  }

  static timeout(delay) {
    checkInteger(delay, 'delay', 0, 2 ** 32 - 1);
    const signal = new AbortSignal(PERMIT);
    const expire = () => abort(signal, new DOMException('The operation was aborted due to timeout', 'TimeoutError'));
    require('timers').setTimeout(expire, delay).unref();
    return signal;
  }

  static any(signals) {
    if (!Array.isArray(signals)) throw invalidType('signals', 'an instance of Array', signals);
    signals.forEach((signal, i) => {
      if (!(signal instanceof AbortSignal)) throw invalidType(`signals[${i}]`, 'an instance of AbortSignal', signal);
    });
    const aborted = signals.find((signal) => signal.#isAborted);
    if (aborted) return AbortSignal.abort(aborted.#reason);
    const follower = new AbortSignal(PERMIT);
    follower.#leaders = [...signals];
    for (const leader of signals) leader.#followers.add(follower);
    return follower;
  }

  get aborted() { return this.#isAborted; }
  get reason() { return this.#reason; }
  get onabort() { return this.#handler; }
  get [Symbol.toStringTag]() { return 'AbortSignal'; }

  set onabort(handler) {
    this.#handler = typeof handler === 'function' ? handler : null;
    this.addEventListener('abort', this.#callHandler);
  }

  throwIfAborted() {
    if (this.#isAborted) throw this.#reason;
  }

  [CUSTOM_INSPECT](depth, options, inspect) {
    return depth < 0 ? '[AbortSignal]' : `AbortSignal ${inspect({ aborted: this.#isAborted }, options)}`;
  }
}

class AbortController {
  #signal = new AbortSignal(PERMIT);

  get signal() { return this.#signal; }
  get [Symbol.toStringTag]() { return 'AbortController'; }

  abort(reason = defaultReason()) {
    abort(this.#signal, reason);
  }

  [CUSTOM_INSPECT](depth, options, inspect) {
    return depth < 0 ? this : `AbortController ${inspect({ signal: this.#signal }, options)}`;
  }
}

module.exports = { AbortController, AbortSignal };
