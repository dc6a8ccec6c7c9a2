// The `url` module.

const native = require('internal/url/native');
const { checkType, coded, invalidType, unsupported } = require('internal/errors');
const { URL } = require('internal/url');
const { URLSearchParams } = require('internal/url/search_params');

function fileURLToPath(given, options) {
  if (options?.windows) throw unsupported('options.windows');
  const url = typeof given === 'string' ? new URL(given) : given;
  if (!(url instanceof URL)) throw invalidType('path', 'of type string or an instance of URL', given);
  if (url.protocol !== 'file:') throw coded(TypeError, 'ERR_INVALID_URL_SCHEME', 'The URL must be of scheme file');
  if (url.hostname !== '') {
    const message = `File URL host must be "localhost" or empty on ${process.platform}`;
    throw coded(TypeError, 'ERR_INVALID_FILE_URL_HOST', message);
  }
  if (/%2f/i.test(url.pathname)) {
    throw coded(TypeError, 'ERR_INVALID_FILE_URL_PATH', 'File URL path must not include encoded / characters');
  }
  return decodeURIComponent(url.pathname);
}

function pathToFileURL(path, options) {
  checkType(path, 'path', 'string');
  if (options?.windows) throw unsupported('options.windows');
  const resolved = require('path').resolve(path);
  const whole = path.endsWith('/') && resolved !== '/' ? `${resolved}/` : resolved;
  return new URL(`file://${encodeURI(whole.toWellFormed()).replace(/[?#~]/g, escape)}`);
}

const escape = (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;

function urlToHttpOptions(url) {
  checkType(url, 'url', 'object');
  const { protocol, hostname, hash, search, pathname, href, port, username, password } = url;
  const options = { __proto__: null, ...url, protocol, hostname: hostname?.replace(/^\[|\]$/g, ''), hash, search, pathname };
  Object.assign(options, { path: `${pathname ?? ''}${search ?? ''}`, href });
  if (port) options.port = Number(port);
  if (username || password) options.auth = `${decodeURIComponent(username)}:${decodeURIComponent(password)}`;
  return options;
}

function format(url, options) {
  if (!(url instanceof URL)) return require('internal/url/legacy').format(url);
  if (options) checkType(options, 'options', 'object');
  const { auth, fragment, search, unicode } = options || {};
  const copy = new URL(url);
  if (!(auth ?? true)) copy.username = copy.password = '';
  if (!(fragment ?? true)) copy.hash = '';
  if (!(search ?? true)) copy.search = '';
  if (!unicode || !copy.hostname.includes('xn--')) return copy.href;
  return copy.href.replace(/(?<=\/\/(?:[^/@]*@)?)[^/@:]+(?=(?::\d+)?(?:\/|$))/, native.toUnicode);
}

module.exports = {
  URL,
  URLSearchParams,
  domainToASCII: (domain) => native.toAscii(`${domain}`),
  domainToUnicode: (domain) => native.toUnicode(`${domain}`),
  fileURLToPath,
  format,
  parse: (...values) => require('internal/url/legacy').parse(...values),
  pathToFileURL,
  urlToHttpOptions,
};
