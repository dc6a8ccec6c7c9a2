// Puts an object's entries on one line, on a line each, or in columns.

const { displayWidth } = require('internal/inspect/engine');

const COLOUR = /\x1b\[\d\d?m/g;
/** The comma and the space after an entry. */
const GAP = 2;
/** Room that is left on a line for whatever comes before the object. */
const MARGIN = 10;
/** A list of up to this many entries is not put in columns. */
const SHORT_LIST = 6;
const MOST_COLUMNS = 15;
/** How much taller a character is than it is wide. */
const CHARACTER_ASPECT = 2.5;

const uncoloured = (text) => (text.includes('\x1b') ? text.replace(COLOUR, '') : text);

/** The number of terminal cells that a text takes. */
const widthOf = (text) => displayWidth(uncoloured(text));

/** How many columns make the entries look roughly square; 1 if their widths differ too much. */
function countColumns(widths, entryCount, { options, indent }) {
  const cell = widths.reduce((widest, width) => Math.max(widest, width), 0) + GAP;
  const total = widths.reduce((sum, width) => sum + width + GAP, 0);
  const areAlike = total / cell > 5 || cell <= 6 + GAP;
  if (!areAlike || 3 * cell + indent >= options.breakLength) return 1;
  const typicalCell = Math.max(cell - 3 - Math.sqrt(cell - total / entryCount), 1);
  const square = Math.round(Math.sqrt(CHARACTER_ASPECT * typicalCell * widths.length) / typicalCell);
  const fitting = Math.floor((options.breakLength - indent) / cell);
  return Math.min(square, fitting, options.compact * 4, MOST_COLUMNS);
}

function inColumns(entries, list, printer) {
  // The entry that says how many more there are gets a line of its own.
  const cells = entries.length > printer.options.maxArrayLength ? entries.slice(0, -1) : entries;
  const widths = cells.map(widthOf);
  const columns = countColumns(widths, entries.length, printer);
  if (columns <= 1) return entries;

  const columnWidths = new Array(columns).fill(0);
  widths.forEach((width, i) => (columnWidths[i % columns] = Math.max(columnWidths[i % columns], width)));
  const areNumbers = entries.every((_, i) => typeof list[i] === 'number' || typeof list[i] === 'bigint');
  const rows = [];
  cells.forEach((cell, i) => {
    const padding = ' '.repeat(columnWidths[i % columns] - widths[i]);
    const endsRow = (i + 1) % columns === 0 || i + 1 === cells.length;
    if (i % columns === 0) rows.push('');
    if (areNumbers) rows[rows.length - 1] += endsRow ? padding + cell : `${padding}${cell}, `;
    else rows[rows.length - 1] += endsRow ? cell : `${cell}, ${padding}`;
  });
  return rows.concat(entries.slice(cells.length));
}

function fitsOnALine(entries, { heading, open }, { options, indent }) {
  let length = indent + heading.length + open.length + MARGIN;
  for (const entry of entries) {
    length += (options.colors ? uncoloured(entry) : entry).length + GAP;
    if (length > options.breakLength || entry.includes('\n')) return false;
  }
  return !heading.includes('\n');
}

function arrange(entries, shape, object, level, printer) {
  const { compact } = printer.options;
  const start = shape.heading ? `${shape.heading} ${shape.open}` : shape.open;
  let lines = entries;
  if (compact >= 1) {
    if (shape.isList && entries.length > SHORT_LIST) lines = inColumns(entries, object, printer);
    const isShallow = compact === true || printer.lastOpened - level < compact;
    if (isShallow && lines.length === entries.length && fitsOnALine(entries, shape, printer)) {
      return `${start} ${entries.join(', ')} ${shape.close}`;
    }
  }
  const newline = `\n${' '.repeat(printer.indent)}`;
  return `${start}${newline}  ${lines.join(`,${newline}  `)}${newline}${shape.close}`;
}

module.exports = { arrange, widthOf };
