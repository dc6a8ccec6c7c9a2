// `console.table`.

const { invalidType } = require('internal/errors');
const { inspect } = require('internal/inspect');
const { widthOf } = require('internal/inspect/layout');

const isObject = (value) => (typeof value === 'object' && value !== null) || typeof value === 'function';

/** The header and the rows, as text. */
function cellsOf(data, wanted, show) {
  if (data instanceof Map) {
    return [['(iteration index)', 'Key', 'Values'], ...[...data].map((entry, i) => [i, ...entry].map(show))];
  }
  if (data instanceof Set) {
    return [['(iteration index)', 'Values'], ...[...data].map((value, i) => [i, value].map(show))];
  }
  const rows = Object.entries(data);
  const named = Object.create(null);
  for (const [, row] of rows) for (const name of wanted ?? (isObject(row) ? Object.keys(row) : [])) named[name] = true;
  const names = Object.keys(named);
  const hasValues = !wanted && rows.some(([, row]) => !isObject(row));
  const cells = rows.map(([index, row]) => [
    index,
    ...names.map((name) => (isObject(row) && Object.hasOwn(row, name) ? show(row[name]) : '')),
    ...(hasValues ? [isObject(row) ? '' : show(row)] : []),
  ]);
  return [['(index)', ...names, ...(hasValues ? ['Values'] : [])], ...cells];
}

function table(data, wanted, colors) {
  if (wanted !== undefined && !Array.isArray(wanted)) throw invalidType('properties', 'an instance of Array', wanted);
  const [header, ...rows] = cellsOf(data, wanted, (value) => {
    const isBig = isObject(value) && !Array.isArray(value) && Object.keys(value).length > 2;
    return inspect(value, { depth: isBig ? -1 : 0, maxArrayLength: 3, breakLength: Infinity, colors });
  });
  const widths = header.map((name, i) => rows.reduce((most, row) => Math.max(most, widthOf(row[i])), widthOf(name)));
  const rule = (left, middle, right) => left + widths.map((width) => '─'.repeat(width + 2)).join(middle) + right;
  const line = (row) => `│ ${row.map((cell, i) => cell + ' '.repeat(widths[i] - widthOf(cell))).join(' │ ')} │`;
  return [rule('┌', '┬', '┐'), line(header), rule('├', '┼', '┤'), ...rows.map(line), rule('└', '┴', '┘')].join('\n');
}

module.exports = { table };
