// The methods of `console` beyond logging: groups, counters, timers and the like.

const { format } = require('internal/format');

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;

function describeSpan(span) {
  if (span < SECOND) return `${Number(span.toFixed(3))}ms`;
  if (span < MINUTE) return `${(span / SECOND).toFixed(3)}s`;
  const seconds = ((span % MINUTE) / SECOND).toFixed(3).padStart(6, '0');
  const minutes = `${Math.floor((span % HOUR) / MINUTE)}`;
  if (span < HOUR) return `${minutes}:${seconds} (m:ss.mmm)`;
  return `${Math.floor(span / HOUR)}:${minutes.padStart(2, '0')}:${seconds} (h:mm:ss.mmm)`;
}

module.exports = (console, state, hasColours) => {
  const counts = new Map();
  const starts = new Map();

  function logTime(method, label, values) {
    if (!starts.has(label)) process.emitWarning(`No such label '${label}' for console.${method}()`);
    else console.log('%s: %s', label, describeSpan(performance.now() - starts.get(label)), ...values);
  }

  function group(...values) {
    if (values.length > 0) console.log(...values);
    state.indent += '  ';
  }

  return {
    assert(condition, ...values) {
      if (condition) return;
      console.warn(values.length > 0 ? `Assertion failed: ${values[0]}` : 'Assertion failed', ...values.slice(1));
    },
    count(label = 'default') {
      const count = (counts.get(`${label}`) ?? 0) + 1;
      counts.set(`${label}`, count);
      console.log(`${label}: ${count}`);
    },
    countReset(label = 'default') {
      if (!counts.delete(`${label}`)) process.emitWarning(`Count for '${label}' does not exist`);
    },
    dir(value, options) {
      console.log(require('internal/inspect').inspect(value, { customInspect: false, colors: hasColours(), ...options }));
    },
    group,
    groupCollapsed: group,
    groupEnd() {
      state.indent = state.indent.slice(2);
    },
    table(data, columns) {
      const isTabular = typeof data === 'object' && data !== null;
      console.log(isTabular ? require('internal/console/table').table(data, columns, hasColours()) : data);
    },
    time(label = 'default') {
      if (starts.has(`${label}`)) process.emitWarning(`Label '${label}' already exists for console.time()`);
      else starts.set(`${label}`, performance.now());
    },
    timeEnd(label = 'default') {
      logTime('timeEnd', `${label}`, []);
      starts.delete(`${label}`);
    },
    timeLog(label = 'default', ...values) {
      logTime('timeLog', `${label}`, values);
    },
    trace(...values) {
      const frames = new Error().stack.split('\n').filter((line) => /^ {4}at (?!.*node:.*console)/.test(line));
      console.error([values.length > 0 ? `Trace: ${format(values)}` : 'Trace', ...frames].join('\n'));
    },
  };
};
