// `Request`.

const { addReaders, bodyOf } = require('internal/fetch/body');
const { Headers, TOKEN, tableOf } = require('internal/fetch/headers');
const urls = require('internal/url/native');
const { optionsOf, present } = require('internal/web');

const errors = () => require('internal/errors');

/** The values that each option may have. The first is its default. */
const CHOICES = {
  cache: ['default', 'no-store', 'reload', 'no-cache', 'force-cache', 'only-if-cached'],
  credentials: ['same-origin', 'omit', 'include'],
  duplex: ['half'],
  mode: ['cors', 'no-cors', 'same-origin'],
  redirect: ['follow', 'manual', 'error'],
  referrerPolicy: [
    '', 'no-referrer', 'no-referrer-when-downgrade', 'same-origin', 'origin', 'strict-origin', 'origin-when-cross-origin',
    'strict-origin-when-cross-origin', 'unsafe-url',
  ],
};
const DEFAULTS = {
  ...Object.fromEntries(Object.entries(CHOICES).map(([name, values]) => [name, values[0]])),
  destination: '',
  integrity: '',
  keepalive: false,
  method: 'GET',
  referrer: 'about:client',
};

/** The address as the standard writes it. `base` may be undefined. */
function hrefOf(input, base) {
  const href = urls.href(input, base);
  if (href !== undefined) return href;
  throw new TypeError(`Failed to parse URL from ${input}`, { cause: require('internal/url').invalidUrl(input) });
}

const hasCredentials = (href) => href.includes('@') && /^[^:]+:\/\/[^/?#]*@/.test(href);

function methodOf(given) {
  const method = `${given}`;
  const upper = method.toUpperCase();
  if (!TOKEN.test(method)) throw new TypeError(`'${method}' is not a valid HTTP method`);
  if (/^(CONNECT|TRACE|TRACK)$/.test(upper)) throw new TypeError(`fetch cannot use the method '${method}'`);
  return /^(DELETE|GET|HEAD|OPTIONS|POST|PUT)$/.test(upper) ? upper : method;
}

function applyOptions(settings, init) {
  for (const name in CHOICES) {
    if (init[name] === undefined) continue;
    settings[name] = `${init[name]}`;
    if (CHOICES[name].includes(settings[name])) continue;
    throw new TypeError(`The option '${name}' must be one of ${CHOICES[name].map((each) => `'${each}'`).join(', ')}`);
  }
  const { dispatcher, integrity, keepalive, method, referrer } = init;
  if (dispatcher) throw errors().unsupported('dispatcher');
  if (integrity) throw errors().unsupported('integrity');
  if (referrer && referrer !== DEFAULTS.referrer) throw errors().unsupported('referrer', 'set the Referer header');
  if (referrer === '') settings.referrer = '';
  if (keepalive !== undefined) settings.keepalive = Boolean(keepalive);
  if (method !== undefined) settings.method = methodOf(method);
  if (settings.cache === 'only-if-cached' && settings.mode !== 'same-origin') {
    throw new TypeError("The cache mode 'only-if-cached' needs the mode 'same-origin'");
  }
  return settings;
}

/** What a request is made of. `fetch` has no need of the object around it. `headers` and `signal` may be null. */
function stateFrom(input, given) {
  const model = typeof input === 'object' ? stateOf(input) : undefined;
  const url = model?.url ?? hrefOf(`${input}`, undefined);
  if (hasCredentials(url)) throw new TypeError("A request's address cannot hold credentials. Use the Authorization header");
  if (given === undefined && !model) return { url, settings: DEFAULTS, headers: null, body: null, signal: null };

  const init = optionsOf(given, 'init');
  const settings = applyOptions({ ...(model?.settings ?? DEFAULTS) }, init);
  const { signal = model?.signal ?? null, headers: fields = model?.headers ?? undefined, body: content = null } = init;
  if (signal !== null && typeof signal.addEventListener !== 'function') throw errors().invalidType('init.signal', 'an instance of AbortSignal', signal);
  const headers = new Headers(fields);
  if ((content !== null || model?.body) && (settings.method === 'GET' || settings.method === 'HEAD')) {
    throw new TypeError('A GET or HEAD request cannot have a body');
  }
  if (content === null) return { url, settings, headers, body: model?.body?.take() ?? null, signal };
  const [body, type] = bodyOf(content);
  if (body.whole === undefined && init.duplex === undefined) throw new TypeError("A body that streams needs the option duplex: 'half'");
  if (type && !tableOf(headers).has('content-type')) headers.set('content-type', type);
  return { url, settings, headers, body, signal };
}

let stateOf;

class Request {
  #state;

  static {
    stateOf = (request) => (request !== null && #state in request ? request.#state : undefined);
    for (const name in DEFAULTS) {
      Object.defineProperty(this.prototype, name, { get() { return this.#state.settings[name]; }, configurable: true });
    }
  }

  constructor(input, init = undefined) {
    this.#state = stateFrom(input, init);
  }

  get url() { return this.#state.url; }
  get headers() { return (this.#state.headers ??= new Headers()); }
  get signal() { return (this.#state.signal ??= new (require('internal/abort').AbortController)().signal); }

  clone() {
    const copy = new Request(this.url);
    copy.#state = { ...this.#state, headers: new Headers(this.headers), body: this.#state.body?.clone() ?? null };
    return copy;
  }
}

addReaders(Request, (request) => stateOf(request).body);
present(Request, ['method', 'url', 'headers', 'redirect', 'signal']);

module.exports = { Request, hasCredentials, hrefOf, stateFrom };
