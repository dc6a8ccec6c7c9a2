// The locale methods of strings.

const native = require('internal/locale/native');
const { choice, defaultTag, firstTag, refuseOthers } = require('internal/locale/tags');

/** A sort asks for the same collator at each comparison. */
let latest = {};

function textOf(value) {
  if (value === null || value === undefined) throw new TypeError(`A method of strings was called on ${value}`);
  return `${value}`;
}

const switchOf = (value) => (value === undefined ? undefined : Boolean(value));

function collatorFor(locales, options) {
  const { sensitivity, numeric, caseFirst, ignorePunctuation, usage, collation } = options;
  const key = `${locales} ${sensitivity} ${numeric} ${caseFirst} ${ignorePunctuation} ${usage} ${collation}`;
  if (key === latest.key) return latest.collator;
  refuseOthers(options, { usage: 'sort', collation: undefined });
  const tag = firstTag(locales) ?? defaultTag();
  const strength = choice(options, 'sensitivity', ['base', 'accent', 'case', 'variant']);
  const first = choice(options, 'caseFirst', ['upper', 'lower', 'false']);
  const collator = native.collator(tag, strength, switchOf(numeric), first, switchOf(ignorePunctuation));
  if (!collator) throw require('internal/errors').unsupported(tag);
  latest = { key, collator };
  return collator;
}

let plain;

function localeCompare(other, locales, options) {
  const isPlain = locales === undefined && options === undefined;
  const collator = isPlain ? (plain ??= collatorFor(undefined, {})) : collatorFor(locales, options ?? {});
  return native.compare(collator, textOf(this), `${other}`);
}

/** Unicode has rules of case for these languages alone. */
const TURKIC = /^(az|tr)\b/;
const INTRICATE = { toLowerCase: /^lt\b/, toUpperCase: /^(el|hy|lt)\b/ };

function changeCase(text, locales, method, turkic) {
  const tag = firstTag(locales) ?? 'und';
  if (INTRICATE[method].test(tag) && /[^\0-\x7f]/.test(text)) throw require('internal/errors').unsupported(tag, `use ${method}`);
  return (TURKIC.test(tag) ? turkic(text) : text)[method]();
}

module.exports = {
  localeCompare,
  toLocaleLowerCase(locales) {
    return changeCase(textOf(this), locales, 'toLowerCase', (text) => text.replace(/I\u0307|İ/g, 'i').replaceAll('I', 'ı'));
  },
  toLocaleUpperCase(locales) {
    return changeCase(textOf(this), locales, 'toUpperCase', (text) => text.replaceAll('i', 'İ'));
  },
};
