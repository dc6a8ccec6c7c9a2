import { once } from 'node:events';
import http from 'node:http';

const { log } = console;
const failure = (promise) => promise.then(() => 'no failure', (error) => [error.name ?? error, error.cause?.code]);

async function route(request, response) {
  const { pathname, searchParams } = new URL(request.url, 'http://a');
  if (pathname === '/held') return;
  if (pathname === '/loop') return response.writeHead(302, { location: '/loop' }).end();
  if (pathname === '/to') return response.writeHead(+searchParams.get('status'), { location: searchParams.get('place') ?? [] }).end('moved');
  if (pathname === '/cookies') return response.writeHead(404, 'Lost', { 'set-cookie': ['a=1', 'b=2'], 'x-name': ['café', 2] }).end('\ufeff中');
  let body = '';
  for await (const chunk of request.setEncoding('utf8')) body += chunk;
  const { host, 'user-agent': agent, ...headers } = request.headers;
  response.end(JSON.stringify({ method: request.method, url: request.url, body, headers: Object.fromEntries(Object.entries(headers).sort()) }));
}

async function start() {
  const server = http.createServer((request, response) => route(request, response).catch(() => {}));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return [server, `http://127.0.0.1:${server.address().port}`];
}
const [[server, here], [other, there]] = [await start(), await start()];
const to = (status, place, from = here) => `${from}/to?${new URLSearchParams({ status, ...(place && { place }) })}`;
const seen = (...values) => fetch(...values).then((response) => response.json());

log(await seen(`${here}/a b?中#part`));
log(await seen(new Request(here, { method: 'PUT', body: '中', headers: { Accept: 'x', 'X-A': 'é', Host: 'other' }, cache: 'no-store' })));
for (const init of [{ method: 'POST' }, { method: 'DELETE' }, { method: 'POST', body: ReadableStream.from([Buffer.from('a'), Buffer.from('b')]), duplex: 'half' }]) {
  const { headers, body } = await seen(here, init);
  log(headers['content-length'], headers['transfer-encoding'], [body]);
}
const lost = await fetch(`${here}/cookies#part`);
log(lost.status, lost.statusText, lost.ok, lost.type, lost.url === `${here}/cookies`, lost.headers.getSetCookie(), lost.headers.get('x-name'));
log(await lost.clone().text(), await lost.bytes(), (await fetch(here, { method: 'HEAD' })).body, await failure((async () => lost.headers.set('a', 1))()));

log('redirects');
for (const status of [301, 302, 303, 307, 308]) {
  for (const method of ['POST', 'PUT']) {
    const answer = await seen(to(status, '/end'), { method, body: 'kept' });
    log(status, answer.method, [answer.body], answer.headers['content-type']);
  }
}
const secrets = { authorization: 'a', cookie: 'b', 'proxy-authorization': 'c', 'x-other': 'd' };
for (const place of ['/end', there, to(302, here, there)]) {
  const { headers } = await seen(to(302, place), { headers: secrets });
  log(Object.keys(secrets).filter((name) => name in headers));
}
const moved = await fetch(to(302, Buffer.from('/中').toString('latin1')));
log(moved.redirected, moved.url.slice(here.length), (await fetch(to(302))).status, await (await fetch(to(302, '/end'), { redirect: 'manual' })).text());
log(await failure(fetch(to(302, '/end'), { redirect: 'error' })), await failure(fetch(`${here}/loop`)), await failure(fetch(to(302, 'data:,x'))));
log(await failure(fetch(to(307, '/end'), { method: 'POST', body: ReadableStream.from([]), duplex: 'half' })));

/** Gives the fetch, and the server's side of it. */
const begin = async (init) => [fetch(`${here}/held`, init), ...(await once(server, 'request'))];
{
  log('each piece arrives before the next is written, in both directions');
  let upload;
  const body = new ReadableStream({ start: (controller) => (upload = controller).enqueue(Buffer.from('ping')) });
  const [fetched, request, response] = await begin({ method: 'POST', body, duplex: 'half' });
  request.pipe(response);
  const reader = (await fetched).body.pipeThrough(new TextDecoderStream()).getReader();
  log(await reader.read());
  upload.enqueue(Buffer.from('pong'));
  log(await reader.read());
  upload.close();
  log(await reader.read());
}
log('an abort or a cancel closes the connection');
for (const stage of ['before the head', 'in a read', 'between reads', 'cancel']) {
  const controller = new AbortController();
  const [fetched, , response] = await begin({ signal: controller.signal });
  const closed = once(response, 'close');
  const answer = stage === 'before the head' ? null : (response.write('part'), await fetched);
  const waiting = stage === 'in a read' ? answer.text() : fetched;
  if (stage === 'cancel') await answer.body.cancel();
  else controller.abort();
  const told = await failure(stage === 'between reads' ? answer.body.getReader().read() : waiting);
  await closed;
  log(stage, told);
}
log(await failure(fetch(here, { signal: AbortSignal.abort('why') })), await failure(fetch(`${here}/held`, { signal: AbortSignal.timeout(1) })));

{
  const [fetched, , response] = await begin();
  response.setHeaders(new Headers([['set-cookie', 'a=1'], ['set-cookie', 'b=2']])).setHeaders(new Map([['x-a', 'c']])).end();
  const { headers } = await fetched;
  log(headers.getSetCookie(), headers.get('x-a'));
}

log('failures');
{
  const fetched = fetch(`${there}/held`);
  const [, response] = await once(other, 'request');
  response.write('part');
  const answer = await fetched;
  response.destroy();
  log(await failure(answer.text()));
}
const broken = new ReadableStream({ pull() { throw Object.assign(new Error(), { code: 'MINE' }); } });
log(await failure(fetch(here, { method: 'POST', body: broken, duplex: 'half' })));
log(await failure(fetch(here, { method: 'POST', body: 'abc', headers: { 'content-length': 5 } })));
for (const length of [1, 2, 3]) {
  const body = ReadableStream.from([Buffer.from('a'), Buffer.from('b')]);
  log(await failure(fetch(here, { method: 'POST', body, duplex: 'half', headers: { 'content-length': length } })));
}
log(await failure(fetch(here, { headers: { 'transfer-encoding': 'chunked' } })));
for (const each of [server, other]) each.close().closeAllConnections();
