// What a failed comparison says.

const { inspect } = require('internal/inspect');

const IN_FULL = {
  compact: false,
  customInspect: false,
  depth: 1000,
  getters: true,
  maxArrayLength: Infinity,
  sorted: true,
};
/** Two values that are this short together are shown side by side. */
const SHORT_PAIR = 12;
const MOST_LINES = 50;

const isObject = (value) => typeof value === 'object' && value !== null;
const hasIdentity = (value) => Object(value) === value;
const clip = (text, length) => (text.length > length ? `${text.slice(0, length - 3)}...` : text);
const clipLines = (lines) => (lines.length > MOST_LINES ? [...lines.slice(0, MOST_LINES - 4), '...'] : lines);

function show(value) {
  if (!(value instanceof Error) || typeof value.stack !== 'string') return inspect(value, IN_FULL);
  // Stacks are not compared, so they would only hide the difference.
  const copy = Object.create(Object.getPrototypeOf(value), {
    ...Object.getOwnPropertyDescriptors(value),
    name: { value: value.name },
    message: { value: value.message },
    stack: { value: '' },
  });
  return inspect(copy, IN_FULL);
}

/** Sets the lines against each other by position, apart from those that both end with. */
function diffLines(actual, expected) {
  let tail = 0;
  while (tail < Math.min(actual.length, expected.length) && actual.at(-1 - tail) === expected.at(-1 - tail)) tail++;
  const lines = [];
  let [same, missing] = [[], []];
  let hasSkipped = false;
  // The outermost brackets are shown besides the lines of context.
  const endRun = (isLast) => {
    const [before, after] = [lines.length === 0 ? 2 : 1, isLast ? 3 : 2];
    const isLong = same.length > before + after + 1;
    hasSkipped ||= isLong;
    lines.push(...(isLong ? [...same.slice(0, before), '...', ...same.slice(-after)] : same));
    same = [];
  };
  for (let i = 0; i < Math.max(actual.length, expected.length) - tail; i++) {
    const [got, wanted] = [actual, expected].map((side) => (i < side.length - tail ? side[i] : undefined));
    if (got === wanted || got === `${wanted},` || wanted === `${got},`) {
      lines.push(...missing.splice(0));
      same.push(`  ${got.length > wanted.length ? got : wanted}`);
      continue;
    }
    endRun(false);
    if (got !== undefined) lines.push(`+ ${got}`);
    if (wanted !== undefined) missing.push(`- ${wanted}`);
    if (lines.length + missing.length > MOST_LINES) return { lines: [...lines, '...', ...missing, '...'], hasSkipped: true };
  }
  lines.push(...missing);
  same = same.concat(actual.slice(actual.length - tail).map((line) => `  ${line}`));
  endRun(true);
  return { lines, hasSkipped };
}

/** A line that points at the first difference, where that helps. */
function pointer(got, wanted) {
  if (got.includes('\n') || wanted.includes('\n') || got.length + wanted.length >= 80) return '';
  let column = 0;
  while (got[column] === wanted[column]) column++;
  return column > 2 ? `\n  ${' '.repeat(column)}^` : '';
}

function difference(heading, actual, expected) {
  const [got, wanted] = [show(actual), show(expected)];
  if (got === wanted) {
    return `Values have same structure but are not reference-equal:\n\n${clipLines(got.split('\n')).join('\n')}\n`;
  }
  const areZeros = actual === 0 && expected === 0;
  if (got.length + wanted.length <= SHORT_PAIR && !isObject(actual) && !isObject(expected) && !areZeros) {
    return `${heading}\n\n${got} !== ${wanted}\n`;
  }
  const { lines, hasSkipped } = diffLines(got.split('\n'), wanted.split('\n'));
  const legend = `+ actual - expected${hasSkipped ? ' ... Lines skipped' : ''}`;
  return `${heading}\n${legend}\n\n${lines.join('\n')}${pointer(got, wanted)}`;
}

function sameness(heading, actual) {
  const lines = clipLines(show(actual).split('\n'));
  if (lines.length > 1) return `${heading}\n\n${lines.join('\n')}\n`;
  return `${heading}${lines[0].length > 5 ? '\n\n' : ' '}${lines[0]}`;
}

function describeFailure(operator, actual, expected) {
  const both = (between, length) => clip(show(actual), length) + between + clip(show(expected), length);
  switch (operator) {
    case 'strictEqual':
      return hasIdentity(actual) && typeof actual === typeof expected && expected !== null
        ? difference('Expected "actual" to be reference-equal to "expected":', actual, expected)
        : difference('Expected values to be strictly equal:', actual, expected);
    case 'deepStrictEqual':
      return difference('Expected values to be strictly deep-equal:', actual, expected);
    case 'notStrictEqual':
      return hasIdentity(actual)
        ? sameness('Expected "actual" not to be reference-equal to "expected":', actual)
        : sameness('Expected "actual" to be strictly unequal to:', actual);
    case 'notDeepStrictEqual':
      return sameness('Expected "actual" not to be strictly deep-equal to:', actual);
    case 'deepEqual':
      return `Expected values to be loosely deep-equal:\n\n${both('\n\nshould loosely deep-equal\n\n', 512)}`;
    case 'notDeepEqual':
      return show(actual) === show(expected)
        ? `Expected "actual" not to be loosely deep-equal to:\n\n${clip(show(actual), 1024)}`
        : `Expected values not to be loosely deep-equal:\n\n${both('\n\nshould not loosely deep-equal\n\n', 512)}`;
    default:
      return both(` ${operator} `, 512);
  }
}

module.exports = { describeFailure };
