// Signals by name, for `process` and its children.

const { numbers } = binding;
const listeners = new Map();

exports.nameOf = (number) => Object.keys(numbers).find((name) => numbers[name] === number) ?? `SIG${number}`;

exports.numberOf = (signal) => {
  const number = typeof signal === 'string' ? numbers[signal.toUpperCase()] : Object.values(numbers).find((it) => it === signal);
  if (number === undefined) {
    throw require('internal/errors').coded(TypeError, 'ERR_UNKNOWN_SIGNAL', `Unknown signal: ${String(signal)}`);
  }
  return number;
};

/** Takes a signal over from its default effect, or gives it back. */
exports.setWanted = (name, isWanted) => {
  if (!(name in numbers) || listeners.has(name) === isWanted) return;
  if (isWanted) {
    return void listeners.set(name, binding.listen(numbers[name], () => process.emit(name, name, numbers[name])));
  }
  if (listeners.get(name)) binding.stopListening(listeners.get(name));
  listeners.delete(name);
};
