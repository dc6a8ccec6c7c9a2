// A hono app behind `node:http`, asked with `fetch`. It needs `npm install hono` in this folder.

import { once } from 'node:events';
import http from 'node:http';
import { Hono } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';
import { cors } from 'hono/cors';
import { HTTPException } from 'hono/http-exception';
import { streamSSE } from 'hono/streaming';

const app = new Hono();
app.use('/users/*', cors());
app.get('/', (c) => c.text('Hello, 世界'));
app.get('/users/:name', (c) => c.json({ name: c.req.param('name'), tags: c.req.queries('tag') }));
app.post('/sum', async (c) => c.json((await c.req.json()).reduce((sum, number) => sum + number), 201));
app.post('/upload', async (c) => {
  const { title, file } = await c.req.parseBody();
  return c.html(`<h1>${title}</h1> ${file.name}: ${await file.text()}`);
});
app.get('/visit', (c) => {
  setCookie(c, 'visits', `${Number(getCookie(c, 'visits')) + 1}`, { httpOnly: true });
  return c.body(null, 204);
});
app.get('/old', (c) => c.redirect('/users/moved'));
app.get('/secret', () => {
  throw new HTTPException(403, { message: 'Not for you' });
});
app.get('/events', (c) => streamSSE(c, async (stream) => {
  for (const id of ['1', '2']) await stream.writeSSE({ id, data: `tick ${id}` });
}));

const server = http.createServer(async (incoming, outgoing) => {
  const { method, url, headers } = incoming;
  const body = method === 'GET' || method === 'HEAD' ? null : incoming;
  const response = await app.fetch(new Request(new URL(url, origin), { method, headers, body, duplex: 'half' }));
  outgoing.writeHead(response.status, [...response.headers].flat());
  for await (const chunk of response.body ?? []) {
    if (!outgoing.write(chunk)) await once(outgoing, 'drain');
  }
  outgoing.end();
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const origin = `http://127.0.0.1:${server.address().port}`;

const form = new FormData();
form.append('title', 'Notes');
form.append('file', new Blob(['naïve']), 'notes.txt');

for (const [path, options] of [
  ['/'],
  ['/users/张三?tag=a&tag=b c'],
  ['/users/any', { method: 'OPTIONS' }],
  ['/sum', { method: 'POST', body: '[1, 2, 3]' }],
  ['/upload', { method: 'POST', body: form }],
  ['/visit', { headers: { cookie: 'visits=41' } }],
  ['/old'],
  ['/secret'],
  ['/events'],
  ['/nowhere'],
]) {
  const response = await fetch(origin + path, options);
  const shown = ['content-type', 'set-cookie', 'access-control-allow-origin'].map((name) => response.headers.get(name));
  console.log(path, response.status, JSON.stringify([...shown, await response.text()]));
}
server.close();
