// Assertions about what a function throws, or a promise is rejected with.

const { checkType, coded, describeReceived, invalidType, invalidValue } = require('internal/errors');
const { AssertionError, failWith } = require('internal/assert/error');

const inspect = (value, options) => require('internal/inspect').inspect(value, options);
const isDeepEqual = (left, right) => require('internal/assert/equality').isDeepEqual(left, right, true);
const diff = (left, right) => require('internal/assert/messages').describeFailure('deepStrictEqual', left, right);

const NOTHING = Symbol('nothing thrown');
const isErrorClass = (type) => type === Error || Object.prototype.isPrototypeOf.call(Error, type);
const isThenable = (value) => typeof value?.then === 'function' && typeof value.catch === 'function';

function thrownBy(action) {
  checkType(action, 'fn', 'function');
  try {
    action();
  } catch (error) {
    return error;
  }
  return NOTHING;
}

async function rejectionOf(source) {
  const promise = typeof source === 'function' ? source() : source;
  if (!isThenable(promise)) {
    if (promise === source) throw invalidType('promiseFn', 'of type function or an instance of Promise', source);
    const got = describeReceived(promise);
    const message = `Expected instance of Promise to be returned from the "promiseFn" function but got ${got}.`;
    throw coded(TypeError, 'ERR_INVALID_RETURN_VALUE', message);
  }
  return promise.then(() => NOTHING, (error) => error);
}

/** Holds just the compared properties of an error, for the message. */
class Comparison {}

function mismatchOfProperties(actual, expected) {
  if (typeof actual !== 'object' || actual === null) return diff(actual, expected);
  const keys = Object.keys(expected).concat(expected instanceof Error ? ['name', 'message'] : []);
  if (keys.length === 0) throw invalidValue('error', expected, 'may not be an empty object');
  const fitsPattern = (key) =>
    expected[key] instanceof RegExp && typeof actual[key] === 'string' && actual[key].search(expected[key]) >= 0;
  if (keys.every((key) => fitsPattern(key) || (key in actual && isDeepEqual(actual[key], expected[key])))) return null;
  const [got, wanted] = [new Comparison(), new Comparison()];
  for (const key of keys) {
    if (key in actual) got[key] = actual[key];
    wanted[key] = fitsPattern(key) ? actual[key] : expected[key];
  }
  return diff(got, wanted);
}

/** Why `actual` is not what was expected, or null if it is. */
function mismatch(actual, expected) {
  if (expected instanceof RegExp) {
    if (String(actual).search(expected) >= 0) return null;
    return `The input did not match the regular expression ${inspect(expected)}. Input:\n\n${inspect(String(actual))}\n`;
  }
  if (typeof expected !== 'function') return mismatchOfProperties(actual, expected);
  if (expected.prototype !== undefined && actual instanceof expected) return null;
  const isError = actual instanceof Error;
  if (isErrorClass(expected)) {
    const received = isError ? actual.constructor.name : inspect(actual, { depth: -1 });
    const detail = isError && actual.message ? `\n\nError message:\n\n${actual.message}` : '';
    return `The error is expected to be an instance of "${expected.name}". Received "${received}"${detail}`;
  }
  const verdict = expected.call({}, actual);
  if (verdict === true) return null;
  const name = expected.name ? `"${expected.name}" ` : '';
  const detail = isError ? `\n\nCaught error:\n\n${actual}` : '';
  return `The ${name}validation function is expected to return "true". Received ${inspect(verdict)}${detail}`;
}

function expectError(operator, noun, actual, expected, message) {
  if (typeof expected === 'string' && message === undefined) {
    if (actual === expected || actual?.message === expected) {
      const what = `The error ${actual === expected ? '' : 'message '}"${expected}" is identical to the message.`;
      throw coded(TypeError, 'ERR_AMBIGUOUS_ARGUMENT', `The "error/message" argument is ambiguous. ${what}`);
    }
    [expected, message] = [undefined, expected];
  } else if (expected != null && Object(expected) !== expected) {
    throw invalidType('error', 'of type function or an instance of Error, RegExp, or Object', expected);
  }
  if (actual === NOTHING) {
    const text = `Missing expected ${noun}${expected?.name ? ` (${expected.name})` : ''}${message ? `: ${message}` : '.'}`;
    throw new AssertionError({ actual: undefined, expected, operator, message: text });
  }
  const reason = expected ? mismatch(actual, expected) : null;
  if (reason !== null) failWith(message, { actual, expected, operator }, () => reason);
}

function expectNoError(operator, noun, actual, expected, message) {
  if (actual === NOTHING) return;
  if (typeof expected === 'string') [expected, message] = [undefined, expected];
  if (expected && typeof expected !== 'function' && !(expected instanceof RegExp)) {
    throw invalidType('expected', 'of type function or an instance of RegExp', expected);
  }
  if (expected && mismatch(actual, expected) !== null) throw actual;
  const text = `Got unwanted ${noun}${message ? `: ${message}` : '.'}\nActual message: "${actual?.message}"`;
  throw new AssertionError({ actual, expected, operator, message: text });
}

module.exports = {
  throws(action, expected, message) {
    expectError('throws', 'exception', thrownBy(action), expected, message);
  },
  doesNotThrow(action, expected, message) {
    expectNoError('doesNotThrow', 'exception', thrownBy(action), expected, message);
  },
  async rejects(source, expected, message) {
    expectError('rejects', 'rejection', await rejectionOf(source), expected, message);
  },
  async doesNotReject(source, expected, message) {
    expectNoError('doesNotReject', 'rejection', await rejectionOf(source), expected, message);
  },
};
