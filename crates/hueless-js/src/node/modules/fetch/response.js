// `Response`.

const { Body, addReaders, bodyOf } = require('internal/fetch/body');
const { Headers, copyOf, seal } = require('internal/fetch/headers');
const { PERMIT, optionsOf, present } = require('internal/web');

const isRedirect = (status) => status >= 301 && status <= 308 && (status <= 303 || status >= 307);
const hasNoBody = (status) => status === 204 || status === 205 || status === 304;

function stateFrom(body, type, init) {
  const { status: given = 200, statusText: words = '', headers: fields } = optionsOf(init, 'init');
  const [status, statusText] = [given & 0xffff, `${words}`];
  if (status < 200 || status > 599) throw new RangeError(`A response's status must be from 200 to 599, and it is ${given}`);
  if (/[^\t -~\x80-\xff]/.test(statusText)) throw new TypeError('The statusText has a character that a status line cannot hold');
  if (body && hasNoBody(status)) throw new TypeError(`A response with the status ${status} cannot have a body`);
  const headers = new Headers(fields);
  if (type && !headers.has('content-type')) headers.set('content-type', type);
  return { status, statusText, headers, body, type: 'default', url: '', redirected: false };
}

let stateOf;

class Response {
  /** One from the network has null `headers` until they are asked for, and a `transfer` to ask. */
  #state;

  static {
    stateOf = (response) => response.#state;
  }

  constructor(content = null, init = undefined) {
    if (content === PERMIT) {
      this.#state = init;
      return;
    }
    const [body = null, type] = content === null ? [] : bodyOf(content);
    this.#state = stateFrom(body, type, init);
  }

  static error() {
    return new Response(PERMIT, { ...stateFrom(null), status: 0, type: 'error', headers: seal(new Headers()) });
  }

  static json(value, init = undefined) {
    const text = JSON.stringify(value);
    if (text === undefined) throw new TypeError('The value cannot be written as JSON');
    return new Response(PERMIT, stateFrom(new Body(text), 'application/json', init));
  }

  static redirect(url, status = 302) {
    const location = require('internal/fetch/request').hrefOf(`${url}`, undefined);
    if (!isRedirect(status & 0xffff)) throw new RangeError(`${status} is not the status of a redirect`);
    const response = new Response(null, { status, headers: { location } });
    seal(response.headers);
    return response;
  }

  get status() { return this.#state.status; }
  get statusText() { return this.#state.statusText; }
  get ok() { return this.#state.status >= 200 && this.#state.status < 300; }
  get headers() { return (this.#state.headers ??= this.#state.transfer.headers()); }
  get type() { return this.#state.type; }
  get url() { return this.#state.url.split('#', 1)[0]; }
  get redirected() { return this.#state.redirected; }

  clone() {
    return new Response(PERMIT, { ...this.#state, headers: copyOf(this.headers), body: this.#state.body?.clone() ?? null });
  }
}

addReaders(Response, (response) => stateOf(response).body);
present(Response, ['status', 'statusText', 'headers', 'body', 'bodyUsed', 'ok', 'redirected', 'type', 'url']);

module.exports = { Response, hasNoBody, isRedirect };
