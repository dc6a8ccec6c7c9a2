// An error as text: its stack, and the properties that the stack does not already tell.

const FRAME = '\n    at ';

function stackOf(error) {
  const title = Error.prototype.toString.call(error);
  const { stack } = error;
  if (!stack) return title;
  // The engine's own stacks have only frames.
  return /^ {4}at /.test(stack) ? `${title}\n${stack.trimEnd()}` : String(stack);
}

/** Shows the class of an error that has kept the name of its parent class. */
function withClassName(stack, name, className) {
  if (className === null) return stack.replace(/^\w*Error/, '[$&: null prototype]');
  const startsWithName = stack.startsWith(name) && /^(:|\n|$)/.test(stack.slice(name.length));
  const isErrorClass = className.endsWith('Error') || className === 'DOMException';
  if (!startsWithName || !name.endsWith('Error') || !isErrorClass || name === className) return stack;
  return (className.includes(name) ? className : `${className} [${name}]`) + stack.slice(name.length);
}

function shapeOfError(shape, error, printer) {
  let stack = stackOf(error);
  if (!printer.options.showHidden) {
    const isTold = (key) => (key === 'name' || key === 'message' || key === 'stack') && stack.includes(error[key]);
    shape.keys = shape.keys.filter((key) => !isTold(key));
  }
  if ('cause' in error && !shape.keys.includes('cause')) shape.keys.push('cause');
  if (Array.isArray(error.errors) && !shape.keys.includes('errors')) shape.keys.push('errors');

  stack = withClassName(stack, String(error.name ?? 'Error'), shape.className);
  const message = typeof error.message === 'string' ? error.message : '';
  const afterMessage = stack.includes(message) ? stack.indexOf(message) + message.length : 0;
  if (!stack.includes(FRAME, afterMessage)) stack = `[${stack}]`;
  shape.headed(stack.replaceAll('\n', `\n${' '.repeat(printer.indent)}`));
}

module.exports = { shapeOfError };
