// The locales and options that a script asks for, and the conventions of those in which we write dates and numbers.

const native = require('internal/locale/native');

const errors = () => require('internal/errors');
const NO_BREAK = '\u00a0';

/**
 * In a pattern `Y`, `M` and `D` are the date, and `H` is the hour of 24. A letter that is doubled is padded to two digits.
 * `least` is the number of digits from which they are grouped, and `later` the size of all groups but the last.
 */
const USUAL = { joint: ', ', time: 'HH', group: ',', point: '.', percent: '%', least: 4, later: 3 };
const CONTINENTAL = { group: '.', point: ',' };
const CONVENTIONS = {
  __proto__: null,
  'de-DE': { date: 'D.M.Y', ...CONTINENTAL, percent: `${NO_BREAK}%` },
  'en-US': { date: 'M/D/Y', halves: ['AM', 'PM'] },
  'en-AU': { date: 'DD/MM/Y', halves: ['am', 'pm'] },
  'en-CA': { date: 'Y-MM-DD', halves: ['a.m.', 'p.m.'] },
  'en-GB': { date: 'DD/MM/Y' },
  'en-IN': { date: 'D/M/Y', halves: ['am', 'pm'], later: 2 },
  'es-ES': { date: 'D/M/Y', time: 'H', ...CONTINENTAL, percent: `${NO_BREAK}%`, least: 5 },
  'fr-FR': { date: 'DD/MM/Y', joint: ' ', group: '\u202f', point: ',', percent: `${NO_BREAK}%` },
  'it-IT': { date: 'DD/MM/Y', ...CONTINENTAL, least: 5 },
  'ja-JP': { date: 'Y/M/D', joint: ' ', time: 'H' },
  'nl-NL': { date: 'D-M-Y', ...CONTINENTAL },
  'pt-BR': { date: 'DD/MM/Y', ...CONTINENTAL },
  'zh-CN': { date: 'Y/M/D', joint: ' ' },
};

/** A language alone stands for its first locale in the table. */
const findTag = (tag) => (tag in CONVENTIONS ? tag : Object.keys(CONVENTIONS).find((each) => each.startsWith(`${tag}-`)));

let ownTag;

/** The environment's locale. */
function defaultTag() {
  if (ownTag) return ownTag;
  const { LC_ALL, LC_MESSAGES, LANG } = process.env;
  return (ownTag = native.canonical((LC_ALL || LC_MESSAGES || LANG || 'C').split(/[.@]/)[0].replace('_', '-')) ?? 'en-US');
}

/** The first of the locales, or undefined if there is none. */
function firstTag(locales) {
  if (locales === undefined) return undefined;
  const tags = Array.from(typeof locales === 'string' ? [locales] : locales, (given) => {
    if (typeof given !== 'string') throw new TypeError('A locale must be a string');
    // A well-formed tag that names no language, which scripts use to ask for the default.
    const tag = given === 'default' ? undefined : native.canonical(given) ?? null;
    if (tag === null) throw new RangeError(`Incorrect locale information provided: ${given}`);
    return tag;
  });
  return tags.find(Boolean);
}

/** A locale that is asked for must be in the table. The environment's gives way to en-US if it is not. */
function conventionsFor(locales) {
  const asked = firstTag(locales);
  const tag = asked === undefined ? findTag(defaultTag()) ?? 'en-US' : findTag(asked);
  if (!tag) throw errors().unsupported(asked, `dates and numbers can be written for ${Object.keys(CONVENTIONS).join(', ')}`);
  return { tag, ...USUAL, ...CONVENTIONS[tag] };
}

/** The option's value as a string, which must be one of `values`, or undefined. */
function choice(options, name, values) {
  if (options[name] === undefined) return undefined;
  const value = `${options[name]}`;
  if (!values.includes(value)) throw new RangeError(`Value ${value} is out of range for the option ${name}`);
  return value;
}

/** Throws for each option that has another value than the one given here, which is all that we do. */
function refuseOthers(options, only, where) {
  for (const name in only) {
    if (options[name] !== undefined && options[name] !== only[name]) throw errors().unsupported(`options.${name}`, where);
  }
}

module.exports = { choice, conventionsFor, defaultTag, firstTag, refuseOthers };
