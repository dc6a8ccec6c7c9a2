// Checks of arguments that several modules share.

const errors = () => require('internal/errors');

/** For what Node would do and hueless does not, so that it is never ignored. */
exports.refuseOption = (name, advice) => {
  throw errors().coded(TypeError, 'ERR_INVALID_ARG_VALUE', `'${name}' is not supported by hueless: ${advice}`);
};

/** No other listener can keep the abort from this one. Gives the function that stops listening. */
exports.onAbort = (signal, listener) => {
  signal.addEventListener('abort', listener, require('internal/event_target').UNSTOPPABLE);
  return () => signal.removeEventListener('abort', listener);
};

exports.pathOfUrl = ({ href, protocol }) => {
  if (protocol !== 'file:') throw errors().coded(TypeError, 'ERR_INVALID_URL_SCHEME', 'The URL must be of scheme file');
  if (/^[^?#]*%2f/i.test(href)) {
    throw errors().coded(TypeError, 'ERR_INVALID_FILE_URL_PATH', 'File URL path must not include encoded / characters');
  }
  return binding.pathOfUrl(href);
};

/** A string, a `Buffer` or a `file:` URL, as a string. */
exports.checkPath = (given, name) => {
  let path = typeof given?.href === 'string' ? exports.pathOfUrl(given) : given;
  if (path instanceof Uint8Array) {
    const { Buffer } = require('buffer');
    path = Buffer.from(given).toString();
    if (!Buffer.from(path).equals(given)) throw errors().invalidValue(name, given, 'must be UTF-8');
  }
  if (typeof path !== 'string') throw errors().invalidType(name, 'of type string or an instance of Buffer or URL', given);
  if (path.includes('\0')) {
    throw errors().invalidValue(name, path, 'must be a string, Uint8Array, or URL without null bytes');
  }
  return path;
};
