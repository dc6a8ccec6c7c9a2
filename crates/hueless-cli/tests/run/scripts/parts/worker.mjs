import { parentPort } from 'node:worker_threads';

parentPort.postMessage(await Promise.resolve(import.meta.url.endsWith('/parts/worker.mjs')));
