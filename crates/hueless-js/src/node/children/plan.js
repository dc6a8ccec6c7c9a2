// The arguments of `spawn` and its kin, checked and made into what the binding takes.

const { checkInteger, checkSignal, checkType, coded, invalidType, invalidValue, outOfRange } = require('internal/errors');
const { checkPath, refuseOption } = require('internal/options');
const { numberOf } = require('internal/signals');

const isSet = (value) => value !== undefined && value !== null;

function checkText(text, name) {
  checkType(text, name, 'string');
  if (text.includes('\0')) throw invalidValue(name, text, 'must be a string without null bytes');
  return text;
}

function streamOf(choice, index) {
  if (!isSet(choice) || choice === 'pipe' || choice === 'overlapped') return 'pipe';
  if (choice === 'ignore') return choice;
  const descriptor = choice === 'inherit' ? index : (choice.fd ?? choice);
  if (index === 0 ? descriptor === 0 : descriptor === 1 || descriptor === 2) return descriptor;
  if (typeof choice === 'string' && choice !== 'ipc') {
    throw coded(TypeError, 'ERR_INVALID_SYNC_FORK_INPUT', `There is no such kind of stdio as '${choice}'`);
  }
  const shown = require('util').inspect(choice, { depth: -1 });
  return refuseOption(`stdio[${index}]: ${shown}`, "use 'pipe', 'ignore' or 'inherit', and pipe() between children");
}

function stdioOf(stdio) {
  if (['pipe', 'overlapped', 'ignore', 'inherit'].includes(stdio)) stdio = [stdio, stdio, stdio];
  if (!Array.isArray(stdio)) throw invalidValue('stdio', stdio);
  if (stdio.slice(3).some((choice) => isSet(choice) && choice !== 'ignore')) {
    refuseOption('stdio[3]', 'a child has only the three standard streams');
  }
  return [0, 1, 2].map((index) => streamOf(stdio[index], index));
}

function variablesOf(env) {
  const names = [];
  const values = [];
  // Inherited ones count too.
  for (const name in env) {
    if (env[name] === undefined) continue;
    names.push(checkText(name, `options.env['${name}']`));
    values.push(checkText(`${env[name]}`, `options.env['${name}']`));
  }
  return { names, values };
}

function checkOptions({ argv0, cwd, detached, env, gid, killSignal, shell, signal, stdio, timeout, uid }) {
  if (isSet(detached)) checkType(detached, 'options.detached', 'boolean');
  for (const [name, id] of Object.entries({ uid, gid })) if (isSet(id)) checkInteger(id, `options.${name}`, 0, 2 ** 31 - 1);
  if (isSet(shell) && typeof shell !== 'boolean') checkText(shell, 'options.shell');
  if (isSet(argv0)) checkText(argv0, 'options.argv0');
  if (isSet(timeout) && !(Number.isInteger(timeout) && timeout >= 0)) {
    throw outOfRange('timeout', 'an unsigned integer', timeout);
  }
  if (isSet(killSignal) && typeof killSignal !== 'string' && typeof killSignal !== 'number') {
    throw invalidType('options.killSignal', 'one of type string or number', killSignal);
  }
  checkSignal(signal ?? undefined);
  return {
    argv0,
    cwd: isSet(cwd) ? checkPath(cwd, 'options.cwd') || undefined : undefined,
    detached: detached === true,
    gid,
    killSignal: numberOf(killSignal ?? 'SIGTERM'),
    signal,
    stdio: stdioOf(stdio ?? 'pipe'),
    timeout,
    uid,
    ...variablesOf(env || process.env),
  };
}

/** The arguments may be left out. Gives them and the options. */
function sortArguments(args, options) {
  if (!Array.isArray(args) && isSet(args)) {
    checkType(args, 'args', 'object');
    return [[], args];
  }
  if (options !== undefined) checkType(options, 'options', 'object');
  return [args ?? [], options ?? {}];
}

/** No shell reads the arguments unless `options.shell` asks for one. */
function planOf(file, givenArgs, options) {
  if (checkText(file, 'file') === '') throw invalidValue('file', file, 'cannot be empty');
  const args = Array.from(givenArgs, (arg, index) => checkText(`${arg}`, `args[${index}]`));
  const plan = checkOptions(options);
  if (!options.shell) return { ...plan, file, args };
  return { ...plan, file: options.shell === true ? '/bin/sh' : options.shell, args: ['-c', [file, ...args].join(' ')] };
}

/** For the forms that collect the output. */
function maxBufferOf({ maxBuffer = 1024 * 1024 }) {
  if (maxBuffer === null) return Infinity;
  if (typeof maxBuffer !== 'number' || !(maxBuffer >= 0)) {
    throw outOfRange('options.maxBuffer', 'a positive number', maxBuffer);
  }
  return maxBuffer;
}

/** The options of `exec` and `execSync`. */
function withShell(command, options) {
  checkText(command, 'command');
  return { ...options, shell: typeof options?.shell === 'string' ? options.shell : true };
}

/** `plan` is given for a failure to start. */
function errorOf({ code, errno, syscall }, plan) {
  if (plan) syscall += ` ${plan.file}`;
  const command = plan && { path: plan.file, spawnargs: plan.args };
  return Object.assign(new Error(`${syscall} ${code}`), { errno, code, syscall }, command);
}

module.exports = { errorOf, maxBufferOf, planOf, sortArguments, withShell };
