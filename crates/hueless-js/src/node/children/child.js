// `ChildProcess`: a child that runs beside the script.

const EventEmitter = require('events');
const native = require('internal/children/native');
const { errorOf } = require('internal/children/plan');
const PipeReader = require('internal/children/reader');
const PipeWriter = require('internal/children/writer');
const { nameOf, numberOf } = require('internal/signals');

/** These failures to start are `'error'` events. Any other is thrown. */
const EXPECTED = ['EACCES', 'EAGAIN', 'EMFILE', 'ENFILE', 'ENOENT'];

class ChildProcess extends EventEmitter {
  connected = false;
  exitCode = null;
  signalCode = null;
  killed = false;
  #handle;
  /** The exit and the ends of the outputs, after all of which comes `'close'`. */
  #awaited = 1;
  #cleanUps = [];

  constructor(plan) {
    super();
    const started = native.spawn(plan, (failure, code, signal) => this.#exit(failure && errorOf(failure), code, signal));
    const { failure } = started;
    if (failure && !EXPECTED.includes(failure.code)) throw errorOf(failure);
    this.#handle = started.handle;
    this.pid = started.pid;
    this.spawnfile = plan.file;
    this.spawnargs = [plan.argv0 ?? plan.file, ...plan.args];
    this.stdin = plan.stdio[0] === 'pipe' ? new PipeWriter(started.stdin) : null;
    this.stdout = plan.stdio[1] === 'pipe' ? this.#output(started.stdout) : null;
    this.stderr = plan.stdio[2] === 'pipe' ? this.#output(started.stderr) : null;
    this.stdio = [this.stdin, this.stdout, this.stderr];
    process.nextTick(() => (failure ? this.#exit(errorOf(failure, plan), failure.errno) : this.emit('spawn')));
    this.#killOnCue(plan);
  }

  kill(signal = 'SIGTERM') {
    const number = signal === 0 ? 0 : numberOf(signal);
    const isSent = this.#handle !== undefined && native.kill(this.#handle, number);
    this.killed ||= isSent;
    return isSent;
  }

  ref() { if (this.#handle) native.setRef(this.#handle, true); }
  unref() { if (this.#handle) native.setRef(this.#handle, false); }

  [Symbol.dispose ?? Symbol.for('nodejs.dispose')]() {
    if (!this.killed) this.kill();
  }

  #output(pipe) {
    this.#awaited++;
    return new PipeReader(pipe, () => this.#closeOne());
  }

  #killOnCue({ timeout, signal, killSignal }) {
    if (timeout > 0) {
      const timer = setTimeout(() => this.kill(killSignal), timeout);
      this.#cleanUps.push(() => clearTimeout(timer));
    }
    const abort = () => {
      if (this.kill(killSignal)) this.emit('error', new (require('internal/errors').AbortError)(signal));
    };
    if (signal?.aborted) process.nextTick(abort);
    else if (signal) this.#cleanUps.push(require('internal/options').onAbort(signal, abort));
  }

  #exit(error, code, signal) {
    this.#handle = undefined;
    this.exitCode = code ?? null;
    this.signalCode = signal === undefined ? null : nameOf(signal);
    for (const cleanUp of this.#cleanUps) cleanUp();
    if (this.stdin) PipeWriter.closeAtExit(this.stdin);
    if (error) this.emit('error', error);
    else this.emit('exit', this.exitCode, this.signalCode);
    // Output that nobody reads must not hold `'close'` back.
    process.nextTick(() => [this.stdout, this.stderr].forEach((output) => output?.resume()));
    this.#closeOne();
  }

  #closeOne() {
    if (--this.#awaited === 0) this.emit('close', this.exitCode, this.signalCode);
  }
}

module.exports = ChildProcess;
