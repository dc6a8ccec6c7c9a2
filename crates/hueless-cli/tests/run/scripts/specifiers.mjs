import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);
const base = import.meta.url.replace(/[^/]*$/, '');
const attempt = async (label, action) => console.log(label, await (async () => action())().catch((error) => error.code ?? error.message));

for (const name of ['count.mjs', 'count.mjs?v=1', 'count.mjs?v=2', 'count.mjs?v=1', 'count.mjs#a', 'c%6Funt.mjs', '../parts/count.mjs?v=2']) {
  const { default: number, url } = await import(`./parts/${name}`);
  console.log(name, number, url.slice(base.length));
}
console.log(import.meta.resolve('./parts/count.mjs?a#b').slice(base.length));
for (const [name, attributes] of [
  [`${base.replace('file://', 'file://localhost')}parts/count.mjs?v=1`],
  ['data:text/javascript,export default "a%20b"'],
  ['data:text/javascript;base64,ZXhwb3J0IGRlZmF1bHQgNw'],
  ['data:application/json,[1]', { type: 'json' }],
  ['data:text/plain,a'],
  ['./parts%2Fcount.mjs'],
  ['file://elsewhere/a.mjs'],
  ['unknown:a.mjs'],
  ['./parts/count.mjs?v=3', { type: 'json' }],
  ['./parts/count.mjs?v=4', { type: 'css' }],
]) {
  await attempt(name.replace(/localhost.*parts/, ''), async () => (await import(name, { with: attributes ?? {} })).default);
}

await attempt('require', () => ({ ...require('./parts/count.mjs'), url: undefined }));
await attempt('no default', async () => require('./parts/named.mjs') === (await import('./parts/named.mjs')));
await attempt('chosen', () => require('./parts/chooses.mjs'));
await attempt('awaits', () => require('./parts/awaits.mjs'));
await attempt('throws', () => require('./parts/throws.mjs'));
await attempt('throws again', () => require('./parts/throws.mjs'));
await attempt('cycle', async () => (await import('./parts/cycle.mjs')).default);
