// Runs at every start, so it stays small. Its parameters are load, globals and now.
const { defineProperty, getOwnPropertyDescriptor } = Object;
const loaded = { __proto__: null };

function require(name) {
  if (name.startsWith("node:")) name = name.slice(5);
  if (!loaded[name]) {
    try {
      load(name, (loaded[name] = { exports: {} }), require);
    } catch (error) {
      delete loaded[name]; // It may only have run out of stack.
      throw error;
    }
  }
  return loaded[name].exports;
}

for (const [name, module, key] of globals) {
  const set = (value) => {
    Reflect.defineProperty(globalThis, name, { value, writable: true, configurable: true });
    return value;
  };
  const get = () => set(key ? require(module)[key] : require(module));
  defineProperty(globalThis, name, { get, set, configurable: true });
}
globalThis.global = globalThis;
globalThis.performance = { now, timeOrigin: Date.now() - now() };

// QuickJS's own locale methods ignore their arguments.
for (const [{ prototype }, file, ...names] of [
  [Date, "date", "toLocaleString", "toLocaleDateString", "toLocaleTimeString"],
  [Number, "number", "toLocaleString"],
  [BigInt, "number", "toLocaleString"],
  [String, "string", "localeCompare", "toLocaleLowerCase", "toLocaleUpperCase"],
  [Array, "list", "toLocaleString"],
  [Object.getPrototypeOf(Int8Array), "list", "toLocaleString"],
]) {
  for (const name of names) {
    let method;
    const { [name]: value } = {
      [name](...args) {
        return (method ??= require(`internal/locale/${file}`)[name]).apply(this, args);
      },
    };
    defineProperty(prototype, name, { value, writable: true, configurable: true });
  }
}

// V8 starts a stack with the error's name and message, and QuickJS does not.
const summary = (error) => Error.prototype.toString.call(error);
const headed = (error, frames) =>
  typeof frames === "string" && (frames === "" || frames.startsWith("    at "))
    ? `${summary(error)}\n${frames}`.slice(0, -1)
    : frames;
const frames = getOwnPropertyDescriptor(Error.prototype, "stack").get;
defineProperty(Error.prototype, "stack", {
  get() {
    return headed(this, frames.call(this));
  },
  set(value) {
    Reflect.defineProperty(this, "stack", { value, writable: true, configurable: true });
  },
});
const capture = Error.captureStackTrace;
Error.captureStackTrace = function captureStackTrace(target, above) {
  capture(target, above ?? captureStackTrace);
  target.stack = headed(target, target.stack);
};

// QuickJS's own wait cannot be interrupted, and its own error here has no code.
Atomics.wait = (array, index, value, timeout) => require("internal/atomics").wait(array, index, value, timeout);
Atomics.notify = (array, index, count) => require("internal/atomics").notify(array, index, count);
const enqueue = queueMicrotask;
globalThis.queueMicrotask = (callback) =>
  typeof callback === "function" ? enqueue(callback) : require("internal/errors").checkType(callback, "callback", "function");

// A script that never touched `process` has no listeners and no exit code.
const hooks = () => loaded.process?.hooks;
const inspect = (value) => require("util").inspect(value);
const isError = (value) => value instanceof Error || typeof value?.stack === "string";

return {
  require,
  runEntry: (...args) => (require("module"), loaded.module.runEntry(...args)),
  importCommonJs: (file) => (require("module"), loaded.module.load(file)),
  emit: (...args) => hooks()?.emit(...args) ?? false,
  beforeExit: () => hooks()?.beforeExit(),
  exit: (unlessSet) => hooks()?.exit(unlessSet) ?? unlessSet ?? 0,
  uncaught: (error, origin) => (hooks() ? hooks().uncaught(error, origin) : 1),
  tellParent: (error) => require("internal/workers/failure").tellParent(error),
  summary: (value) => (isError(value) ? summary(value) : typeof value === "string" ? value : inspect(value)),
  stack: (value) => (isError(value) ? value.stack : undefined),
  report: (value) => (isError(value) ? inspect(value) : `Uncaught ${inspect(value)}`),
  rejectionAsError(reason) {
    if (isError(reason)) return reason;
    const error = new Error(`A promise was rejected with ${inspect(reason)}, and nothing handled it`);
    return Object.assign(error, { code: "ERR_UNHANDLED_REJECTION", stack: summary(error) });
  },
};
