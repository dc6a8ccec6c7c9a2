import { once } from 'node:events';
import http from 'node:http';

const { log } = console;
const attempt = (action) => { try { action(); } catch (error) { log(error.name, error.code, error.message); } };

const routes = {
  plain: (request, response) => response.end('héllo'),
  headed: (request, response) => response.writeHead(201, { 'Content-Type': 'text/plain', 'X-Many': ['a', 'b'] }).end('made'),
  measured: (request, response) => response.writeHead(200, 'Fine', ['Content-Length', 2]).end('6869', 'hex'),
  empty: (request, response) => response.writeHead(204).end(),
  teapot: (request, response) => Object.assign(response, { statusCode: 418 }).end(),
  echo: (request, response) => request.pipe(response),
  set(request, response) {
    response.setHeader('Set-Cookie', ['a=1', 'b=2']).setHeader('X-Gone', 1).setHeader('X-Name', 'café');
    response.removeHeader('x-gone');
    log(response.getHeaders(), response.hasHeader('X-NAME'), response.headersSent);
    response.writeHead(200, { 'X-Late': 5 });
    attempt(() => response.setHeader('X-Later', 1));
    attempt(() => response.writeHead(200));
    attempt(() => response.write(5));
    response.end();
  },
  injection(request, response) {
    attempt(() => response.writeHead(200, { 'X-A': 'a\r\nX-Injected: 1' }));
    attempt(() => response.writeHead(200, 'OK\r\nX-Injected: 1'));
    attempt(() => response.setHeader('X-A', ['fine', 'a\nX-Injected: 1']));
    attempt(() => response.setHeader('X-A', 'a\u010d\u010aX-Injected: 1'));
    attempt(() => response.setHeader('X-Injected: 1\r\nX-A', 'a'));
    attempt(() => response.setHeader('X-A', undefined));
    attempt(() => response.writeHead(42));
    response.writeHead(200, 'OK').end();
  },
  async show(request, response) {
    const { method, url, httpVersion, headers: { host, ...headers }, socket } = request;
    let body = '';
    for await (const chunk of request.setEncoding('utf8')) body += chunk;
    log(method, url, httpVersion, host === `127.0.0.1:${port}`, socket.remoteAddress, headers, [body]);
    response.end();
  },
};

const server = http.createServer((request, response) => routes[/\w+/.exec(request.url)[0]](request, response));
await once(server.listen(0, '127.0.0.1'), 'listening');
const { port } = server.address();

async function ask(path, options = {}, send = (request) => request.end()) {
  const request = http.request(`http://127.0.0.1:${port}${path}`, options);
  send(request);
  const [response] = await once(request, 'response');
  const chunks = [];
  response.on('data', (chunk) => chunks.push(chunk));
  await once(response, 'end');
  const headers = { ...response.headers, date: Date.parse(response.headers.date) > 0 };
  if (!path.startsWith('/show')) log(response.statusCode, response.statusMessage, headers, [`${Buffer.concat(chunks)}`]);
}

for (const route of ['plain', 'headed', 'measured', 'empty', 'teapot', 'set', 'injection']) await ask(`/${route}`);
await ask('/measured', { method: 'HEAD' });
await ask('/plain', { agent: false });
await ask('/echo', { method: 'PUT' }, (request) => request.end('there and back'));
await ask('/show/../show/a b?q=中#part', { headers: { Cookie: ['a=1', 'b=2'], Accept: ['x', 'y'] }, auth: 'me:secret' });
await ask('/show', { method: 'post' });
await ask('/show', { method: 'POST' }, (request) => request.end('whole'));
await ask('/show', { method: 'POST' }, (request) => {
  const bytes = Buffer.from('中文');
  request.write(bytes.subarray(0, 4), () => request.end(bytes.subarray(4)));
});

const place = { host: '127.0.0.1', port };
attempt(() => http.get({ ...place, headers: { 'X-A': 'a\r\nX-Injected: 1' } }));
attempt(() => http.get({ ...place, path: '/ HTTP/1.1\r\nX-Injected: 1' }));
attempt(() => http.get({ ...place, method: 'GET /' }));
attempt(() => http.get(`https://127.0.0.1:${port}`));
attempt(() => http.get('no address'));
log(JSON.stringify(http.STATUS_CODES));
server.close();
