// The `worker_threads` module. Most workers start no others, so `Worker` is loaded when it is asked for.

const { ends, untransferable } = require('internal/workers/clone');
const { threadId } = require('internal/workers/native');
const { MessageChannel, MessagePort } = require('internal/workers/ports');
const { SHARE_ENV, environment, parentPort, resourceLimits, workerData } = require('internal/workers/state');

module.exports = {
  isMainThread: threadId === 0,
  threadId,
  parentPort,
  workerData,
  resourceLimits,
  SHARE_ENV,
  MessageChannel,
  MessagePort,
  get Worker() {
    return require('internal/workers/worker').Worker;
  },
  receiveMessageOnPort(port) {
    if (!ends.has(port)) throw require('internal/errors').invalidType('port', 'a MessagePort instance', port);
    return ends.get(port).take();
  },
  markAsUntransferable(object) {
    if (Object(object) === object) untransferable.add(object);
  },
  getEnvironmentData: (key) => environment.get(key),
  setEnvironmentData(key, value) {
    if (value === undefined) environment.delete(key);
    else environment.set(key, value);
  },
};
