// The global `console`. Nearly every script loads this file, so all but plain logging is left to others.

const state = { indent: '' };
const STDOUT = 1;
const STDERR = 2;

function print(stream, values) {
  if (!state.indent && binding.printPlain(stream, values)) return;
  const text = require('internal/format').format(values, { colors: binding.hasColours(stream) });
  binding.printPlain(stream, [state.indent + text.replaceAll('\n', `\n${state.indent}`)]);
}

const console = {
  log(...values) { print(STDOUT, values); },
  info(...values) { print(STDOUT, values); },
  debug(...values) { print(STDOUT, values); },
  warn(...values) { print(STDERR, values); },
  error(...values) { print(STDERR, values); },
};

for (const name of [
  'assert', 'count', 'countReset', 'dir', 'group', 'groupCollapsed', 'groupEnd',
  'table', 'time', 'timeEnd', 'timeLog', 'trace',
]) {
  console[name] = (...values) => {
    state.extras ??= require('internal/console/extras')(console, state, () => binding.hasColours(STDOUT));
    state.extras[name](...values);
  };
}

module.exports = console;
