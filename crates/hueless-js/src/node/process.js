const errors = () => require("internal/errors");

// `events` is loaded only when the script first uses `process` as an emitter.
let isEmitter = false;
const standIn = {};
const emitterMethods =
  "on once off addListener prependListener prependOnceListener removeListener removeAllListeners emit " +
  "listeners rawListeners listenerCount eventNames setMaxListeners getMaxListeners";
for (const name of emitterMethods.split(" ")) {
  standIn[name] = (...args) => {
    if (!isEmitter) becomeEmitter();
    return Object.getPrototypeOf(process)[name].apply(process, args);
  };
}

// A signal has its default effect unless it has a listener.
function becomeEmitter() {
  const { prototype } = require("events");
  const emitter = { __proto__: prototype };
  for (const method of ["on", "addListener", "prependListener", "off", "removeListener"]) {
    emitter[method] = function (name, listener) {
      if (name === "multipleResolves") require("internal/options").refuseOption(name, "Node has deprecated that event");
      prototype[method].call(this, name, listener);
      followSignal(name);
      return this;
    };
  }
  emitter.removeAllListeners = function (...only) {
    const names = this.eventNames();
    prototype.removeAllListeners.apply(this, only);
    names.forEach(followSignal);
    return this;
  };
  Object.setPrototypeOf(process, emitter);
  isEmitter = true;
}

function followSignal(name) {
  if (typeof name === "string" && name.startsWith("SIG")) {
    require("internal/signals").setWanted(name, process.listenerCount(name) > 0);
  }
}

const emit = (...args) => isEmitter && process.emit(...args);

function output(fd) {
  const stream = {
    fd,
    write(chunk, encoding, callback = encoding) {
      if (typeof chunk !== "string" && !(chunk instanceof Uint8Array)) {
        if (chunk === null) {
          throw errors().coded(TypeError, "ERR_STREAM_NULL_VALUES", "May not write null values to stream");
        }
        throw errors().invalidType("chunk", "of type string or an instance of Buffer or Uint8Array", chunk);
      }
      const isEncoded = typeof chunk === "string" && typeof encoding === "string";
      binding.write(fd, isEncoded ? require("buffer").Buffer.from(chunk, encoding) : chunk);
      if (typeof callback === "function") process.nextTick(callback);
      return true;
    },
  };
  if (binding.isTerminal(fd)) stream.isTTY = true;
  return stream;
}

function hrtime(time = [0, 0]) {
  if (!Array.isArray(time)) throw errors().invalidType("time", "an instance of Array", time);
  if (time.length !== 2) throw errors().outOfRange("time", "2", time.length);
  const [seconds, nanoseconds] = time;
  const elapsed = Math.round(binding.now() * 1e6) - seconds * 1e9 - nanoseconds;
  return [Math.floor(elapsed / 1e9), elapsed % 1e9];
}
hrtime.bigint = () => BigInt(Math.round(binding.now() * 1e6));

let env;
let exitCode;
let isExiting = false;

function emitExit() {
  if (!isExiting) {
    isExiting = true;
    emit("exit", exitCode ?? 0);
  }
  return (exitCode ?? 0) | 0;
}

const process = {
  __proto__: standIn,
  [Symbol.toStringTag]: "process",
  ...binding.facts,
  stdout: output(1),
  stderr: output(2),
  cwd: binding.cwd,
  hrtime,
  uptime: () => binding.now() / 1000,
  get env() {
    const set = (variables, name, value) => Reflect.set(variables, name, `${value}`);
    return (env ??= new Proxy(binding.env(), { set }));
  },
  set env(variables) {
    env = variables;
  },
  get exitCode() {
    return exitCode;
  },
  set exitCode(code) {
    const number = typeof code === "string" && code !== "" ? +code : code;
    if (number != null && !Number.isSafeInteger(number)) {
      errors().checkInteger(Number.isNaN(number) ? code : number, "code", Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER);
    }
    exitCode = number ?? undefined;
  },
  exit(code) {
    if (code !== undefined) process.exitCode = code;
    binding.exit(emitExit());
  },
  nextTick(callback, ...args) {
    if (typeof callback !== "function") errors().checkType(callback, "callback", "function");
    // The closure also puts each tick on the heap, where a memory limit sees it.
    if (!isExiting) binding.nextTick(() => callback(...args));
  },
  emitWarning: (...args) => require("internal/warning").emitWarning(process, ...args),
};

module.exports = process;
module.hooks = {
  emit,
  beforeExit: () => emit("beforeExit", exitCode ?? 0),
  exit(unlessSet) {
    exitCode ??= unlessSet;
    return emitExit();
  },
  // The exit code, or nothing if the program goes on.
  uncaught(error, origin) {
    emit("uncaughtExceptionMonitor", error, origin);
    if (emit("uncaughtException", error, origin)) return undefined;
    if (!isExiting) exitCode = 1;
    try {
      emitExit();
    } catch {
      // The first error is the one to report.
    }
    return (exitCode ?? 1) | 0;
  },
};
