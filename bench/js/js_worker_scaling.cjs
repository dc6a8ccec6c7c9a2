// How many times as much two workers do as one, in N ms each. The job builds and walks trees, so it allocates too.
const { Worker, isMainThread, parentPort } = require("node:worker_threads");

const DEPTH = 10;
const tree = (depth) => (depth === 0 ? null : { left: tree(depth - 1), right: tree(depth - 1) });
const size = (node) => (node === null ? 0 : 1 + size(node.left) + size(node.right));

/** Trees a second. */
function work(milliseconds) {
  const start = performance.now();
  let trees = 0;
  for (; performance.now() - start < milliseconds; trees++) {
    if (size(tree(DEPTH)) !== 2 ** DEPTH - 1) throw new Error("a tree has the wrong size");
  }
  return (trees * 1000) / (performance.now() - start);
}

async function rateOf(workers, milliseconds) {
  const ask = (worker) => new Promise((resolve) => worker.once("message", resolve).postMessage(milliseconds));
  return (await Promise.all(workers.map(ask))).reduce((sum, rate) => sum + rate);
}

async function main(milliseconds) {
  const workers = [new Worker(__filename), new Worker(__filename)];
  // A warm-up, for Node's compiler.
  await rateOf(workers, milliseconds / 4);
  const one = await rateOf(workers.slice(1), milliseconds);
  const two = await rateOf(workers, milliseconds);
  await Promise.all(workers.map((worker) => worker.terminate()));
  const rates = { one_per_s: one, two_per_s: two };
  console.log(JSON.stringify({ workload: "js_worker_scaling", value: two / one, unit: "x", ...rates }));
}

if (isMainThread) main(Number(process.argv[2] ?? 1000));
else parentPort.on("message", (milliseconds) => parentPort.postMessage(work(milliseconds)));
