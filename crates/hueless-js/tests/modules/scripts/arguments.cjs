const assert = require('node:assert');
const events = require('node:events');
const http = require('node:http');
const { inspect } = require('node:util');

const bytes = Buffer.from('abcd');
const target = new EventTarget();
const actions = [
  () => bytes.copy(Buffer.alloc(4), -1),
  () => bytes.copy(Buffer.alloc(4), 0, -1),
  () => bytes.copy(Buffer.alloc(4), 0, 5),
  () => bytes.copy(Buffer.alloc(4), 0, 0, -1),
  () => bytes.copy('text'),
  () => bytes.compare(bytes, 0, 5),
  () => bytes.compare(bytes, '1'),
  () => bytes.fill(0, -1),
  () => bytes.fill(0, 0, 5),
  () => bytes.write(5),
  () => bytes.write('a', 0, 5),
  () => bytes.indexOf({}),
  () => Buffer.from([0, 97, 0, 0, 97, 0]).indexOf('a', 'utf16le'),
  () => bytes.readDoubleBE(),
  () => bytes.readUInt8(0.5),
  () => Buffer.from(new ArrayBuffer(2), 3),
  () => Buffer.from(new ArrayBuffer(2), 1, 2),
  () => Buffer.concat([bytes], 1.5),
  () => new Event('a', 5),
  () => new CustomEvent(),
  () => target.addEventListener('a'),
  () => target.addEventListener('a', () => {}, 'once'),
  () => target.addEventListener('a', () => {}, { signal: 5 }),
  () => target.dispatchEvent(),
  () => new events({ captureRejections: 1 }),
  () => (events.defaultMaxListeners = -1),
  () => (events.captureRejections = 'yes'),
  () => events.setMaxListeners(1, {}),
  () => events.getEventListeners({}, 'a'),
  () => events.addAbortListener(undefined, () => {}),
  () => events.on(new events(), 'a', { highWaterMark: 0 }),
  () => assert.throws(() => {}, 'text', 'message'),
  () => assert.doesNotThrow(() => assert.fail(), {}),
  () => http.createServer({ keepAliveTimeout: -1 }),
  () => http.createServer({ maxHeaderSize: '1' }),
  () => http.createServer({ requireHostHeader: 1 }),
  () => http.createServer().listen({}),
  () => http.Agent({ scheduling: 'any' }),
  () => http.request({ hostname: 5 }),
  () => http.request({ host: '127.0.0.1', timeout: -1 }),
  () => new http.OutgoingMessage().getHeader(5),
  () => inspect({ get a() { return 1; }, get b() { return 2; }, set b(_) {} }, { getters: 'get' }),
  () => ((inspect.defaultOptions.depth = 0), inspect([[1]])),
];
for (const action of actions) {
  try {
    console.log(`${action}`, action());
  } catch (error) {
    console.log(`${action}`, error.name, error.code);
  }
}

const source = Object.assign(new events(), { pause: () => console.log('pause'), resume: () => console.log('resume') });
const iterator = events.on(source, 'a', { highWaterMark: 2, lowWaterMark: 2 });
for (const step of [1, 2, 3]) console.log(step, source.emit('a'));
for (const step of [1, 2, 3]) console.log(step, typeof iterator.next());
