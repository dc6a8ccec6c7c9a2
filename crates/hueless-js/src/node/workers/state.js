// What this thread had from its parent, if it is a worker.

const { unpack } = require('internal/workers/clone');

const [port, first] = require('internal/workers/native').inherit() ?? [];
const [workerData, environment, resourceLimits] = first ? unpack(first).data : [null, new Map(), {}];
const parentPort = port ? require('internal/workers/ports').portOf(port) : null;
const SHARE_ENV = Symbol.for('nodejs.worker_threads.SHARE_ENV');

module.exports = { SHARE_ENV, environment, parentPort, resourceLimits, workerData };
