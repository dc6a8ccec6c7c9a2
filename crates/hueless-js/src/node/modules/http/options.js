// The options and hooks of Node's that we do not have. Each throws, since to ignore it would give a wrong answer.

const errors = () => require('internal/errors');

/** An option that is off asks for nothing. */
function refuseOptions(options, names) {
  for (const name of names) if (options[name]) throw errors().unsupported(`options.${name}`);
}

/** Gives a prototype properties that can only be turned off. */
function refuseProperties(prototype, defaults) {
  for (const [name, usual] of Object.entries(defaults)) {
    const set = (value) => {
      if (value && value !== usual) throw errors().unsupported(name);
    };
    Object.defineProperty(prototype, name, { get: () => usual, set, configurable: true });
  }
}

/** Throws for the events whose listeners would take the socket over. */
function checkEvent(name) {
  if (name === 'upgrade' || name === 'connect') throw errors().unsupported(name, 'a socket cannot be taken over from HTTP');
}

/** A span in milliseconds, for a timer. */
function checkSpan(span, name) {
  if (typeof span !== 'number') errors().checkType(span, name, 'number');
  if (!(span >= 0 && span < Infinity)) throw errors().outOfRange(name, 'a non-negative finite number', span);
  return Math.min(span, 2 ** 31 - 1);
}

/** Gives a constructor that works with no `new` the members of a class. */
function inheritMembers(constructor, Members) {
  Object.setPrototypeOf(constructor, Object.getPrototypeOf(Members));
  constructor.prototype = Object.defineProperty(Members.prototype, 'constructor', { value: constructor });
}

module.exports = { checkEvent, checkSpan, inheritMembers, refuseOptions, refuseProperties };
