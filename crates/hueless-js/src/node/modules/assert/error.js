// `AssertionError`.

const { checkType, retitle } = require('internal/errors');

class AssertionError extends Error {
  constructor(options) {
    checkType(options, 'options', 'object');
    const { message, actual, expected, operator } = options;
    super(message ?? require('internal/assert/messages').describeFailure(operator, actual, expected));
    Object.defineProperty(this, 'name', { value: 'AssertionError', writable: true, configurable: true });
    Object.assign(this, { generatedMessage: !message, code: 'ERR_ASSERTION', actual, expected, operator });
    if (typeof options.stackStartFn === 'function') Error.captureStackTrace(this, options.stackStartFn);
    retitle(this, `${this.name} [${this.code}]`);
  }

  toString() {
    return `${this.name} [${this.code}]: ${this.message}`;
  }
}

/** Throws the caller's `message` if it is an error. `explain` makes the text if the caller gave none. */
function failWith(message, details, explain) {
  if (message instanceof Error) throw message;
  const error = new AssertionError({ ...details, message: message ?? explain?.() });
  error.generatedMessage = !message;
  throw error;
}

module.exports = { AssertionError, failWith };
