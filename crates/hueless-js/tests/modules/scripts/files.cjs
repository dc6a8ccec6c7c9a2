const fs = require('node:fs');
const promises = require('node:fs/promises');
const path = require('node:path');
const { promisify } = require('node:util');

const { log } = console;
const at = (name) => path.join(__dirname, name);
const tell = (error) => log(`${error.name} ${error.message} ${JSON.stringify(error)}`.replaceAll(__dirname, '.'));
const forms = {
  sync: { read: async (...values) => fs.readFileSync(...values), write: async (...values) => fs.writeFileSync(...values) },
  callback: { read: promisify(fs.readFile), write: promisify(fs.writeFile) },
  promise: { read: promises.readFile, write: promises.writeFile },
};

(async () => {
  for (const [form, { read, write }] of Object.entries(forms)) {
    const file = at(`${form} 文件.txt`);
    log(form, await write(file, '\ufeffhé\r\n'), await read(file), JSON.stringify(await read(file, 'utf-8')));
    await write(file, '6869', 'hex');
    await write(file, Uint16Array.of(0x21), { flag: 'a', flush: true });
    log(await read(Buffer.from(file), { encoding: 'base64' }));
    const large = Buffer.alloc(1_500_001, 'pattern');
    await write(file, large);
    log(large.equals(await read(file)), await write(file, ''), await read(file));

    await read(at('missing')).catch(tell);
    await read(__dirname).catch(tell);
    await read(`${file}/below`).catch(tell);
    await write(at('missing/file'), '').catch(tell);
    await write(__dirname, '').catch(tell);
    await write(file, '', { flag: 'wx' }).catch(tell);
    await write(file, 5).catch((error) => log(error.code));
    await read({}).catch(tell);
    await read('a\0b').catch(tell);
    await read(file, 'klingon').catch(tell);
    await read(file, { flag: 'z' }).catch(tell);
  }
  await promises.readFile(__filename, { signal: AbortSignal.abort() }).catch(tell);
  try { fs.readFile(__filename); } catch (error) { tell(error); }
  fs.appendFile(at('log'), 'one', (...values) => {
    fs.appendFileSync(at('log'), ' two');
    log(values, fs.readFileSync(at('log'), 'utf8'), fs.promises === promises);
  });
  log('before the callback');
})();
