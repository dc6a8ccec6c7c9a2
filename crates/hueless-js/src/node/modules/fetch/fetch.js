// `fetch`: the headers of a request, and the redirects that follow it.

const { Body } = require('internal/fetch/body');
const { Headers, tableOf } = require('internal/fetch/headers');
const { hasCredentials, hrefOf, stateFrom } = require('internal/fetch/request');
const { Response, hasNoBody, isRedirect } = require('internal/fetch/response');
const { Transfer, fetchFailed } = require('internal/fetch/transfer');
const { PERMIT } = require('internal/web');

/** The standard's limit. */
const MOST_REDIRECTS = 20;
/** These are meant for one origin. */
const CREDENTIALS = ['authorization', 'cookie', 'proxy-authorization'];
const ABOUT_BODY = ['content-encoding', 'content-language', 'content-length', 'content-location', 'content-type'];
/** These would change how the connection works, which is the binding's affair. */
const REFUSED = ['expect', 'keep-alive', 'transfer-encoding', 'upgrade'];

const usualHeaders = (encodings) => [
  'connection', 'keep-alive', 'accept', '*/*', 'accept-language', '*', 'sec-fetch-mode', 'cors', 'user-agent', 'hueless',
  'accept-encoding', encodings,
];
const USUAL = usualHeaders('gzip, deflate');
const USUAL_SECURE = usualHeaders('br, gzip, deflate');

const failure = (message, code) => fetchFailed(Object.assign(new Error(message), code && { code }));
const originOf = (href) => require('internal/url/native').parse(href, undefined)[1];

/** Names and values by turns. The binding adds the host and the length. */
function headersToSend({ url, headers, settings: { cache, mode } }) {
  const usual = url.startsWith('https:') ? USUAL_SECURE : USUAL;
  if (headers === null && cache === 'default' && mode === 'cors') return usual;
  const table = new Map(headers && tableOf(headers));
  const refused = REFUSED.find((name) => table.has(name));
  if (refused) throw failure(`fetch cannot send the header "${refused}"`, 'UND_ERR_INVALID_ARG');
  if (!/^(close|keep-alive)$/i.test(table.get('connection') ?? 'close')) {
    throw failure('The header "connection" must be "close" or "keep-alive"', 'UND_ERR_INVALID_ARG');
  }
  const suggest = (name, value) => table.has(name) || table.set(name, value);
  table.set('sec-fetch-mode', mode);
  if (cache === 'no-cache') suggest('cache-control', 'max-age=0');
  if (cache === 'no-store' || cache === 'reload') for (const name of ['pragma', 'cache-control']) suggest(name, 'no-cache');
  // A range of a compressed body could not be decoded.
  if (table.has('range')) suggest('accept-encoding', 'identity');
  for (let i = 0; i < usual.length; i += 2) suggest(usual[i], usual[i + 1]);
  const list = [];
  table.forEach((value, name) => list.push(name, `${value}`));
  return list;
}

/** A header is bytes, and servers write an address beyond ASCII in UTF-8. */
const escapeBytes = (text) => text.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);

/** The request that a redirect asks for. */
function follow(request, status, location) {
  let { settings, body } = request;
  let url;
  try {
    url = hrefOf(escapeBytes(location), request.url);
  } catch (error) {
    throw fetchFailed(error.cause);
  }
  if (!/^https?:/.test(url)) throw failure('A redirect leads to an address that is not http: or https:');
  if (hasCredentials(url)) throw failure('A redirect leads to an address that holds credentials');
  if (status !== 303 && body && body.whole === undefined) throw failure('A body that streams cannot be sent again for a redirect');

  const headers = new Headers(request.headers ?? undefined);
  if (status === 303 ? settings.method !== 'HEAD' : status <= 302 && settings.method === 'POST') {
    [settings, body] = [{ ...settings, method: 'GET' }, null];
    for (const name of ABOUT_BODY) headers.delete(name);
  }
  const isElsewhere = originOf(url) !== originOf(request.url);
  if (isElsewhere && settings.mode === 'same-origin') throw failure("A redirect leads to another origin, and the mode is 'same-origin'");
  if (isElsewhere) for (const name of CREDENTIALS) headers.delete(name);
  return { url, settings, headers, body, signal: request.signal, hasLeft: request.hasLeft || isElsewhere };
}

async function fetch(input, init = undefined) {
  let request = stateFrom(input, init);
  for (let redirects = 0; ; redirects++) {
    const { url, signal, settings } = request;
    if (signal?.aborted) throw signal.reason;
    if (url.startsWith('data:')) return require('internal/fetch/data').respondWithData(url);
    const fields = headersToSend(request);
    const transfer = new Transfer(url, request.body, signal);
    let answer;
    try {
      answer = await transfer.send(settings.method, fields);
    } catch (error) {
      throw transfer.explain(error);
    }

    const status = answer[0];
    const mayFollow = isRedirect(status) && settings.redirect !== 'manual';
    const location = mayFollow ? transfer.headers().get('location') : null;
    if (location === null && !(mayFollow && settings.redirect === 'error')) {
      const body = settings.method === 'HEAD' || hasNoBody(status) ? null : new Body(undefined, transfer);
      if (!body) transfer.finish();
      const type = request.hasLeft ? 'cors' : 'basic';
      return new Response(PERMIT, { status, statusText: answer[1], headers: null, transfer, body, type, url, redirected: redirects > 0 });
    }
    transfer.abort();
    if (settings.redirect === 'error') throw failure('unexpected redirect');
    if (redirects === MOST_REDIRECTS) throw failure('redirect count exceeded');
    request = follow(request, status, location);
  }
}

module.exports = { fetch };
