const { log } = console;
const attempt = (action) => { try { log(action()); } catch (error) { log(error.name, error.code, error.message); } };

for (const encoding of ['utf8', 'UTF-16LE', 'latin1', 'ascii', 'base64', 'base64url', 'hex']) {
  const text = Buffer.from('né中😀?>').toString(encoding);
  log(encoding, JSON.stringify(text), Buffer.from(text, encoding), Buffer.byteLength(text, encoding));
}
log(Buffer.from('YW Jj\nZA==', 'base64'), Buffer.from('YQ', 'base64'), Buffer.from('Y', 'base64'), Buffer.from('6g', 'hex'));
log(Buffer.from('616zz', 'hex'), Buffer.from('\ud800'), Buffer.from([0xe4, 0xb8, 0x61, 0xff]).toString());
log(Buffer.alloc(0), Buffer.alloc(5, 'ab'), Buffer.alloc(2, 257), Buffer.alloc(51), { nested: Buffer.from([1]) });

const bytes = Buffer.from('hello world');
log(bytes instanceof Uint8Array, Buffer.isBuffer(bytes.subarray(1)), Buffer.isBuffer(new Uint8Array()), `${bytes}`);
log(bytes.toString('utf8', 6), bytes.toString(undefined, -3, 2), JSON.stringify(bytes.slice(0, 2)));
log(bytes.indexOf('o'), bytes.indexOf('o', -4), bytes.lastIndexOf('o'), bytes.indexOf(119), bytes.includes('x'));
bytes.slice(0, 5).fill('*');
log(bytes.write('中文', 6), bytes.toString(), bytes.copy(bytes, 0, 6, 9), bytes.toString('hex'));
log(Buffer.concat([Buffer.from('a'), Uint8Array.of(98)]), Buffer.concat([bytes], 2), Buffer.concat([], 1));
log(Buffer.compare(Buffer.from('a'), Buffer.from('b')), bytes.equals(Buffer.from(bytes)), Buffer.from(bytes.toJSON()).length);

const memory = new ArrayBuffer(8);
const numbers = Buffer.from(memory, 2, 6);
log(numbers.writeUInt16BE(0x0102), numbers.writeInt32LE(-2, 2), memory, numbers.readUInt32BE(2), numbers.readInt8(5));

attempt(() => Buffer.from(5));
attempt(() => Buffer.from('a', 'klingon'));
attempt(() => Buffer.concat(['a']));
attempt(() => Buffer.alloc('1'));
attempt(() => numbers.readUInt32LE(3));
attempt(() => numbers.writeUInt8(256));
