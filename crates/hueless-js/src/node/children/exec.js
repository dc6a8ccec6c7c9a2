// `exec` and `execFile`: a child whose output is collected for a callback.

const { Buffer } = require('buffer');
const ChildProcess = require('internal/children/child');
const { maxBufferOf, planOf, sortArguments, withShell } = require('internal/children/plan');
const { checkType, coded } = require('internal/errors');

/** Gives a function that returns what has been collected. */
function collect(stream, encoding, maxBuffer, onOverflow) {
  const chunks = [];
  let room = maxBuffer;
  if (encoding) stream.setEncoding(encoding);
  stream.on('data', (chunk) => {
    const size = Buffer.byteLength(chunk, stream.readableEncoding ?? undefined);
    chunks.push(size > room ? chunk.slice(0, room) : chunk);
    if ((room -= size) < 0) onOverflow();
  });
  return () => (stream.readableEncoding ? chunks.join('') : Buffer.concat(chunks));
}

function run(file, args, options, callback) {
  if (callback !== undefined && callback !== null) checkType(callback, 'callback', 'function');
  const { encoding = 'utf8' } = options;
  const maxBuffer = maxBufferOf(options);
  const { cwd, env, gid, killSignal, shell, signal, timeout, uid } = options;
  const plan = planOf(file, args, { cwd, env, gid, killSignal, shell, signal, timeout, uid });
  const child = new ChildProcess({ ...plan, timeout: 0 });
  const cmd = [file, ...args].join(' ');
  let failure;
  let isOver = false;

  // A grandchild may hold the pipes open, so they are closed from this end.
  function stop(error) {
    failure ??= error;
    child.stdout.destroy();
    child.stderr.destroy();
    child.kill(plan.killSignal);
  }
  const timer = timeout > 0 ? setTimeout(() => stop(), timeout) : undefined;
  const outputs = ['stdout', 'stderr'].map((name) =>
    collect(child[name], Buffer.isEncoding(encoding) && encoding, maxBuffer, () => {
      stop(coded(RangeError, 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER', `${name} maxBuffer length exceeded`));
    }),
  );

  function finish(code, endedBy) {
    if (isOver) return;
    isOver = true;
    clearTimeout(timer);
    const [stdout, stderr] = outputs.map((collected) => collected());
    if (!failure && code !== 0) {
      failure = Object.assign(new Error(`Command failed: ${cmd}\n${stderr}`), { code, killed: child.killed, signal: endedBy });
    }
    callback?.(failure ? Object.assign(failure, { cmd }) : null, stdout, stderr);
  }
  return child.on('close', finish).on('error', (error) => {
    failure ??= error;
    child.stdout.destroy();
    child.stderr.destroy();
    finish();
  });
}

exports.execFile = (file, args, options, callback) => {
  if (typeof args === 'function') [args, options, callback] = [[], undefined, args];
  else if (typeof options === 'function') [options, callback] = [undefined, options];
  return run(file, ...sortArguments(args, options ?? undefined), callback);
};

exports.exec = (command, options, callback) => {
  if (typeof options === 'function') [options, callback] = [undefined, options];
  return run(command, [], withShell(command, options), callback);
};
