// The `child_process` module. A script seldom needs both the sync forms and the others, so each loads when used.

const { planOf, sortArguments } = require('internal/children/plan');

function spawn(file, args, options) {
  return new (require('internal/children/child'))(planOf(file, ...sortArguments(args, options)));
}

/** With `util.promisify`, it promises both outputs, and the promise has the child. */
function collecting(name) {
  const start = (...args) => require('internal/children/exec')[name](...args);
  start[Symbol.for('nodejs.util.promisify.custom')] = (...args) => {
    const { promise, resolve, reject } = Promise.withResolvers();
    promise.child = start(...args, (error, stdout, stderr) => {
      if (error) reject(Object.assign(error, { stdout, stderr }));
      else resolve({ stdout, stderr });
    });
    return promise;
  };
  return start;
}

const blocking = (name) => (...args) => require('internal/children/sync')[name](...args);

module.exports = {
  get ChildProcess() {
    return require('internal/children/child');
  },
  spawn,
  exec: collecting('exec'),
  execFile: collecting('execFile'),
  spawnSync: blocking('spawnSync'),
  execSync: blocking('execSync'),
  execFileSync: blocking('execFileSync'),
  fork: () => require('internal/options').refuseOption('child_process.fork', 'use a Worker, or spawn'),
};
