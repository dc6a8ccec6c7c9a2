// A form as the body of a message, and back.

const { Buffer } = require('buffer');
const { File, contentOf } = require('internal/fetch/blob');
const { FormData } = require('internal/fetch/form_data');
const { encode } = require('internal/text');
const { concat } = require('internal/web');

const withCrLf = (text) => text.replace(/\r\n?|\n/g, '\r\n');
/** A name cannot end its quotes or its line. */
const quoted = (name) => `"${name.replace(/["\r\n]/g, encodeURIComponent)}"`;
const unquoted = (name) => name.replace(/%(22|0d|0a)/gi, decodeURIComponent);

/** Gives the bytes and their content type. */
function writeForm(form) {
  // Random, so that no field can hold it by design.
  const boundary = `----hueless-${require('crypto').randomUUID()}`;
  const pieces = [...form].flatMap(([name, value]) => {
    const head = `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(withCrLf(name))}`;
    if (typeof value === 'string') return [encode(`${head}\r\n\r\n${withCrLf(value)}\r\n`)];
    const type = value.type || 'application/octet-stream';
    return [encode(`${head}; filename=${quoted(value.name)}\r\nContent-Type: ${type}\r\n\r\n`), contentOf(value), encode('\r\n')];
  });
  return [concat([...pieces, encode(`--${boundary}--\r\n`)]), `multipart/form-data; boundary=${boundary}`];
}

function parametersOf(header) {
  const found = header.matchAll(/;[\t ]*([\w*-]+)=(?:"([^"]*)"|([^\s;]*))/g);
  return new Map(Array.from(found, ([, name, inQuotes, bare]) => [name.toLowerCase(), inQuotes ?? bare]));
}

const malformed = (why) => new TypeError(`Cannot read the body as a form: ${why}`);

function appendPart(form, part) {
  const headEnd = part.indexOf('\r\n\r\n');
  const lines = part.toString('utf8', 0, headEnd).split('\r\n');
  const header = (name) => lines.find((line) => line.toLowerCase().startsWith(`${name}:`))?.slice(name.length + 1).trim();
  const parameters = parametersOf(header('content-disposition') ?? '');
  if (!parameters.has('name')) throw malformed('a part has no name');
  const content = part.subarray(headEnd + 4);
  const fileName = parameters.get('filename');
  const type = header('content-type') ?? 'text/plain';
  const value = fileName === undefined ? content.toString() : new File([content], unquoted(fileName), { type });
  form.append(unquoted(parameters.get('name')), value);
}

function readForm(buffer, type) {
  const form = new FormData();
  const bytes = Buffer.from(buffer);
  const kind = type.split(';')[0].trim().toLowerCase();
  if (kind === 'application/x-www-form-urlencoded') {
    for (const pair of require('internal/url/native').parseQuery(bytes.toString())) form.append(...pair);
    return form;
  }
  const boundary = parametersOf(type).get('boundary');
  if (kind !== 'multipart/form-data' || !boundary) throw malformed(`its Content-Type is "${type}"`);
  const divider = Buffer.from(`\r\n--${boundary}`);
  // The first divider needs no line before it.
  let at = bytes.indexOf(divider.subarray(2));
  if (at < 0) throw malformed('its boundary is missing');
  for (at += divider.length - 2; bytes.toString('latin1', at, at + 2) !== '--'; ) {
    const end = bytes.indexOf(divider, at);
    if (end < 0) throw malformed('it is cut short');
    appendPart(form, bytes.subarray(at, end));
    at = end + divider.length;
  }
  return form;
}

module.exports = { readForm, writeForm };
