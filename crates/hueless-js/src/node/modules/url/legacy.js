// `url.parse` and `url.format`, from before `URL`. Their rules for odd addresses are Node's own, so `parse` takes
// only paths and plain web addresses, and refuses the rest.

const native = require('internal/url/native');
const { checkType, invalidType, unsupported } = require('internal/errors');

const PLAIN = /^(?:((?:https?|wss?):)\/\/(?:([\w%:.~-]+)@)?([a-z\d.-]{1,255}|\[[\da-f:.]+\])(?::(\d+))?(?=[/?#]|$)|(?=[/?#*]|$))([^?#]*)(\?[^#]*)?(#.*)?$/is;

const escape = (character) => `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
const escapeUnsafe = (text) => text?.replace(/[\t\n\r "'<>\\^`{|}]/g, escape);

function queryOf(search) {
  const query = { __proto__: null };
  for (const [name, value] of native.parseQuery(search.slice(1))) {
    if (Array.isArray(query[name])) query[name].push(value);
    else query[name] = name in query ? [query[name], value] : value;
  }
  return query;
}

class Url {
  format() { return format(this); }
}

function parse(text, parsesQuery, slashesDenoteHost) {
  checkType(text, 'url', 'string');
  if (slashesDenoteHost) throw unsupported('slashesDenoteHost', 'use new URL()');
  const tidy = text.trim().replace(/^[^?#]*/, (start) => start.replaceAll('\\', '/'));
  const match = /^\/\/[^/@]+@/.test(tidy) ? null : PLAIN.exec(tidy);
  if (!match) throw unsupported('url.parse', `it takes a path or a plain web address. Use new URL() for ${text}`);
  const [, protocol, auth, name, port] = match;
  // Node leaves a path and its query alone when they have nothing more with them.
  const isBare = /^\/[^\s#@]*$/.test(tidy);
  const [path, search = null, hash = null] = match.slice(5).map((part) => (isBare ? part : escapeUnsafe(part)));
  const pathname = path || (protocol ? '/' : null);
  const url = Object.assign(new Url(), {
    protocol: protocol?.toLowerCase() ?? null,
    slashes: protocol ? true : null,
    auth: auth ? decodeURIComponent(auth) : null,
    host: name ? name.toLowerCase() + (port ? `:${port}` : '') : null,
    port: port ?? null,
    hostname: name?.toLowerCase().replace(/^\[|\]$/g, '') ?? null,
    hash,
    search,
    query: parsesQuery ? queryOf(search ?? '') : search?.slice(1) ?? null,
    pathname,
    path: (pathname ?? '') + (search ?? '') || null,
  });
  url.href = format(url);
  return url;
}

function writeQuery(query) {
  const isPlain = (value) => ['string', 'boolean', 'bigint'].includes(typeof value) || Number.isFinite(value);
  const pair = (name, value) => `${encodeURIComponent(name)}=${isPlain(value) ? encodeURIComponent(value) : ''}`;
  return Object.entries(query).flatMap(([name, values]) => [values].flat().map((value) => pair(name, value))).join('&');
}

const prefixed = (mark, text) => (!text ? '' : text.startsWith(mark) ? text : mark + text);

function format(url) {
  if (typeof url === 'string') return parse(url).href;
  if (typeof url !== 'object' || url === null) throw invalidType('urlObject', 'one of type object or string', url);
  const { auth, hostname, port, query } = url;
  const protocol = url.protocol ? url.protocol.replace(/:?$/, ':') : '';
  const name = hostname?.includes(':') && !hostname.startsWith('[') ? `[${hostname}]` : hostname;
  const place = url.host || (name ? name + (port ? `:${port}` : '') : '');
  const host = place && auth ? `${encodeURIComponent(auth).replaceAll('%3A', ':')}@${place}` : place;
  const hasSlashes = url.slashes || (host && /^(https?|wss?|ftp|gopher|file):$/.test(protocol));
  const path = (url.pathname || '').replace(/[?#]/g, escape);
  const search = url.search || (typeof query === 'object' && query !== null ? writeQuery(query) : '');
  const start = hasSlashes ? `//${host}${prefixed('/', path)}` : `${protocol === 'file:' ? '//' : host}${path}`;
  return protocol + start + prefixed('?', search.replaceAll('#', '%23')) + prefixed('#', url.hash);
}

module.exports = { format, parse };
