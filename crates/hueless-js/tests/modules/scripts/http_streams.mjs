import { once } from 'node:events';
import http from 'node:http';
import { setImmediate } from 'node:timers/promises';

const { log } = console;
const server = http.createServer();
await once(server.listen(0, '127.0.0.1'), 'listening');
const place = { host: '127.0.0.1', port: server.address().port };

/** Starts a request, and gives it with the server's side of it. */
async function begin(options, start = (client) => client.end()) {
  const client = http.request({ ...place, ...options });
  start(client);
  return [client, ...(await once(server, 'request'))];
}

/** The events that come up to the close. */
function record(emitter, ...names) {
  const seen = [];
  for (const name of names) emitter.on(name, (error) => seen.push(error?.code ? `${name} ${error.code} ${error.message}` : name));
  return new Promise((resolve) => emitter.on('close', () => resolve(seen)));
}

async function lengthOf(stream) {
  let length = 0;
  for await (const chunk of stream) length += chunk.length;
  return length;
}

/** Writes until a drain stays away, which a writer with no back-pressure would never see. */
async function fill(stream) {
  const chunk = Buffer.alloc(1 << 18);
  let written = 0;
  for (let quiet = 0; quiet < 50 && written < 1 << 28; quiet++) {
    if (!stream.writableNeedDrain) [quiet, written] = [0, written + chunk.length, stream.write(chunk)];
    await setImmediate();
  }
  log('held back', written < 1 << 28, stream.writableLength > 0);
  return written;
}

{
  log('a piece arrives before the next is written');
  const [client, request, response] = await begin();
  const events = [record(request, 'end'), record(response, 'finish'), record(client, 'response')];
  response.write('one');
  const [reply] = await once(client, 'response');
  log(`${await once(reply, 'data')}`, reply.complete);
  response.end('two');
  response.write('late', (error) => log(error.code));
  response.on('error', () => {});
  log(`${await once(reply, 'data')}`, await Promise.all(events), reply.complete, response.writableFinished);
}
{
  log('a download waits for its reader');
  const [client, , response] = await begin();
  const replied = once(client, 'response');
  const written = await fill(response);
  response.once('drain', () => response.end());
  log((await lengthOf((await replied)[0])) === written);
}
{
  log('an upload waits for its reader');
  const [client, request, response] = await begin({ method: 'POST' }, (client) => client.flushHeaders());
  const written = await fill(client);
  client.end();
  log((await lengthOf(request)) === written);
  response.end();
  await once(client, 'close');
}
{
  log('a body that is not read does not spoil the connection');
  const [client, , response] = await begin({ method: 'POST' }, (client) => client.end(Buffer.alloc(1 << 20)));
  response.end();
  await once(client, 'close');
  const [next, , answer] = await begin();
  answer.end();
  await once(next, 'close');
}
{
  log('the client gives up');
  const controller = new AbortController();
  const [client, request, response] = await begin({ signal: controller.signal });
  const events = [record(client, 'error'), record(request, 'aborted', 'error'), record(response, 'finish')];
  controller.abort();
  log(await Promise.all(events), response.destroyed, response.write('late'));
}
{
  log('the client breaks off an upload');
  const [client, request] = await begin({ method: 'POST' }, (client) => client.write('part'));
  client.on('error', (error) => log(error.message)).destroy();
  await once(client, 'error');
  await lengthOf(request).catch((error) => log(error.code, request.complete));
}
{
  log('the server hangs up');
  const [client, request] = await begin();
  request.socket.destroy();
  log(await record(client, 'error', 'response'));
}
{
  log('the server breaks off a body');
  const [client, , response] = await begin();
  response.write('part', () => response.destroy());
  const [reply] = await once(client, 'response');
  log(await record(reply.resume(), 'aborted', 'error', 'end'), reply.complete);
}
{
  log('a timeout only tells');
  const [client, , response] = await begin();
  await once(client.setTimeout(5), 'timeout');
  response.end('still here');
  log(await lengthOf((await once(client, 'response'))[0]));
}
server.close();
