// Errors with Node's codes and messages, and the checks of arguments that throw them.

/** The frames that only made the error, or the assertion that failed. */
const OWN_FRAMES = /^(\n {4}at .*\bnode:(internal\/errors|(internal\/)?assert)\b.*)+/;

const inspect = (value, options) => require('internal/inspect').inspect(value, options);

/** Rewrites the first line of a stack, which shows the code although the name does not. */
function retitle(error, title) {
  const start = error.stack?.indexOf('\n    at ', error.message.length) ?? -1;
  const frames = start < 0 ? '' : error.stack.slice(start).replace(OWN_FRAMES, '');
  const value = `${title}: ${error.message}${frames}`;
  Object.defineProperty(error, 'stack', { value, writable: true, configurable: true });
}

function toString() {
  return `${this.name} [${this.code}]: ${this.message}`;
}

function coded(Type, code, message) {
  const error = new Type(message);
  retitle(error, `${error.name} [${code}]`);
  Object.defineProperty(error, 'toString', { value: toString, writable: true, configurable: true });
  error.code = code;
  return error;
}

function describeReceived(value) {
  if (value === null || value === undefined) return `${value}`;
  if (typeof value === 'function') return `function ${value.name}`;
  if (typeof value !== 'object') {
    const shown = typeof value === 'string' && value.length > 28 ? `${value.slice(0, 25)}...` : value;
    return `type ${typeof value} (${inspect(shown)})`;
  }
  return value.constructor?.name ? `an instance of ${value.constructor.name}` : inspect(value, { depth: -1 });
}

const roleOf = (name) => (name.includes('.') ? 'property' : 'argument');

/** `expected` continues "must be", as in "of type string". */
function invalidType(name, expected, value) {
  const subject = name.endsWith(' argument') ? name : `"${name}" ${roleOf(name)}`;
  const message = `The ${subject} must be ${expected}. Received ${describeReceived(value)}`;
  return coded(TypeError, 'ERR_INVALID_ARG_TYPE', message);
}

function invalidValue(name, value, reason = 'is invalid') {
  const message = `The ${roleOf(name)} '${name}' ${reason}. Received ${inspect(value)}`;
  return coded(TypeError, 'ERR_INVALID_ARG_VALUE', message);
}

function outOfRange(name, range, value) {
  const message = `The value of "${name}" is out of range. It must be ${range}. Received ${inspect(value)}`;
  return coded(RangeError, 'ERR_OUT_OF_RANGE', message);
}

/** For an option or a hook that Node has and we do not, since to ignore it would give a wrong answer. */
function unsupported(name, advice) {
  return coded(TypeError, 'ERR_INVALID_ARG_VALUE', `'${name}' is not supported by hueless${advice ? `: ${advice}` : ''}`);
}

function missingArguments(...names) {
  const listed = names.map((name) => `"${name}"`).join(' and ');
  return coded(TypeError, 'ERR_MISSING_ARGS', `The ${listed} argument${names.length > 1 ? 's' : ''} must be specified`);
}

const invalidState = (message) => coded(TypeError, 'ERR_INVALID_STATE', `Invalid state: ${message}`);

class AbortError extends Error {
  constructor(signal) {
    super('The operation was aborted', { cause: signal.reason });
    this.code = 'ABORT_ERR';
    this.name = 'AbortError';
    retitle(this, this.name);
  }
}

function checkType(value, name, type) {
  if (typeof value !== type || value === null) throw invalidType(name, `of type ${type}`, value);
}

function checkInteger(value, name, least, most) {
  checkType(value, name, 'number');
  if (!Number.isInteger(value)) throw outOfRange(name, 'an integer', value);
  if (value < least || value > most) throw outOfRange(name, `>= ${least} && <= ${most}`, value);
}

function checkSignal(signal, name = 'options.signal') {
  if (signal === undefined || (typeof signal === 'object' && signal !== null && 'aborted' in signal)) return;
  throw invalidType(name, 'an instance of AbortSignal', signal);
}

module.exports = {
  AbortError,
  checkInteger,
  checkSignal,
  checkType,
  coded,
  describeReceived,
  invalidState,
  invalidType,
  invalidValue,
  missingArguments,
  outOfRange,
  retitle,
  unsupported,
};
