// `toLocaleString` of arrays and typed arrays, which passes its arguments on.

/** The lists that are being written. One that holds itself adds nothing there. */
const open = new Set();

exports.toLocaleString = function (locales, options) {
  if (open.has(this)) return '';
  open.add(this);
  try {
    const show = (_, i) => (this[i] === null || this[i] === undefined ? '' : `${this[i].toLocaleString(locales, options)}`);
    return Array.from({ length: this.length }, show).join(',');
  } finally {
    open.delete(this);
  }
};
