// `spawnSync`, `execSync` and `execFileSync`.

const { Buffer } = require('buffer');
const native = require('internal/children/native');
const { errorOf, maxBufferOf, planOf, sortArguments, withShell } = require('internal/children/plan');
const { invalidType } = require('internal/errors');
const { nameOf } = require('internal/signals');

function inputOf(input, encoding) {
  if (!input) return undefined;
  if (typeof input === 'string') return Buffer.from(input, encoding);
  if (ArrayBuffer.isView(input)) return new Uint8Array(input.buffer, input.byteOffset, input.byteLength);
  throw invalidType('options.input', 'of type string or an instance of Buffer, TypedArray, or DataView', input);
}

function run(file, args, options) {
  const encoding = options.encoding && options.encoding !== 'buffer' ? options.encoding : undefined;
  // Before the child has done its work for nothing.
  require('internal/buffer/encodings').encodingNamed(encoding);
  const plan = { ...planOf(file, args, options), maxBuffer: maxBufferOf(options), input: inputOf(options.input, encoding) };
  if (plan.input) plan.stdio[0] = 'pipe';
  const { failure, pid = 0, code = null, signal, ...printed } = native.runToTheEnd(plan);
  const [stdout, stderr] = [printed.stdout, printed.stderr].map((bytes, index) => {
    if (!bytes || plan.stdio[index + 1] !== 'pipe') return null;
    return encoding ? Buffer.from(bytes).toString(encoding) : Buffer.from(bytes);
  });
  return {
    ...(failure && { error: errorOf(failure, plan) }),
    status: code,
    signal: signal === undefined ? null : nameOf(signal),
    output: pid === 0 ? null : [null, stdout, stderr],
    pid,
    stdout,
    stderr,
  };
}

function outputOf(file, args, options) {
  const result = run(file, args, options);
  if (!options.stdio && result.stderr) process.stderr.write(result.stderr);
  if (!result.error && result.status === 0) return result.stdout;
  const said = result.stderr?.length > 0 ? `\n${result.stderr}` : '';
  throw Object.assign(result.error ?? new Error(`Command failed: ${[file, ...args].join(' ')}${said}`), result);
}

exports.spawnSync = (file, args, options) => run(file, ...sortArguments(args, options));
exports.execFileSync = (file, args, options) => outputOf(file, ...sortArguments(args, options ?? undefined));
exports.execSync = (command, options) => outputOf(command, [], withShell(command, options));
