// The `assert` module.

const { coded, describeReceived, invalidType, unsupported } = require('internal/errors');
const { isDeepEqual, isLooselyEqual } = require('internal/assert/equality');
const { AssertionError, failWith } = require('internal/assert/error');

const inspect = (value) => require('internal/inspect').inspect(value);

function ok(...values) {
  const [actual, message] = values;
  if (actual) return;
  const explain = values.length === 0 ? () => 'No value argument passed to `assert.ok()`' : undefined;
  failWith(message, { actual, expected: true, operator: '==' }, explain);
}

function comparing(operator, holds) {
  return (...values) => {
    if (values.length < 2) {
      throw coded(TypeError, 'ERR_MISSING_ARGS', 'The "actual" and "expected" arguments must be specified');
    }
    const [actual, expected, message] = values;
    if (!holds(actual, expected)) failWith(message, { actual, expected, operator });
  };
}

function matching(operator, shouldMatch, complaint) {
  return (actual, expected, message) => {
    if (!(expected instanceof RegExp)) throw invalidType('regexp', 'an instance of RegExp', expected);
    if (typeof actual === 'string' && expected.test(actual) === shouldMatch) return;
    failWith(message, { actual, expected, operator }, () =>
      typeof actual === 'string'
        ? `The input ${complaint} the regular expression ${inspect(expected)}. Input:\n\n${inspect(actual)}\n`
        : `The "string" argument must be of type string. Received ${describeReceived(actual)}`);
  };
}

const methods = {
  AssertionError,
  ok,
  equal: comparing('==', isLooselyEqual),
  notEqual: comparing('!=', (left, right) => !isLooselyEqual(left, right)),
  strictEqual: comparing('strictEqual', Object.is),
  notStrictEqual: comparing('notStrictEqual', (left, right) => !Object.is(left, right)),
  deepEqual: comparing('deepEqual', (left, right) => isDeepEqual(left, right, false)),
  notDeepEqual: comparing('notDeepEqual', (left, right) => !isDeepEqual(left, right, false)),
  deepStrictEqual: comparing('deepStrictEqual', (left, right) => isDeepEqual(left, right, true)),
  notDeepStrictEqual: comparing('notDeepStrictEqual', (left, right) => !isDeepEqual(left, right, true)),
  match: matching('match', true, 'did not match'),
  doesNotMatch: matching('doesNotMatch', false, 'was expected to not match'),
  ...require('internal/assert/throwing'),
  fail(message, ...rest) {
    if (rest.length > 0) throw unsupported('assert.fail(actual, expected)', 'give it only a message');
    failWith(message, { operator: 'fail' }, () => 'Failed');
  },
  ifError(actual) {
    if (actual === null || actual === undefined) return;
    const what = typeof actual.message === 'string' ? actual.message || actual.constructor.name : inspect(actual);
    const message = `ifError got unwanted exception: ${what}`;
    throw new AssertionError({ actual, expected: null, operator: 'ifError', message });
  },
};

const strict = Object.assign((...values) => ok(...values), methods, {
  equal: methods.strictEqual,
  notEqual: methods.notStrictEqual,
  deepEqual: methods.deepStrictEqual,
  notDeepEqual: methods.notDeepStrictEqual,
});
strict.strict = strict;

module.exports = Object.assign(ok, methods, { strict });
