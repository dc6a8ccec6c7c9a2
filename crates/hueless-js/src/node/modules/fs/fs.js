// The `fs` module: whole files, read and written.

const { encodingNamed, findEncoding } = require('internal/buffer/encodings');

const errors = () => require('internal/errors');
const buffer = () => require('buffer').Buffer;

const FLAG = /^(r|rs|sr|w|wx|xw|a|ax|xa|as|sa)\+?$/;
const STDIN = 0;
const STDOUT = 1;
const STDERR = 2;

function checkPath(path) {
  return typeof path === 'string' && !path.includes('\0') ? path : require('internal/options').checkPath(path, 'path');
}

function checkOptions(given, defaultFlag) {
  if (given != null && typeof given !== 'string' && typeof given !== 'object') {
    throw errors().invalidType('options', 'one of type string or object', given);
  }
  const options = typeof given === 'string' ? { encoding: given } : { ...given };
  const { encoding, flag, flush, signal } = options;
  const mode = options.mode ?? 0o666;
  if (encoding && !findEncoding(encoding)) throw errors().invalidValue('encoding', encoding, 'is invalid encoding');
  if (typeof flag === 'number') require('internal/options').refuseOption('a number as flag', "use a string, such as 'a'");
  if (flag && (typeof flag !== 'string' || !FLAG.test(flag))) throw errors().invalidValue('flags', flag);
  if (signal !== undefined) errors().checkSignal(signal);
  const bits = typeof mode === 'string' && /^[0-7]+$/.test(mode) ? parseInt(mode, 8) : mode;
  if (typeof bits === 'string') {
    throw errors().invalidValue('mode', mode, 'must be a 32-bit unsigned integer or an octal string');
  }
  if (flush != null && defaultFlag !== 'r') errors().checkType(flush, 'options.flush', 'boolean');
  if (bits !== 0o666) errors().checkInteger(bits, 'mode', 0, 2 ** 32 - 1);
  return { encoding: encoding ? encodingNamed(encoding) : null, flag: flag || defaultFlag, mode: bits, flush: !!flush, signal };
}

/** What the binding is asked to do. With no path it reads standard input. */
function reading(path, options) {
  return { ...checkOptions(options, 'r'), path: path === STDIN ? undefined : checkPath(path) };
}

function writing(path, data, options, defaultFlag) {
  const checked = checkOptions(options, defaultFlag);
  if (ArrayBuffer.isView(data)) {
    data = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  } else if (typeof data !== 'string') {
    throw errors().invalidType('data', 'of type string or an instance of Buffer, TypedArray, or DataView', data);
  } else if (checked.encoding && checked.encoding !== 'utf8') {
    data = buffer().from(data, checked.encoding);
  }
  if (path === STDOUT || path === STDERR) return { data, stream: path === STDOUT ? process.stdout : process.stderr };
  return { ...checked, path: checkPath(path), data };
}

function errorOf({ errno, code, description, syscall }, { path }) {
  if (errno === undefined) return errors().coded(RangeError, code, description);
  const hasPath = syscall === 'open' && path !== undefined;
  const error = new Error(`${code}: ${description}, ${syscall}${hasPath ? ` '${path}'` : ''}`);
  return Object.assign(error, { errno, code, syscall }, hasPath && { path });
}

const contentsOf = (result) => (result instanceof ArrayBuffer ? buffer().from(result) : result);

function runNow(job) {
  if (job.stream) return void job.stream.write(job.data);
  const [failure, result] = binding.runNow(job);
  if (failure) throw errorOf(failure, job);
  return contentsOf(result);
}

function run(job, callback) {
  const { signal } = job;
  if (signal?.aborted) return process.nextTick(callback, new (errors().AbortError)(signal));
  if (job.stream) return process.nextTick(callback, runNow(job) ?? null);
  try {
    binding.run(job, (failure, result) => {
      if (failure) callback(errorOf(failure, job));
      else if (signal?.aborted) callback(new (errors().AbortError)(signal));
      else if (result === undefined) callback(null);
      else callback(null, contentsOf(result));
    });
  } catch (error) {
    if (error?.code !== 'ERR_ACCESS_DENIED') throw error;
    process.nextTick(callback, error);
  }
  return undefined;
}

/** The three forms of an operation. `plan` makes its job from the arguments, the last being the options. */
function formsOf(plan) {
  return {
    sync: (...values) => runNow(plan(...values)),
    callback(...values) {
      const [callback] = values.splice(values.length > plan.length ? plan.length : plan.length - 1);
      if (typeof callback !== 'function') errors().checkType(callback, 'cb', 'function');
      run(plan(...values), callback);
    },
    promise: (...values) =>
      new Promise((resolve, reject) => {
        run(plan(...values), (error, result) => (error ? reject(error) : resolve(result)));
      }),
  };
}

/** What a script may not know of is not there. */
function existsSync(path) {
  try {
    path = checkPath(path);
  } catch {
    return false;
  }
  return binding.exists(path);
}

const read = formsOf(reading);
const write = formsOf((path, data, options) => writing(path, data, options, 'w'));
const append = formsOf((path, data, options) => writing(path, data, options, 'a'));

module.exports = {
  existsSync,
  readFile: read.callback,
  readFileSync: read.sync,
  writeFile: write.callback,
  writeFileSync: write.sync,
  appendFile: append.callback,
  appendFileSync: append.sync,
  promises: { readFile: read.promise, writeFile: write.promise, appendFile: append.promise },
};
