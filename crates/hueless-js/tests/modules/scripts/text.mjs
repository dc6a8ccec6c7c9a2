import { randomBytes, randomFillSync, randomInt, randomUUID } from 'node:crypto';

const { log } = console;
const attempt = (action) => { try { log(action()); } catch (error) { log(error.name, error.code); } };
const bytes = (...values) => Uint8Array.from(values);

const encoder = new TextEncoder();
log(encoder.encode('a中😀\ud800'), encoder.encode(), encoder.encoding);
for (const room of [0, 1, 3, 5, 8]) log(encoder.encodeInto('a😀中', new Uint8Array(room)));

const decoder = new TextDecoder();
log(decoder, [...encoder.encode('\ufeffa😀')].map((byte) => decoder.decode(bytes(byte), { stream: true })), [decoder.decode()]);
log([decoder.decode(bytes(0xe4, 0xb8)), decoder.decode(bytes(0xef, 0xbb, 0xbf, 97).buffer), decoder.decode(new DataView(bytes(97, 98).buffer, 1))]);
log(new TextDecoder('utf8', { ignoreBOM: true }).decode(bytes(0xef, 0xbb, 0xbf)).length);
for (const [label, ...values] of [['UTF-16', 0x2d, 0x4e], ['utf-16be', 0x4e, 0x2d], ['gbk', 0xd6, 0xd0], ['shift_jis', 0x92, 0x86], [' latin1', 0xe9]]) {
  log(new TextDecoder(label).encoding, new TextDecoder(label).decode(bytes(...values)));
}
const strict = new TextDecoder('utf-8', { fatal: true });
attempt(() => strict.decode(bytes(0xff)));
attempt(() => strict.decode(bytes(97)));
attempt(() => new TextDecoder('nonsense'));
attempt(() => decoder.decode('text'));

const words = new Uint32Array(12);
log(crypto.getRandomValues(words.subarray(2, 10)).length, words.slice(0, 2), words.slice(10), new Set(words).size > 4);
log(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(crypto.randomUUID()), randomUUID() !== randomUUID());
log(new Set(randomBytes(70_000).subarray(-4000)).size > 200, await new Promise((resolve) => randomBytes(3, (error, made) => resolve([error, made.length]))));
log([...new Set(Array.from({ length: 300 }, () => randomInt(-1, 2)))].sort(), randomFillSync(new Uint32Array(9), 1, 7).filter((_, i) => i % 8 === 0));
for (const bad of [new Float32Array(1), new Uint8Array(65537)]) attempt(() => crypto.getRandomValues(bad));
for (const action of [() => randomBytes(-1), () => randomBytes('1'), () => randomInt(3, 3), () => randomInt(0.5), () => randomFillSync(words, 13)]) attempt(action);

const target = new EventTarget();
target.addEventListener('note', (event) => log(event.detail, event instanceof Event, `${event}`));
target.dispatchEvent(new CustomEvent('note', { detail: { a: 1 } }));
target.dispatchEvent(new CustomEvent('note'));
