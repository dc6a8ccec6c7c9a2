// `toLocaleString` of numbers and BigInts.

const { choice, conventionsFor, refuseOthers } = require('internal/locale/tags');

const ONLY = {
  maximumSignificantDigits: undefined,
  minimumSignificantDigits: undefined,
  notation: 'standard',
  numberingSystem: 'latn',
  roundingIncrement: 1,
  roundingMode: 'halfExpand',
  roundingPriority: 'auto',
  signDisplay: 'auto',
  trailingZeroDisplay: 'auto',
};
/** In en-US: each currency's sign, and its digits after the point. */
const CURRENCIES = { __proto__: null, EUR: ['€', 2], GBP: ['£', 2], JPY: ['¥', 0], USD: ['$', 2] };

function countOf(options, name, least, most) {
  if (options[name] === undefined) return undefined;
  const count = Number(options[name]);
  if (!(count >= least && count <= most)) throw new RangeError(`${name} value is out of range.`);
  return Math.floor(count);
}

function currencyOf(options, tag) {
  if (options.currency === undefined) throw new TypeError('Currency code is required with currency style.');
  refuseOthers(options, { currencyDisplay: 'symbol', currencySign: 'standard' });
  const currency = tag === 'en-US' && CURRENCIES[`${options.currency}`.toUpperCase()];
  if (currency) return currency;
  throw require('internal/errors').unsupported('options.currency', `there are only ${Object.keys(CURRENCIES).join(', ')}, in en-US`);
}

/** The size of the number times 10 to the `power`, as a BigInt. It rounds the digits that `toString` shows, half up. */
function scaled(number, power) {
  const [, whole, fraction = '', exponent = 0] = /(\d+)(?:\.(\d+))?(?:e(.+))?/.exec(`${number}`);
  const [digits, shift] = [BigInt(whole + fraction), power + Number(exponent) - fraction.length];
  const factor = 10n ** BigInt(Math.abs(shift));
  return shift >= 0 ? digits * factor : (2n * digits + factor) / (2n * factor);
}

function grouped(digits, { group, later }) {
  const groups = [digits.slice(-3)];
  for (let end = digits.length - 3; end > 0; end -= later) groups.push(digits.slice(Math.max(end - later, 0), end));
  return groups.reverse().join(group);
}

/** The number of digits from which they are grouped. */
function leastGrouped(options, { least }) {
  const { useGrouping = 'auto' } = options;
  if (!useGrouping || useGrouping === true) return useGrouping ? 4 : Infinity;
  return { always: 4, min2: 5 }[choice(options, 'useGrouping', ['always', 'auto', 'min2', 'true', 'false'])] ?? least;
}

exports.toLocaleString = function (locales, options = {}) {
  const number = typeof this === 'bigint' || this instanceof BigInt ? BigInt(this) : Number.prototype.valueOf.call(this);
  const conventions = conventionsFor(locales);
  const style = choice(options, 'style', ['decimal', 'percent', 'currency', 'unit']) ?? 'decimal';
  refuseOthers(options, style === 'unit' ? { style: 'decimal' } : ONLY);
  const [sign, usualLeast, usualMost = usualLeast] = style === 'currency' ? currencyOf(options, conventions.tag) : ['', 0, style === 'percent' ? 0 : 3];
  const [askedLeast, askedMost] = ['minimum', 'maximum'].map((end) => countOf(options, `${end}FractionDigits`, 0, 20));
  const least = askedLeast ?? Math.min(usualLeast, askedMost ?? usualLeast);
  const most = askedMost ?? Math.max(usualMost, least);
  if (least > most) throw new RangeError('maximumFractionDigits value is out of range.');
  const width = countOf(options, 'minimumIntegerDigits', 1, 21) ?? 1;

  let text = Number.isNaN(number) ? 'NaN' : '∞';
  if (typeof number === 'bigint' || Number.isFinite(number)) {
    const digits = `${scaled(number, most + (style === 'percent' ? 2 : 0))}`.padStart(most + width, '0');
    const whole = digits.slice(0, digits.length - most);
    const fraction = digits.slice(whole.length).replace(/0+$/, '').padEnd(least, '0');
    text = whole.length >= leastGrouped(options, conventions) ? grouped(whole, conventions) : whole;
    if (fraction) text += conventions.point + fraction;
  }
  return `${number < 0 || Object.is(number, -0) ? '-' : ''}${sign}${text}${style === 'percent' ? conventions.percent : ''}`;
};
