// `process.emitWarning`.

const { checkType, invalidType } = require('internal/errors');

/** The forms are `(warning, options)` and `(warning, type, code, ctor)`, where a function ends the list early. */
function detailsOf(type, code, ctor) {
  if (typeof type === 'function') return { ctor: type };
  if (typeof type === 'object' && type !== null && !Array.isArray(type)) return type;
  return typeof code === 'function' ? { type, ctor: code } : { type, code, ctor };
}

exports.emitWarning = function emitWarning(process, warning, ...rest) {
  const { type, code, ctor, detail } = detailsOf(...rest);
  if (type !== undefined) checkType(type, 'type', 'string');
  if (code !== undefined) checkType(code, 'code', 'string');
  if (typeof warning === 'string') {
    warning = Object.assign(new Error(warning), { name: type || 'Warning' });
    if (code !== undefined) warning.code = code;
    if (typeof detail === 'string') warning.detail = detail;
    Error.captureStackTrace(warning, ctor ?? process.emitWarning);
  } else if (!(warning instanceof Error)) {
    throw invalidType('warning', 'of type string or an instance of Error', warning);
  }
  const isDeprecation = warning.name === 'DeprecationWarning';
  if (isDeprecation && process.noDeprecation) return;
  process.nextTick(() => {
    if (isDeprecation && process.throwDeprecation) throw warning;
    const tag = warning.code ? `[${warning.code}] ` : '';
    const text = isDeprecation && process.traceDeprecation ? warning.stack : `${warning.name}: ${warning.message}`;
    const more = typeof warning.detail === 'string' ? `\n${warning.detail}` : '';
    process.stderr.write(`(hueless:${process.pid}) ${tag}${text}${more}\n`);
    process.emit('warning', warning);
  });
};
