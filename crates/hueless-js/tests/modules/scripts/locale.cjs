const { log } = console;
const attempt = (action) => { try { log(action()); } catch (error) { log(error.name); } };
const [early, late] = [new Date(Date.UTC(2024, 0, 5, 0, 3, 9)), new Date(Date.UTC(1999, 6, 25, 14, 30, 0))];

for (const locale of ['de', 'en', 'en-au', 'en-CA', 'en-GB', 'en-IN', 'es', 'fr-FR', 'it', 'ja', 'nl', 'pt', ['zh-CN', 'en']]) {
  log(early.toLocaleString(locale, { timeZone: 'UTC' }), '|', late.toLocaleDateString(locale, { timeZone: 'UTC' }), '|', late.toLocaleTimeString(locale, { timeZone: 'UTC' }));
  log(JSON.stringify([-12345678.9, 1234, 12345, NaN].map((number) => number.toLocaleString(locale))), (12.345).toLocaleString(locale, { style: 'percent' }));
}
for (const timeZone of ['Asia/Shanghai', 'america/new_york', 'Asia/Kathmandu']) log([early, late].toLocaleString('en-US', { timeZone }));
for (const options of [
  { hour12: false }, { hourCycle: 'h23' }, { hour: '2-digit', minute: '2-digit' }, { hour: 'numeric' }, { weekday: 'long' }, { year: 'numeric', month: 'long' },
  { weekday: 'short', month: 'short', day: 'numeric' }, { year: '2-digit', month: '2-digit', day: '2-digit' }, { dateStyle: 'full', timeStyle: 'short' },
  { dateStyle: 'medium' }, { timeStyle: 'medium' }, { month: 'long', day: 'numeric', hour: 'numeric', minute: 'numeric' }, { month: 'huge' }, { timeZone: 'No/Where' },
]) {
  for (const method of ['toLocaleString', 'toLocaleDateString', 'toLocaleTimeString']) attempt(() => early[method]('en-US', { timeZone: 'UTC', ...options }));
}
log(new Date(NaN).toLocaleString());

for (const options of [
  undefined, { maximumFractionDigits: 2 }, { minimumFractionDigits: 5 }, { maximumFractionDigits: 0 }, { minimumIntegerDigits: 2, useGrouping: false },
  { style: 'currency', currency: 'USD' }, { style: 'currency', currency: 'jpy' }, { style: 'currency' }, { minimumFractionDigits: 3, maximumFractionDigits: 1 },
]) attempt(() => [1.005, -0, 2.5, 999.9999, 1e21, -1e-7, -Infinity, 10n ** 20n].map((number) => number.toLocaleString('en-US', options)).join(' '));
log(Uint16Array.of(1000, 2).toLocaleString('de'), [null, 1000.5, 'a'].toLocaleString('de'));
attempt(() => (1).toLocaleString('not a locale'));

const words = ['b', 'A', 'a', 'B', 'z', 'ä', 'a10', 'a2', 'a-3', '张', '李', '阿'];
for (const [locale, options] of [['en'], ['sv'], ['zh'], ['en', { numeric: true }], ['en-u-kn-true'], ['en', { caseFirst: 'upper' }], ['en', { ignorePunctuation: true }]]) {
  log(words.toSorted((left, right) => left.localeCompare(right, locale, options)).join());
}
for (const sensitivity of ['base', 'accent', 'case', 'variant', 'odd']) attempt(() => ['A', 'á'].map((other) => 'a'.localeCompare(other, 'en', { sensitivity })));
log('Iİ'.toLocaleLowerCase('tr'), 'iı'.toLocaleUpperCase('tr'), 'iß'.toLocaleUpperCase('en'), 'a'.localeCompare('B'));
