// The locale methods of dates. Each locale has its usual form, in any time zone. In en-US the parts can be chosen too.

const native = require('internal/locale/native');
const { choice, conventionsFor, refuseOthers } = require('internal/locale/tags');

const errors = () => require('internal/errors');
const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const DIGITS = ['numeric', '2-digit'];
const WORDS = ['long', 'short', 'narrow'];
const DATE_PARTS = { weekday: WORDS, year: DIGITS, month: [...DIGITS, ...WORDS], day: DIGITS };
const TIME_PARTS = { hour: DIGITS, minute: DIGITS, second: DIGITS };
const WHOLE_DATE = { year: 'numeric', month: 'numeric', day: 'numeric' };
const WHOLE_TIME = { hour: 'numeric', minute: 'numeric', second: 'numeric' };
const DATE_STYLES = {
  full: { ...WHOLE_DATE, month: 'long', weekday: 'long' },
  long: { ...WHOLE_DATE, month: 'long' },
  medium: { ...WHOLE_DATE, month: 'short' },
  short: { ...WHOLE_DATE, year: '2-digit' },
};
const ONLY = {
  calendar: 'gregory',
  dayPeriod: undefined,
  era: undefined,
  formatMatcher: 'best fit',
  fractionalSecondDigits: undefined,
  numberingSystem: 'latn',
  timeZoneName: undefined,
};
const ONLY_IN_US = Object.fromEntries(
  [...Object.keys({ ...DATE_PARTS, ...TIME_PARTS }), 'dateStyle', 'timeStyle', 'hour12', 'hourCycle'].map((name) => [name, undefined]),
);

const two = (number) => `${number % 100}`.padStart(2, '0');
const digits = (number, form) => (form === '2-digit' ? two(number) : `${number}`);
const word = (name, form) => name.slice(0, { short: 3, narrow: 1 }[form]);

/** A date whose UTC fields are what clocks show in the zone. */
function wallClock(date, zone) {
  const time = date.getTime();
  const fields = [date.getMonth(), date.getDate(), date.getHours(), date.getMinutes(), date.getSeconds()];
  const year = date.getFullYear();
  if (year < 100 || year > 9000) throw errors().unsupported(`the year ${year}`, 'use toISOString');
  if (zone === undefined) return new Date(Date.UTC(year, ...fields));
  const offset = native.offset(`${zone}`, time);
  if (offset === undefined) throw new RangeError(`Invalid time zone specified: ${zone}`);
  return new Date(time + offset * 1000);
}

function usualDate(wall, { date }) {
  const numbers = { Y: wall.getUTCFullYear(), M: wall.getUTCMonth() + 1, D: wall.getUTCDate() };
  return date.replace(/([YMD])\1?/g, (run, letter) => `${numbers[letter]}`.padStart(run.length, '0'));
}

function usualTime(wall, { time, halves }) {
  const [hour, rest] = [wall.getUTCHours(), `:${two(wall.getUTCMinutes())}:${two(wall.getUTCSeconds())}`];
  return halves ? `${hour % 12 || 12}${rest} ${halves[hour < 12 ? 0 : 1]}` : `${hour}`.padStart(time.length, '0') + rest;
}

const refuseParts = (parts) => errors().unsupported(Object.keys(parts).join(', '), 'these parts of a date cannot be written on their own');

function chosenDate(wall, parts) {
  const { weekday, year, month, day } = parts;
  if ((!month && (year ? day || weekday : day && weekday)) || (weekday && month && !day)) throw refuseParts(parts);
  const [y, d] = [year && digits(wall.getUTCFullYear(), year), day && digits(wall.getUTCDate(), day)];
  const text = WORDS.includes(month)
    ? [[word(MONTHS[wall.getUTCMonth()], month), d].filter(Boolean).join(' '), y].filter(Boolean).join(d ? ', ' : ' ')
    : [month && digits(wall.getUTCMonth() + 1, month), d, y].filter(Boolean).join('/');
  return [weekday && word(WEEKDAYS[wall.getUTCDay()], weekday), text].filter(Boolean).join(', ');
}

function chosenTime(wall, parts, cycle) {
  const { hour, minute, second } = parts;
  if (!hour || (second && !minute)) throw refuseParts(parts);
  const hours = wall.getUTCHours();
  const rest = (minute ? `:${two(wall.getUTCMinutes())}` : '') + (second ? `:${two(wall.getUTCSeconds())}` : '');
  if (cycle === 'h23' || cycle === 'h24') return two(cycle === 'h24' ? hours || 24 : hours) + rest;
  return `${digits(cycle === 'h11' ? hours % 12 : hours % 12 || 12, hour)}${rest} ${hours < 12 ? 'AM' : 'PM'}`;
}

/** The parts that the options name, or undefined if they name none. */
function partsIn(options, table) {
  const named = Object.keys(table).filter((name) => options[name] !== undefined);
  return named.length > 0 ? Object.fromEntries(named.map((name) => [name, choice(options, name, table[name])])) : undefined;
}

function inUs(wall, options, showsDate, showsTime) {
  let [date, time] = [partsIn(options, DATE_PARTS), partsIn(options, TIME_PARTS)];
  const [dateStyle, timeStyle] = ['dateStyle', 'timeStyle'].map((name) => choice(options, name, Object.keys(DATE_STYLES)));
  if (dateStyle || timeStyle) {
    if (date || time || (dateStyle && !showsDate) || (timeStyle && !showsTime)) throw new TypeError('Invalid option: dateStyle or timeStyle');
    if (timeStyle === 'full' || timeStyle === 'long') throw errors().unsupported('options.timeStyle', "there are 'short' and 'medium'");
    [date, time] = [DATE_STYLES[dateStyle], timeStyle && { ...WHOLE_TIME, second: timeStyle === 'medium' }];
  } else if (!(showsDate && date) && !(showsTime && time)) {
    [date, time] = [showsDate ? WHOLE_DATE : date, showsTime ? WHOLE_TIME : time];
  }
  const { hour12 } = options;
  // With `hour12: false`, Node 20 writes the hour after midnight as 24.
  const cycle = hour12 === undefined ? choice(options, 'hourCycle', ['h11', 'h12', 'h23', 'h24']) : hour12 ? 'h12' : 'h24';
  const joint = date?.month === 'long' ? ' at ' : date?.weekday && !date.month ? ' ' : ', ';
  return [date && chosenDate(wall, date), time && chosenTime(wall, time, cycle)].filter(Boolean).join(joint);
}

function write(date, locales, options, showsDate, showsTime) {
  if (Number.isNaN(Date.prototype.getTime.call(date))) return 'Invalid Date';
  const conventions = conventionsFor(locales);
  refuseOthers(options, ONLY);
  const wall = wallClock(date, options.timeZone);
  if (conventions.tag === 'en-US') return inUs(wall, options, showsDate, showsTime);
  const hasOwnCycle = options.hour12 === false && !conventions.halves;
  refuseOthers(options, hasOwnCycle ? { ...ONLY_IN_US, hour12: false } : ONLY_IN_US, `it works in en-US, and not in ${conventions.tag}`);
  return [showsDate && usualDate(wall, conventions), showsTime && usualTime(wall, conventions)].filter(Boolean).join(conventions.joint);
}

module.exports = {
  toLocaleString(locales, options = {}) { return write(this, locales, options, true, true); },
  toLocaleDateString(locales, options = {}) { return write(this, locales, options, true, false); },
  toLocaleTimeString(locales, options = {}) { return write(this, locales, options, false, true); },
};
