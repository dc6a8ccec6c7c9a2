// The response for a `data:` address, which holds its own body.

const { Buffer } = require('buffer');
const { Body } = require('internal/fetch/body');
const { received } = require('internal/fetch/headers');
const { Response } = require('internal/fetch/response');
const { fetchFailed } = require('internal/fetch/transfer');
const { PERMIT } = require('internal/web');

const BASE64 = /; *base64$/i;

function respondWithData(url) {
  const [, label, escaped] = /^data:([^,#]*),([^#]*)/.exec(url) ?? [];
  if (label === undefined) throw fetchFailed(new Error('A data: address needs a comma before its data'));
  // An address is ASCII, so each character here stands for one byte.
  let bytes = escaped.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
  try {
    if (BASE64.test(label.trim())) bytes = atob(bytes);
  } catch (error) {
    throw fetchFailed(error);
  }
  const named = label.trim().replace(BASE64, '').replace(/^;/, 'text/plain;').replace(/; +/g, ';');
  const type = /^[^/;]+\/[^/;]/.test(named) ? named.replace(/^[^;]*/, (kind) => kind.toLowerCase()) : 'text/plain;charset=US-ASCII';
  const [headers, body] = [received(['content-type', type]), new Body(new Uint8Array(Buffer.from(bytes, 'latin1')))];
  return new Response(PERMIT, { status: 200, statusText: 'OK', headers, body, type: 'basic', url, redirected: false });
}

module.exports = { respondWithData };
