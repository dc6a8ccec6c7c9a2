// An address as the options of a request. There is no `URL` class to do it.

const { coded } = require('internal/errors');

const PARTS = /^([a-z][a-z\d+.-]*:)\/\/(?:([^/?#]*)@)?(\[[\da-f:.]+\]|[\w.~-]+)(?::(\d*))?(\/[^?#]*)?(\?[^#]*)?(?:#.*)?$/is;

const escape = (text, unsafe) => text.toWellFormed().replace(unsafe, (character) =>
  (character === "'" ? '%27' : encodeURIComponent(character)));

function withoutDots(path) {
  const steps = [];
  path.split('/').slice(1).forEach((step, i, all) => {
    if (step === '..') steps.pop();
    if (step !== '.' && step !== '..') steps.push(step);
    else if (i === all.length - 1) steps.push('');
  });
  return `/${steps.join('/')}`;
}

function optionsOfUrl(input) {
  const [, protocol, auth, host, port, path = '/', query = ''] = PARTS.exec(input.trim().replace(/[\t\r\n]/g, '')) ?? [];
  if (!host || port > 65535) throw Object.assign(coded(TypeError, 'ERR_INVALID_URL', 'Invalid URL'), { input });
  return {
    protocol: protocol.toLowerCase(),
    hostname: host.toLowerCase().replace(/^\[|\]$/g, ''),
    port: port || undefined,
    path: escape(withoutDots(path.replaceAll('\\', '/')), /[^!-~]|["<>`{}]/gu) + escape(query, /[^!-~]|["<>']/gu),
    auth: auth && decodeURIComponent(auth.includes(':') ? auth : `${auth}:`),
  };
}

module.exports = { optionsOfUrl };
