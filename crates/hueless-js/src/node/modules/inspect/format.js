// The arguments of `console.log` as one text, with `%s` and the other specifiers filled in.

const inspect = (value, options) => require('internal/inspect').inspect(value, options);

/** Whether the object's conversion to a string is the script's own work. */
function hasOwnConversion(object) {
  const isScripted = (method) =>
    typeof method === 'function' && !/\[native code\]\s*\}$/.test(Function.prototype.toString.call(method));
  if (ArrayBuffer.isView(object) && typeof object.readUInt8 === 'function') return true;
  return isScripted(object.toString) || isScripted(object[Symbol.toPrimitive]);
}

function numeric(convert) {
  return (value, options) => {
    if (typeof value === 'symbol') return inspect(NaN, options);
    return inspect(typeof value === 'bigint' && convert !== parseFloat ? value : convert(value), options);
  };
}

const SPECIFIERS = {
  __proto__: null,
  s(value, options) {
    if (typeof value === 'number' || typeof value === 'bigint') return inspect(value);
    if (typeof value !== 'object' || value === null || hasOwnConversion(value)) return String(value);
    return inspect(value, { ...options, depth: 0, colors: false });
  },
  d: numeric(Number),
  i: numeric(parseInt),
  f: numeric(parseFloat),
  j(value) {
    try {
      return String(JSON.stringify(value));
    } catch (error) {
      if (error instanceof TypeError && /circular/i.test(error.message)) return '[Circular]';
      throw error;
    }
  },
  o: (value, options) => inspect(value, { ...options, showHidden: true, depth: 4 }),
  O: inspect,
  c: () => '',
};

function describe(value, options) {
  if (typeof value === 'string') return value;
  // The commonest values do not need the inspector loaded.
  const isSimple = typeof value === 'number' ? !Object.is(value, -0) : typeof value === 'boolean' || value == null;
  return isSimple && !options?.colors ? `${value}` : inspect(value, options);
}

function format(values, options) {
  if (values.length === 0) return '';
  let text = describe(values[0], options);
  let used = 1;
  if (values.length > 1 && typeof values[0] === 'string' && text.includes('%')) {
    text = text.replace(/%([^])/g, (whole, letter) => {
      if (letter === '%') return letter;
      return letter in SPECIFIERS && used < values.length ? SPECIFIERS[letter](values[used++], options) : whole;
    });
  }
  while (used < values.length) text += ` ${describe(values[used++], options)}`;
  return text;
}

module.exports = { format };
