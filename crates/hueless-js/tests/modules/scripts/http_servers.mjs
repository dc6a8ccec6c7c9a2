import { once } from 'node:events';
import http from 'node:http';

const { log } = console;
const host = '127.0.0.1';
const get = (options) =>
  new Promise((resolve, reject) => {
    const request = http.get({ host, ...options }, (response) => response.resume());
    request.on('error', reject).on('close', () => resolve(request));
  });

let connections = 0;
const server = http.createServer((request, response) => request.url === '/held' || response.end());
server.on('connection', () => connections++);
log(server.listening, server.address());
await once(server.listen({ port: '0', host }), 'listening');
const { port, ...address } = server.address();
const tell = (error) => log(`${error.message} ${JSON.stringify({ ...error, errno: error.errno < 0 })}`.replaceAll(port, 'PORT'));
log(server.listening, address);

tell((await once(http.createServer().listen(port, host), 'error'))[0]);
try { server.listen(0); } catch (error) { tell(error); }
try { http.createServer().listen(70000); } catch (error) { tell(error); }

log('keep-alive', (await get({ port })).reusedSocket, (await get({ port })).reusedSocket, connections);
await get({ port, agent: false });
log('no agent', connections);
const agent = new http.Agent({ keepAlive: true, maxSockets: 2 });
await Promise.all(Array.from({ length: 8 }, () => get({ port, agent })));
log('two sockets', connections);
agent.destroy();

const held = get({ port, path: '/held', headers: { connection: 'close' } });
const [, response] = await once(server, 'request');
const closed = new Promise((resolve) => server.close(resolve));
log('closing', server.listening);
await get({ port, agent: false }).catch(tell);
response.end();
log('a request under way is answered', (await held).res.statusCode, await closed);
tell(await new Promise((resolve) => server.close(resolve)));

await once(server.listen(port, host), 'listening');
const cut = get({ port, path: '/held', agent: false }).catch(tell);
await once(server, 'request');
server.close().closeAllConnections();
await Promise.all([cut, once(server, 'close')]);

const impatient = http.createServer((request) => request.setTimeout(5));
await once(impatient.listen(0, host), 'listening');
await get({ port: impatient.address().port }).catch(tell);

// A server that is not referenced does not keep the program alive.
impatient.unref();
http.createServer().unref().listen(0, host, () => log('the end'));
