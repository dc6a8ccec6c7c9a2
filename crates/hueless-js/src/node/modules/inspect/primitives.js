// Strings, numbers, symbols and property names as text.

const ESCAPES = { '\b': '\\b', '\t': '\\t', '\n': '\\n', '\f': '\\f', '\r': '\\r', '\\': '\\\\', "'": "\\'" };
// With the `u` flag a surrogate matches only where it has no partner.
const UNPRINTABLE = /[\x00-\x1f\x7f-\x9f\\'\ud800-\udfff]/gu;
const IDENTIFIER = /^[a-zA-Z_][a-zA-Z_0-9]*$/;
/** A string no longer than this stays in one piece, however little room there is. */
const SHORT_STRING = 16;

function escape(text, mark = "'") {
  return text.replace(UNPRINTABLE, (character) => {
    if (character === "'" && mark !== "'") return character;
    const hex = character.charCodeAt(0).toString(16);
    return ESCAPES[character] ?? (hex.length > 2 ? `\\u${hex}` : `\\x${hex.toUpperCase().padStart(2, '0')}`);
  });
}

/** Quotes with the first mark that the text does not itself hold. */
function quote(text) {
  let mark = "'";
  if (text.includes("'")) {
    if (!text.includes('"')) mark = '"';
    else if (!text.includes('`') && !text.includes('${')) mark = '`';
  }
  return mark + escape(text, mark) + mark;
}

const more = (count, noun) => `... ${count} more ${noun}${count === 1 ? '' : 's'}`;

function describeString(whole, { options, indent, style }) {
  const text = whole.slice(0, options.maxStringLength);
  const rest = text.length < whole.length ? more(whole.length - text.length, 'character') : '';
  const isLong = text.length > SHORT_STRING && text.length > options.breakLength - indent - 4;
  const lines = isLong ? text.match(/[^\n]*\n|[^\n]+/g) : [text];
  return lines.map((line) => style(quote(line), 'string')).join(` +\n${' '.repeat(indent + 2)}`) + rest;
}

const describeNumber = (number) => (Object.is(number, -0) ? '-0' : `${number}`);

function describePrimitive(value, printer) {
  const type = value === null ? 'null' : typeof value;
  if (type === 'string') return describeString(value, printer);
  if (type === 'number') return printer.style(describeNumber(value), type);
  return printer.style(type === 'bigint' ? `${value}n` : String(value), type);
}

function describeKey(key, isEnumerable, style) {
  if (typeof key === 'symbol') return `[${style(escape(String(key)), 'symbol')}]`;
  if (key === '__proto__') return "['__proto__']";
  if (!isEnumerable) return `[${escape(key)}]`;
  return IDENTIFIER.test(key) ? key : style(quote(key), 'string');
}

module.exports = { describePrimitive, describeNumber, describeKey, more };
