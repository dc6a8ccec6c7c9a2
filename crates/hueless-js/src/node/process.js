const failure = (Type, code, message) => Object.assign(new Type(message), { code });

// `events` is loaded only when the script first uses `process` as an emitter.
let isEmitter = false;
const standIn = {};
const emitterMethods =
  "on once off addListener prependListener prependOnceListener removeListener removeAllListeners emit " +
  "listeners rawListeners listenerCount eventNames setMaxListeners getMaxListeners";
for (const name of emitterMethods.split(" ")) {
  standIn[name] = (...args) => {
    const { prototype } = require("events");
    Object.setPrototypeOf(process, prototype);
    isEmitter = true;
    return prototype[name].apply(process, args);
  };
}
const emit = (...args) => isEmitter && process.emit(...args);

function output(fd) {
  const stream = {
    fd,
    write(chunk, encoding, callback = encoding) {
      if (typeof chunk !== "string" && !(chunk instanceof Uint8Array)) {
        throw failure(TypeError, "ERR_INVALID_ARG_TYPE", 'The "chunk" argument must be a string or a Uint8Array');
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

function hrtime([seconds, nanoseconds] = [0, 0]) {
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
    if (number != null && !Number.isInteger(number)) {
      const message = `The "code" argument must be an integer. Received ${String(code)}`;
      throw typeof code === "number"
        ? failure(RangeError, "ERR_OUT_OF_RANGE", message)
        : failure(TypeError, "ERR_INVALID_ARG_TYPE", message);
    }
    exitCode = number ?? undefined;
  },
  exit(code) {
    if (code !== undefined) process.exitCode = code;
    binding.exit(emitExit());
  },
  nextTick(callback, ...args) {
    if (typeof callback !== "function") {
      throw failure(TypeError, "ERR_INVALID_ARG_TYPE", 'The "callback" argument must be of type function');
    }
    // The closure also puts each tick on the heap, where a memory limit sees it.
    if (!isExiting) binding.nextTick(() => callback(...args));
  },
  emitWarning(warning, options, code) {
    const details = typeof options === "object" ? options : { type: options, code };
    if (!(warning instanceof Error)) {
      warning = Object.assign(new Error(warning), { name: details?.type ?? "Warning" });
      if (typeof details?.code === "string") warning.code = details.code;
    }
    process.nextTick(() => {
      const tag = warning.code ? `[${warning.code}] ` : "";
      binding.write(2, `(hueless:${process.pid}) ${tag}${warning.name}: ${warning.message}\n`);
      emit("warning", warning);
    });
  },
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
