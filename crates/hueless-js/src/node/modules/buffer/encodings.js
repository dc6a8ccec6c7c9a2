// The names of encodings, and decoding of text that arrives in pieces.

const ENCODINGS = {
  __proto__: null,
  utf8: 'utf8',
  'utf-8': 'utf8',
  utf16le: 'utf16le',
  'utf-16le': 'utf16le',
  ucs2: 'utf16le',
  'ucs-2': 'utf16le',
  latin1: 'latin1',
  binary: 'latin1',
  ascii: 'ascii',
  base64: 'base64',
  base64url: 'base64url',
  hex: 'hex',
};

/** The usual name of an encoding, or undefined if there is no such encoding. */
const findEncoding = (name) => ENCODINGS[name] ?? ENCODINGS[String(name).toLowerCase()];

function encodingNamed(name) {
  const encoding = name ? findEncoding(name) : 'utf8';
  if (encoding) return encoding;
  throw require('internal/errors').coded(TypeError, 'ERR_UNKNOWN_ENCODING', `Unknown encoding: ${name}`);
}

/** How many bytes at the end begin something that the next piece completes. */
function unfinishedLength(bytes, encoding) {
  if (encoding.startsWith('base64')) return bytes.length % 3;
  if (encoding === 'utf16le') {
    const odd = bytes.length % 2;
    return (bytes[bytes.length - odd - 1] & 0xfc) === 0xd8 ? odd + 2 : odd;
  }
  for (let length = 1; encoding === 'utf8' && length <= Math.min(3, bytes.length); length++) {
    const leadingOnes = Math.clz32(~bytes[bytes.length - length] << 24);
    if (leadingOnes !== 1) return leadingOnes > length ? length : 0;
  }
  return 0;
}

class Decoder {
  #held = null;

  constructor(encoding) {
    this.encoding = encodingNamed(encoding);
  }

  write(piece) {
    const bytes = this.#held?.length ? require('buffer').Buffer.concat([this.#held, piece]) : piece;
    const end = bytes.length - unfinishedLength(bytes, this.encoding);
    this.#held = bytes.subarray(end);
    return bytes.toString(this.encoding, 0, end);
  }

  end() {
    const text = this.#held?.toString(this.encoding) ?? '';
    this.#held = null;
    return text;
  }
}

module.exports = { Decoder, encodingNamed, findEncoding };
