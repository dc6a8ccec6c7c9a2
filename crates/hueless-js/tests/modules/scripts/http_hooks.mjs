import { once } from 'node:events';
import http from 'node:http';

const { log } = console;
const host = '127.0.0.1';
const servers = [];

async function start(server) {
  servers.push(server);
  await once(server.listen(0, host), 'listening');
  return { host, port: server.address().port };
}

async function answerTo(request) {
  const [response] = await once(request, 'response');
  let text = '';
  for await (const chunk of response) text += chunk;
  return Object.assign(response, { text });
}
const get = (options) => answerTo(http.get(options));

{
  log('a hook decides where a request goes');
  function Named(name) { http.Server.call(this, (request, response) => response.end(`${name} ${request.headers.host.split(':')[0]}`)); }
  Object.setPrototypeOf(Named.prototype, http.Server.prototype);
  const [direct, relay] = [await start(new Named('direct')), await start(new Named('relay'))];
  const plain = http.Agent();
  const toRelay = (options) => plain.createConnection({ ...options, port: relay.port });
  const late = Object.assign(http.Agent(), { createConnection: (options, done) => void setImmediate(() => done(null, toRelay(options))) });
  const lookup = (name, options, done) => done(null, [{ address: host, family: 4 }]);
  for (const options of [{}, { agent: late }, { createConnection: toRelay }, { agent: http.Agent(relay) }, { host: 'name.invalid', lookup }]) {
    log((await get({ ...direct, ...options })).text);
  }
  log((await get({ host, defaultPort: relay.port })).text, (await get(new URL(`http://${host}:${relay.port}`))).text);
  const refusing = Object.assign(http.Agent(), { createConnection: (options, done) => done(new Error('no route')) });
  await get({ ...direct, agent: refusing }).catch((error) => log(error.message));
  const forgetful = Object.assign(http.Agent({ keepAlive: true }), { keepSocketAlive: () => false });
  await get({ ...direct, agent: forgetful });
  log((await get({ ...direct, agent: forgetful })).req.reusedSocket);
}
{
  log("a server's options");
  class Asked extends http.IncomingMessage { mark = 'asked'; }
  class Told extends http.ServerResponse { say(text) { this.end(`${text} ${this.req.headers.from}`); } }
  const options = { IncomingMessage: Asked, ServerResponse: Told, joinDuplicateHeaders: true, requireHostHeader: false, maxHeaderSize: 40_000 };
  const place = await start(http.Server(options, (request, response) => {
    Object.assign(response, { sendDate: false, shouldKeepAlive: false }).say(request.mark);
  }));
  const { text, headers } = await get({ ...place, setHost: false, headers: { from: ['a', 'b'], large: 'x'.repeat(30_000) } });
  log(text, headers);
  const impatient = http.createServer({ requestTimeout: 20, headersTimeout: 0, connectionsCheckingInterval: 5 }, () => {});
  const slow = http.request({ ...(await start(impatient)), method: 'POST' }).on('error', () => {});
  slow.write('never ends');
  log((await once(slow, 'response'))[0].resume().statusCode);
}

const server = http.createServer();
const place = await start(server);
async function begin(options, event = 'request', send = (client) => client.end()) {
  const client = http.request({ ...place, agent: false, ...options });
  send(client);
  return [client, ...(await once(server, event))];
}
const waitsToSend = (client) => client.on('continue', () => client.end('body')).on('information', ({ statusCode }) => log(statusCode));
const expecting = { method: 'PUT', headers: { expect: '100-continue' } };
{
  log('expectations');
  for (const event of ['request', 'checkContinue']) {
    const [client, request, response] = await begin(expecting, event, waitsToSend);
    if (event === 'checkContinue') response.writeContinue();
    response.flushHeaders();
    request.pipe(response);
    log(event, (await answerTo(client)).text);
  }
  const [client, , response] = await begin({ ...expecting, agent: undefined }, 'checkContinue', waitsToSend);
  setImmediate(() => response.writeHead(413).end());
  const refusal = await answerTo(client);
  log(refusal.statusCode, refusal.headers.connection, (await get({ ...place, headers: { expect: 'much' } })).statusCode);
  client.destroy();
}
{
  log('a length may have spaces');
  const [client, request, response] = await begin({ method: 'PUT', headers: { 'content-length': '2 ' } }, 'request', (client) => client.end('hi'));
  request.pipe(response.setHeader('content-length', ' 2'));
  log((await answerTo(client)).text);
}
{
  log("'data' flows once 'readable' is no longer heard");
  const [client, request, response] = await begin({ method: 'PUT' }, 'request', (client) => client.end('all'));
  request.once('readable', () => request.on('data', (chunk) => response.write(chunk)).on('end', () => response.end()));
  log((await answerTo(client)).text);
}
{
  log("a request's timeout is told once");
  let count = 0;
  const [client, request, response] = await begin({ method: 'PUT' }, 'request', (client) => client.write('a'));
  await once(client.on('timeout', () => count++).setTimeout(5), 'timeout');
  client.end('b');
  await once(client.socket, 'timeout');
  request.pipe(response);
  log((await answerTo(client)).text, count);
}
{
  log('an error given to destroy is reported');
  const [client, , response] = await begin();
  client.on('error', () => {});
  response.destroy(new Error('of the response'));
  log((await once(server, 'clientError'))[0].message);

  const [second] = await begin();
  second.socket.destroy(new Error('of the socket'));
  log((await once(second, 'error'))[0].message);

  const [third, , partial] = await begin();
  partial.write('part');
  const [reply] = await once(third, 'response');
  const errors = Promise.all([once(reply, 'error'), once(third, 'error')]);
  reply.destroy(new Error('of the reply'));
  log((await errors).flat().map((error) => error.message));
}
{
  log('a request that cannot be parsed is reported');
  http.get({ ...place, agent: false, headers: { large: 'x'.repeat(20_000) } }).on('error', () => {});
  const [error, socket] = await once(server, 'clientError');
  log(error.code);
  socket.end('HTTP/1.1 400 Bad Request\r\n\r\n');
}
{
  log('no listener can keep an abort from a request');
  const controller = new AbortController();
  controller.signal.addEventListener('abort', (event) => event.stopImmediatePropagation());
  const [client] = await begin({ signal: controller.signal });
  const waits = [once(client, 'error'), once(server, 'never', { signal: controller.signal }).catch((error) => [error])];
  controller.abort();
  log((await Promise.all(waits)).flat().map((error) => error.name));
}
for (const each of servers) each.close().closeAllConnections();
