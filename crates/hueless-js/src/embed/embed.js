// The script's side of calls to and from Rust. Values cross as JSON.
const { parse, stringify } = JSON;
const scripts = [];
const controllers = new Map();

// The first test spares a script that never cancels from loading AbortSignal.
const isSignal = (value) => typeof value?.aborted === "boolean" && value instanceof AbortSignal;

exports.offer = (name, start) => {
  globalThis[name] = {
    async [name](...args) {
      const signal = isSignal(args.at(-1)) ? args.pop() : undefined;
      signal?.throwIfAborted();
      const { result, cancel } = start(stringify(args));
      signal?.addEventListener("abort", cancel, require("internal/event_target").UNSTOPPABLE);
      try {
        return parse(await result);
      } catch (error) {
        throw signal?.aborted ? signal.reason : error;
      } finally {
        signal?.removeEventListener("abort", cancel);
      }
    },
  }[name];
};

exports.remember = (exported) => void scripts.unshift(exported);

exports.call = (name, json, id) => {
  const owner = scripts.find((exported) => exported != null && Object.hasOwn(exported, name)) ?? globalThis;
  if (typeof owner[name] !== "function") {
    throw new TypeError(`No script exports a function named '${name}', and there is no such global`);
  }
  const args = parse(json);
  if (id !== undefined) {
    controllers.set(id, new AbortController());
    args.push(controllers.get(id).signal);
  }
  return owner[name](...args);
};

exports.abort = (id) => {
  controllers.get(id)?.abort();
  controllers.delete(id);
};
exports.forget = (id) => void controllers.delete(id);
