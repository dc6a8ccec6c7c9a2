// `Worker`: its options, and the events of its life.

const EventEmitter = require('events');
const { checkType, coded, invalidType } = require('internal/errors');
const { pathOfUrl, refuseOption } = require('internal/options');
const { pack, transfersOf } = require('internal/workers/clone');
const End = require('internal/workers/end');
const native = require('internal/workers/native');
const { SHARE_ENV, environment } = require('internal/workers/state');

/** The binding's `name` and `source`. */
function scriptOf(filename, isSource) {
  if (isSource) {
    if (typeof filename !== 'string') {
      throw coded(TypeError, 'ERR_INVALID_ARG_VALUE', "With 'options.eval', the first argument must be a string");
    }
    return { name: `${process.cwd()}/[worker eval]`, source: filename, shown: '[worker eval]' };
  }
  if (typeof filename?.href === 'string') {
    if (filename.protocol === 'data:') return { name: filename.href };
    filename = pathOfUrl(filename);
  }
  if (typeof filename !== 'string') throw invalidType('filename', 'of type string or an instance of URL', filename);
  if (!/^\.{0,2}\//.test(filename)) {
    const message = `A worker's script is a URL object, or a path that starts with '/', './' or '../'. Received "${filename}"`;
    throw coded(TypeError, 'ERR_WORKER_PATH', message);
  }
  const name = require('path').resolve(filename);
  return { name, shown: name };
}

function limitsOf(given) {
  const limits = {};
  for (const name of ['maxYoungGenerationSizeMb', 'codeRangeSizeMb']) {
    if (given?.[name] !== undefined) refuseOption(`resourceLimits.${name}`, 'maxOldGenerationSizeMb bounds the whole heap');
  }
  for (const name of ['maxOldGenerationSizeMb', 'stackSizeMb']) {
    if (given?.[name] === undefined) continue;
    checkType(given[name], `options.resourceLimits.${name}`, 'number');
    limits[name] = given[name];
  }
  return limits;
}

function planOf(filename, options) {
  const { argv = [], execArgv, name = '' } = options;
  const env = options.env ?? process.env;
  for (const stream of ['stdin', 'stdout', 'stderr']) {
    if (options[stream]) refuseOption(stream, "a worker prints to its parent's output, and reads messages");
  }
  if (execArgv && !Array.isArray(execArgv)) throw invalidType('options.execArgv', 'an instance of Array', execArgv);
  if (execArgv?.length > 0) refuseOption('execArgv', "it has none of Node's flags");
  if (env === SHARE_ENV) refuseOption('env: SHARE_ENV', 'a worker gets a copy of the variables');
  if (typeof env !== 'object') throw invalidType('options.env', 'of type object', env);
  if (!Array.isArray(argv)) throw invalidType('options.argv', 'an instance of Array', argv);
  // It only labels a worker in Node's inspector.
  checkType(name, 'options.name', 'string');
  const { shown, ...script } = scriptOf(filename, options.eval);
  const limits = limitsOf(options.resourceLimits);
  return {
    ...script,
    argv: [process.execPath ?? 'hueless', ...(shown ? [shown] : []), ...argv].map(String),
    names: Object.keys(env),
    values: Object.values(env).map(String),
    heapMiB: limits.maxOldGenerationSizeMb,
    stackMiB: limits.stackSizeMb,
    limits,
  };
}

class Worker extends EventEmitter {
  #handle;
  #end;
  #threadId;
  #limits;
  #isOnline = false;
  #isPaused = false;

  constructor(filename, options = {}) {
    super();
    checkType(options, 'options', 'object');
    const plan = planOf(filename, options);
    const events = {
      online: () => {
        this.#isOnline = true;
        this.#end.setStarted(!this.#isPaused);
        this.emit('online');
      },
      // What is left at the end comes before `'exit'`, with or without a listener.
      deliverOne: () => {
        this.#end.setStarted(true);
        return this.#end.deliverOne();
      },
      threw: (message) => this.emit('error', require('internal/workers/failure').thrownIn(message)),
      failed: (code, cause) => this.emit('error', coded(Error, code, `The worker has stopped: ${cause}`)),
      exit: (code) => {
        this.#end.close();
        this.#handle = null;
        this.emit('exit', code);
      },
    };
    const first = [options.workerData, environment, plan.limits];
    const start = (message) => native.start(plan, message, events);
    const [handle, port, threadId] = pack(first, transfersOf(options.transferList), start);
    this.#handle = handle;
    this.#threadId = threadId;
    this.#limits = plan.limits;
    this.#end = new End(port, {
      message: ({ data }) => this.emit('message', data),
      messageerror: (error) => this.emit('messageerror', error),
      close() {},
    });
    const isOnlyListener = (name) => name === 'message' && this.listenerCount(name) === 0;
    this.on('newListener', (name) => isOnlyListener(name) && this.#setListening(true));
    this.on('removeListener', (name) => isOnlyListener(name) && this.#setListening(false));
    process.nextTick(() => process.emit('worker', this));
  }

  get threadId() { return this.#handle ? this.#threadId : -1; }
  get resourceLimits() { return this.#handle ? { ...this.#limits } : {}; }

  postMessage(value, transferList) {
    if (this.#handle) this.#end.post(value, transferList);
  }

  ref() { if (this.#handle) native.setWorkerRef(this.#handle, true); }

  unref() {
    if (this.#handle) native.setWorkerRef(this.#handle, false);
    native.setPortRef(this.#end.handle, false);
  }

  terminate(callback) {
    if (!this.#handle) return Promise.resolve();
    if (typeof callback === 'function') this.once('exit', (code) => callback(null, code));
    this.ref();
    native.terminate(this.#handle);
    return new Promise((resolve) => this.once('exit', resolve));
  }

  /** The first listener for messages keeps the loop alive. Once the last has gone, messages wait for the next. */
  #setListening(isListening) {
    this.#isPaused = !isListening;
    this.#end.setStarted(isListening && this.#isOnline);
    native.setPortRef(this.#end.handle, isListening);
  }
}

module.exports = { Worker };
