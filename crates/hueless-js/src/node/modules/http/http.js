// The `http` module. The client's half and the server's half each load at their first use.

const native = require('internal/http/native');

const METHODS = ['CONNECT', 'DELETE', 'GET', 'HEAD', 'OPTIONS', 'PATCH', 'POST', 'PUT', 'TRACE'];

module.exports = {
  METHODS,
  maxHeaderSize: 16 * 1024,
  createServer: (options, listener) => new module.exports.Server(options, listener),
  request: (...values) => new module.exports.ClientRequest(...values),
  get: (...values) => new module.exports.ClientRequest(...values).end(),
  validateHeaderName: (name) => void native.checkHeader(name, ''),
  validateHeaderValue: (name, value) => void native.checkHeader(name, value),
};

function defineLazily(name, make) {
  const settle = (value) => Object.defineProperty(module.exports, name, { value, writable: true })[name];
  Object.defineProperty(module.exports, name, {
    get: () => settle(make()),
    set: settle,
    configurable: true,
    enumerable: true,
  });
}

for (const [name, file] of [
  ['Agent', 'agent'],
  ['ClientRequest', 'request'],
  ['IncomingMessage', 'incoming'],
  ['OutgoingMessage', 'outgoing'],
  ['Server', 'server'],
  ['ServerResponse', 'response'],
]) {
  defineLazily(name, () => require(`internal/http/${file}`)[name]);
}
defineLazily('globalAgent', () => new module.exports.Agent({ keepAlive: true }));
defineLazily('STATUS_CODES', () => {
  const reasons = {};
  for (let status = 100; status < 600; status++) if (native.reasonFor(status)) reasons[status] = native.reasonFor(status);
  return reasons;
});
