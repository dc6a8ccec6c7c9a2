// Arming and firing are native. These are the parts that are seldom used.
const { Timeout, Immediate, setTimeout, setInterval, setImmediate, clearTimeout, clearImmediate } = binding;

for (const [prototype, name, clear] of [
  [Timeout, "Timeout", clearTimeout],
  [Immediate, "Immediate", clearImmediate],
]) {
  const constructor = Object.assign({ [name]: function () {} }[name], { prototype });
  Object.defineProperty(prototype, "constructor", { value: constructor, writable: true, configurable: true });
  prototype[Symbol.dispose ?? Symbol.for("nodejs.dispose")] = function () {
    clear(this);
  };
}
Timeout.close = function () {
  clearTimeout(this);
  return this;
};

const promisified = Symbol.for("nodejs.util.promisify.custom");
Object.defineProperty(setTimeout, promisified, { get: () => require("timers/promises").setTimeout });
Object.defineProperty(setImmediate, promisified, { get: () => require("timers/promises").setImmediate });

module.exports = { setTimeout, setInterval, setImmediate, clearTimeout, clearInterval: clearTimeout, clearImmediate };
Object.defineProperty(module.exports, "promises", { get: () => require("timers/promises") });
